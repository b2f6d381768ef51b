"""From a template and its blocks to one file that needs nothing else."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from harness.report.blocks import Block, Chart
from harness.report.drawing import inline_svg, save
from harness.runs import layout


def write_page(path: Path, template: str, **content: Any) -> None:
    environment = Environment(
        loader=PackageLoader("harness.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["svg"] = inline_svg
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    text = environment.get_template(template).render(content)
    layout.write_text(path, text)


def save_charts(blocks: Iterable[Block], folder: Path, suffix: str, prefix: str = "") -> None:
    for block in blocks:
        if isinstance(block, Chart):
            save(block.figure, folder / f"{prefix}{block.name}.{suffix}")
