"""The manual's examples, run in the order in which each page gives them."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python|yaml)\n(.*?)^```", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r"^(?:python -m )?harness (.*)", re.MULTILINE)
# The studies take minutes in full.
LIGHTER = {"dataset.path=data/": "validation.folds=2", "experiment=nyc": "model.max_iter=5"}
EXTRAS = ("lightgbm", "xgboost", "catboost")


@pytest.fixture
def examples(tmp_path):
    rng = np.random.default_rng(0)
    plant = pd.DataFrame(rng.normal(size=(80, 5)), columns=["feed_rate", "heat", "flow", "a", "b"])
    plant.to_csv(tmp_path / "new.csv", index=False)
    plant["yield"] = plant["heat"] - plant["flow"] + rng.normal(size=80)
    plant.to_csv(tmp_path / "plant.csv", index=False)
    plant.to_excel(tmp_path / "plant.xlsx", index=False, engine="openpyxl")


@pytest.mark.parametrize(
    "page",
    # The recipes have a test of their own.
    [p for p in PAGES if BLOCK.search(p.read_text("utf-8")) and p.name != "recipes.md"],
    ids=lambda page: page.name,
)
def test_examples_run(page, cli, examples, tmp_path, request):
    text, script, ran = page.read_text("utf-8"), "", 0
    if "data/" in "".join(COMMAND.findall(text)):
        (tmp_path / "data").symlink_to(request.getfixturevalue("real_data"))
    for language, block in BLOCK.findall(text):
        if file := re.match(r"# (\S+\.(yaml|py))\n", block):
            (tmp_path / file[1]).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / file[1]).write_text(block, "utf-8")
        elif language == "python":
            script += block
        for line in COMMAND.findall(block) if language == "sh" else ():
            lighter = [key for word, key in LIGHTER.items() if word in line]
            done = cli(*shlex.split(line, comments=True), *lighter)
            lacks_extra = any(f"pip install {name}" in done.err for name in EXTRAS)
            assert done.status == 0 or lacks_extra, f"{line}\n{done.out}{done.err}"
            ran += 1
    if script:
        environment = os.environ | {"PYTHONPATH": str(ROOT)}
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
    assert ran or script


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
