"""How each selected column moves the prediction: coefficients, or else a small curve."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from harness.report.blocks import Chart, Table
from harness.report.drawing import BLUE, WIDTH, HouseFigure, distinct_labels, shortened
from harness.runs import layout
from harness.runs.reading import Run
from harness.runs.wording import Result, capitalised, format_number, short_number

_MAX_CURVES, _MAX_COEFFICIENTS, _MAX_LEVELS = 12, 60, 6
Effect = Mapping[str, Any]


class Level(NamedTuple):
    name: str
    value: str
    place: float  # in percent of the scale that all panels share


class Panel(NamedTuple):
    name: str
    remark: str
    levels: list[Level]
    points: str = ""  # of an SVG polyline, in percent
    x_ends: tuple[str, str] = ("", "")
    y_ends: tuple[str, str] = ("", "")


@dataclass(frozen=True)
class Effects:
    coefficients: Table | None
    panels: list[Panel]
    note: str
    charts: list[Chart]  # for saving


def effects(run: Run) -> Effects | None:
    every = [each for each in run.details["effects"] if each["x"]]
    every.sort(key=lambda each: -(each["size"] or 0))
    if not every:
        return None
    is_linear = [each["coefficient"] is not None or each["level_coefficients"] for each in every]
    linear = [each for each, straight in zip(every, is_linear, strict=True) if straight]
    curved = [each for each, straight in zip(every, is_linear, strict=True) if not straight]
    shown = curved[:_MAX_CURVES]
    note = ""
    if shown:
        note = f"Each panel shows {_quantity(run.result, every)}, on average, as one column is set "
        note += "to each value and the others stay as they are. All panels share one scale. "
    if len(shown) < len(curved):
        note += f"The strongest {len(shown)} of {len(curved):,}; {layout.DETAILS} has all. "
    note += "This is what the model does, and need not be cause and effect."
    if not run.result["beats_baseline"]:
        note += " As the model is not shown to beat the baseline, any of it may be noise."
    return Effects(
        _coefficients(run.result, linear) if linear else None,
        [_panel(each, *_scale(each, shown), _names_classes(every)) for each in shown],
        note,
        [Chart("effects", "Effects", partial(_draw, every[:_MAX_CURVES]))],
    )


def _names_classes(every: list[Effect]) -> bool:
    return len({each["of_class"] for each in every}) > 1


def _scale(effect: Effect, shown: list[Effect]) -> tuple[float, float]:
    """Equally tall for all. Each class has a level of its own, from which its panels start."""
    by_class: dict[str | None, list[float]] = {}
    for each in shown:
        by_class.setdefault(each["of_class"], []).extend(each["y"])
    low = min(by_class[effect["of_class"]])
    return low, low + max(max(own) - min(own) for own in by_class.values())


def _quantity(result: Result, every: list[Effect]) -> str:
    dataset = result["dataset"]
    if dataset["classes"]:
        which = (
            "the class that it names" if _names_classes(every) else f"class {every[0]['of_class']}"
        )
        return f"the predicted chance of {which}"
    if dataset["task"] == "survival":
        return "the predicted risk (the log of the hazard ratio)"
    per = f" per unit of {dataset['exposure']}" if dataset["exposure"] else ""
    return f"the predicted {dataset['target']}{per}"


def _panel(effect: Effect, low: float, high: float, names_class: bool) -> Panel:
    x, y = effect["x"], np.array(effect["y"], float)
    places = (100 * (y - low) / (high - low or 1)).round(1)
    remarks = [f"class {effect['of_class']}"] * names_class
    if effect["blank"] is not None:
        remarks.append(f"{short_number(effect['blank'])} if blank")
    if effect["kind"] == "levels":
        shown = _telling_levels(y)
        remarks += ["the highest and lowest levels"] * (len(shown) < len(x))
        levels = [Level(str(x[at]), short_number(y[at]), places[at]) for at in shown]
        return Panel(effect["name"], "; ".join(remarks), levels)
    across = 100 * (np.array(x, float) - x[0]) / (x[-1] - x[0] or 1)
    points = " ".join(f"{a:.1f},{100 - b:.1f}" for a, b in zip(across, places, strict=True))
    remarks.insert(0, f"{short_number(y[0])} to {short_number(y[-1])}")
    ends = (_value(x[0]), _value(x[-1])), (short_number(low), short_number(high))
    return Panel(effect["name"], "; ".join(remarks), [], points, *ends)


def _value(x: float) -> str:
    """Without a thousands separator, as it may be a year."""
    return f"{x:.0f}" if 1e3 <= abs(x) < 1e4 else short_number(x)


def _telling_levels(y: np.ndarray) -> np.ndarray:
    """From the highest down, without the middle ones if there are many."""
    order, half = np.argsort(-y, kind="stable"), _MAX_LEVELS // 2
    return order if len(y) <= _MAX_LEVELS else np.r_[order[:half], order[-half:]]


def _coefficients(result: Result, linear: list[Effect]) -> Table:
    ratio, like = linear[0]["ratio"], max(abs(y) for effect in linear for y in effect["y"])
    rows = []
    for effect in linear[:_MAX_COEFFICIENTS]:
        x, y = effect["x"], effect["y"]
        if effect["kind"] == "levels":
            levels = [at for at in _telling_levels(np.array(y)) if at]
            changes = [
                (f"{x[at]}, against {x[0]}", effect["level_coefficients"][at], at, "")
                for at in levels
            ]
        else:
            span = f"{_value(x[0])} → {_value(x[-1])}"
            changes = [("one unit more", effect["coefficient"], -1, span)]
        for place, (change, coefficient, end, span) in enumerate(changes):
            size = _ratio(coefficient) if ratio else short_number(coefficient, signed=True)
            moves = f"{format_number(y[0], like)} → {format_number(y[end], like)}"
            rows.append(["" if place else effect["name"], change, size, span, moves])
    note = "A coefficient is the change in the prediction"
    if ratio:
        note = f"A ratio of 2 doubles the {ratio.removesuffix(' ratio')}"
    if ratio and result["dataset"]["kind"] in ("quantity", "amounts"):
        ratio, note = "factor", "A factor of 2 doubles the prediction"
    note += ", with the other columns held still. The model's penalty shrinks these sizes. "
    note += f"The last column shows {_quantity(result, linear)}, on average. "
    note += f"{layout.DETAILS} has every column and level."
    headers = ["Column", "For", capitalised(ratio or "coefficient"), "Low to high", "Prediction"]
    return Table("The strongest first", headers, "wwrrr", rows, note, wide=True)


def _ratio(coefficient: float) -> str:
    """With the digits that tell it from 1."""
    if not coefficient or abs(coefficient) >= 0.1:
        return short_number(math.exp(np.clip(coefficient, -700, 700)))
    return f"{math.exp(coefficient):.{min(12, 1 - math.floor(math.log10(abs(coefficient))))}f}"


def _draw(shown: list[Effect]) -> Figure:
    rows = -(-len(shown) // 2)
    figure = HouseFigure(figsize=(WIDTH, 1.7 * rows), layout="constrained")
    panels = figure.subplots(rows, 2, squeeze=False).ravel()
    titles = distinct_labels([effect["name"] for effect in shown], 24)
    for axes, effect, title in zip(panels, shown, titles, strict=False):
        x, y = effect["x"], np.array(effect["y"], float)
        if effect["kind"] == "levels":
            order = _telling_levels(y)
            axes.plot(y[order], "o", color=BLUE)
            labels = [shortened(x[at], 10) for at in order]
            axes.set_xticks(range(len(order)), labels, rotation=40, ha="right")
        else:
            axes.plot(x, y, color=BLUE)
            axes.locator_params(axis="x", nbins=3)
        low, high = _scale(effect, shown)
        room = 0.06 * (high - low) or 1
        axes.set_ylim(low - room, high + room)
        of_class = shortened(f"class {effect['of_class']}", 24)
        axes.set_title(title + f"\n{of_class}" * _names_classes(shown), size=9.5)
        axes.grid(axis="y")
    for axes in panels[len(shown) :]:
        axes.remove()
    figure.supylabel("mean prediction", size=9.5)
    return figure
