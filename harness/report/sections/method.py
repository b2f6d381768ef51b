"""What belongs to the selector: its stages, its path, and its matrices."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from harness.report import plots
from harness.report.blocks import Block, Chart, Matrix, Table
from harness.report.drawing import BLUE, ORANGE, add_legend, canvas, distinct_labels, legend_room
from harness.runs import layout
from harness.runs.reading import Run
from harness.runs.wording import format_number

_MAX_ROWS, _MAX_NAMED, _MAX_UNNAMED = 100, 20, 300


def method_blocks(run: Run) -> list[Block]:
    details, selected = run.details, set(run.result["selected"])
    blocks: list[Block] = []
    if "stages" in details:
        blocks.append(_stages(details["stages"]))
    if details.get("curve", {}).get("score"):
        draw = partial(_path, details["curve"], len(selected))
        note = "What the selector saw as it chose, on its own training rows: not a held-out score."
        blocks += [
            Chart("search_path", "The path of the search", draw, note),
            _steps(details["curve"]),
        ]
    if "correlation" in details:
        blocks.append(_correlations(details["correlation"]))
    if "scatter" in details:
        blocks.append(_strongest_pair(details["scatter"]))
    if details.get("pairs"):
        blocks.append(_pairs(details["pairs"], selected))
    if "grey" in details:
        blocks += _grey(details["grey"])
    return blocks


def _stages(stages: list[dict[str, Any]]) -> Table:
    rows = [
        [each["name"], each["evidence"], f"{each['features_in']:,}", f"{each['features_out']:,}"]
        for each in stages
    ]
    return Table("Stages", ["Stage", "Judged by", "Columns in", "Out"], "lwrr", rows, wide=True)


def _path(curve: dict[str, Any], selected: int) -> Figure:
    sizes, scores = curve["n_features"], np.array(curve["score"], float)
    is_marked = selected in sizes
    figure, axes = canvas(left=0.9, top=legend_room(is_marked))
    axes.plot(sizes, scores, "o-" if len(sizes) <= 40 else "-", color=BLUE)
    if is_marked:
        axes.axvline(selected, color=ORANGE, linewidth=1.1, label=f"selected ({selected:,})")
        add_legend(figure)
    plots.scale_x(axes, sizes)
    axes.set_xlabel("columns")
    plots.score_axis(axes, curve["label"])
    return figure


def _steps(curve: dict[str, Any]) -> Table:
    steps = list(zip(curve["n_features"], curve["feature"], curve["score"], strict=True))
    rows = [[f"{n:,}", name, format_number(y, steps[0][2])] for n, name, y in steps[:_MAX_ROWS]]
    note = "Each subset is the one above it and one more column."
    if len(rows) < len(steps):
        note += f" The first {len(rows)} of {len(steps):,}; {layout.DETAILS} has all."
    return Table("Step by step", ["Size", "Column", curve["label"]], "rwr", rows, note)


def _named_matrix(
    name: str, title: str, matrix: dict[str, Any], note: str, **options: Any
) -> Matrix:
    """Rows are named and numbered, so that the columns need only numbers."""
    names = matrix["features"][:_MAX_NAMED]
    values = np.array(matrix["matrix"], float)[: len(names), : len(names)]
    columns = [str(at) for at in range(1, len(names) + 1)]
    if matrix.get("target"):
        values = np.column_stack([np.array(matrix["target"], float)[: len(names)], values])
        columns.insert(0, "target")
    texts = [["" if np.isnan(r) else f"{r:z.2f}".replace("0.", ".") for r in row] for row in values]
    limits = 0 if options.get("signed") else np.nanmin(values), 1
    note += " Columns are numbered as the rows are."
    if len(names) < len(matrix["features"]):
        note += f" Only {len(names)} are shown."
    return Matrix(
        name, title, names, columns, values, texts, limits, note, numbered=True, **options
    )


def _correlations(matrix: dict[str, Any]) -> Matrix:
    scale = f"{matrix['method'].capitalize()} r"
    note = f"{scale}: 1 and -1 mean that two columns move as one. The most alike come first."
    return _named_matrix("correlation", "Correlations", matrix, note, scale=scale, signed=True)


def _strongest_pair(pair: dict[str, Any]) -> Chart:
    def draw() -> Figure:
        labels = distinct_labels([pair["x_name"], pair["y_name"]], 36)
        return plots.scatter(pair["x"], pair["y"], *labels)[0]

    note = f"{pair['y_name']} was dropped in favour of {pair['x_name']}: r = {pair['r']:.3f}."
    note += f" {layout.DETAILS} has the points."
    return Chart("collinear_pair", "The strongest collinear pair", draw, note)


def _pairs(pairs: list[dict[str, Any]], selected: set[str]) -> Table:
    rows = [
        [
            each["dropped"],
            each["kept"] + " (later dropped too)" * (each["kept"] not in selected),
            f"{each['r']:.3f}",
        ]
        for each in pairs[:_MAX_ROWS]
    ]
    note = ""
    if len(rows) < len(pairs):
        note = f"The strongest {len(rows)} of {len(pairs):,}; {layout.FEATURES} has all."
    headers = ["Dropped", "In favour of", "|r|"]
    return Table("Dropped as collinear", headers, "wwr", rows, note, wide=True)


def _grey(matrix: dict[str, Any]) -> list[Block]:
    scale = "grey relational grade"
    note = f"The {scale} says how closely one column follows another. The best come first."
    blocks: list[Block] = [
        _named_matrix("grey", "Grey relational grades", matrix, note, scale=scale)
    ]
    if len(matrix["features"]) > _MAX_NAMED:
        values = np.array(matrix["matrix"], float)[:_MAX_UNNAMED, :_MAX_UNNAMED]
        blocks.append(
            Chart(
                "grey_overview",
                f"Grey relational grades among {len(values)} columns",
                lambda: plots.heatmap(values, [], [], scale=scale, cmap="Blues")[0],
                f"In the same order, from the top left. {layout.DETAILS} has the numbers.",
            )
        )
    return blocks
