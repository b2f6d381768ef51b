"""From a template and its blocks to one file that needs nothing else."""

import functools
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from harness.report.blocks import Block, Chart, Matrix
from harness.report.drawing import house_style, inline_svg, save
from harness.report.plots import matrix_figure


def render(template: str, **content: Any) -> str:
    with house_style():
        return _environment().get_template(template).render(content)


def figures_of(blocks: Iterable[Block]) -> dict[str, Figure]:
    with house_style():
        return {
            block.name: block.draw() if isinstance(block, Chart) else matrix_figure(block)
            for block in blocks
            if isinstance(block, Chart | Matrix)
        }


def save_figures(figures: Mapping[str, Figure], folder: Path, suffix: str) -> None:
    with house_style():
        for name, figure in figures.items():
            save(figure, folder / f"{name}.{suffix}")


# A sweep draws a page for each run, and compiling the templates costs more than filling them.
@functools.cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("harness.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["svg"] = inline_svg
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment
