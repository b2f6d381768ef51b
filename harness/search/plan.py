"""What a search will do, checked in full before anything is fitted."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.data.folds import Split
from harness.data.notes import Note, listing
from harness.data.target import Target
from harness.errors import InputError, require_number
from harness.fingerprint import seed_from
from harness.models.fitting import check_model, gives_probabilities
from harness.search.data import Data, Fold
from harness.search.families import FAMILY
from harness.search.settings import combinations, configured, part_of
from harness.search.space import Dimension, dimensions_of
from harness.selectors.base import CUTS, Selector, Setting

_K = "selector.k"


@dataclass(frozen=True)
class Tuning:
    space: dict[str, Dimension]
    sampler: str
    trials: int
    timeout: float | None
    inner_folds: int


@dataclass(frozen=True)
class Plan:
    selector: Selector
    models: dict[str, Any]  # by short name; two under model=auto
    settings: list[Setting]  # each is tried with every model
    tuning: Tuning | None
    folds: list[Fold]
    repeats: int
    final: Fold  # what is delivered is fitted on its training rows
    keep: np.ndarray  # a flag for each feature
    current: np.ndarray
    pick: str
    tolerance: float
    fdr: float | None

    @property
    def has_holdout(self) -> bool:
        return len(self.final.split.test) > 0

    @property
    def space(self) -> dict[str, Dimension]:
        return self.tuning.space if self.tuning else {}

    @property
    def selector_fits(self) -> int:
        return (len(self.folds) + 1) * (1 + self.tuning.inner_folds if self.tuning else 1)

    def family_of(self, setting: Setting) -> str:
        return setting.get(FAMILY) or next(iter(self.models))

    def values_of(self, group: str) -> list[Setting]:
        """Settings of the selector or the model that show every value swept or tuned."""
        examples = [{key: v} for key, each in self.space.items() for v in each.examples]
        parts = (part_of(setting, group) for setting in (*self.settings, *examples))
        return list({repr(part): part for part in parts}.values())


def final_split(data: Data, test_size: float | None, test_rows: int, seed: int) -> Split:
    """All rows against none, against a drawn holdout, or against the user's own last rows."""
    rows = np.arange(len(data.columns))
    if test_size is None:
        return Split(*np.split(rows, [len(rows) - test_rows]))
    if test_rows:
        raise InputError(
            "dataset.test_path (or test=) is the holdout already. Unset validation.test_size."
        )
    is_count = isinstance(test_size, int) and not isinstance(test_size, bool) and test_size >= 1
    if not is_count and not (isinstance(test_size, float) and 0 < test_size < 1):
        raise InputError(
            f"validation.test_size={test_size} is not valid. Give a share between 0 and 1, "
            "or a number of rows."
        )
    final = data.rows.holdout(data.target, test_size, seed)
    if min(len(final.train), len(final.test)) < 2:
        raise InputError(
            f"validation.test_size={test_size} leaves a side under two rows. Change it."
        )
    return final


def plan_folds(
    data: Data, rows: np.ndarray, cv: Any, repeats: int, seed: int
) -> tuple[list[Fold], int]:
    """The folds of these `rows`, and how many times they cover them."""
    require_number("validation.repeats", repeats, 1, 100, whole=True)
    target, structure = data.target.take(rows), data.rows.take(rows)
    if hasattr(cv, "split") and not isinstance(cv, str):
        groups = structure.unit if structure.scheme == "groups" else None
        cv = list(cv.split(rows, target.values, groups))
    if isinstance(cv, list):
        splits = [Split(*map(np.asarray, each)) for each in cv]
        if not splits:
            raise InputError("cv gives no splits. A generator is used up by one fit: give a list.")
        if any(len(np.intersect1d(*split)) for split in splits):
            raise InputError("A split of cv scores rows that it trains on. Keep the two apart.")
    else:
        require_number("validation.folds", cv, 2, whole=True)
        splits = structure.folds(target, cv, seed, repeats)
    folds = [
        data.fold(Split(rows[split.train], rows[split.test]), seed_from(seed, at))
        for at, split in enumerate(splits)
    ]
    return folds, int(np.bincount(np.concatenate([split.test for split in splits])).max())


def plan_settings(
    selector: Selector,
    grid: Mapping[str, Sequence[Any]],
    space: Mapping[str, Any] | None,
    target: Target,
    n_features: int,
    max_k: int | None,
) -> tuple[list[Setting], dict[str, Dimension]]:
    """The settings to sweep and, if there is a `space` to tune, its dimensions."""
    swept = grid if space is None else part_of(grid, "selector")
    settings, defaults = combinations(swept), []
    first = configured(selector, part_of(settings[0], "selector"))
    if not first.has_cut():
        cuts = first.default_grid(n_features)
        defaults = [{f"selector.{key}": value for key, value in cut.items()} for cut in cuts]
        settings = [setting | cut for cut in defaults for setting in settings]
    if max_k is not None and max_k < n_features and hasattr(selector, "k"):
        settings = list(_up_to(max_k, settings, selector, target, n_features))
        defaults = list(_up_to(max_k, defaults, selector, target, n_features))
    if space is None:
        return settings, {}
    written = {key: Dimension.of(key, value) for key, value in {**space, **grid}.items()}
    if max_k is not None and _K in written:
        written[_K] = written[_K].at_most(max_k)
    tunes_cut = any(key.removeprefix("selector.") in CUTS for key in written)
    return settings, written | ({} if tunes_cut else dimensions_of(defaults))


def _up_to(
    max_k: int, settings: list[Setting], selector: Selector, target: Target, n_features: int
) -> Iterable[Setting]:
    """The settings that ask for fewer than `max_k`, then each again with that very size."""
    cuts = {f"selector.{name}": None for name in CUTS if getattr(selector, name, None) is not None}
    at_limit = {}
    for setting in settings:
        own = configured(selector, part_of(setting, "selector"))
        own.check(target)
        if (own.depth(n_features) or 0) < max_k:
            yield setting
        uncut = {k: v for k, v in setting.items() if k.removeprefix("selector.") not in CUTS}
        at_limit[repr(uncut)] = uncut | cuts | {_K: max_k}
    yield from at_limit.values()


def check_plan(data: Data, plan: Plan) -> None:
    """Refuse any value, swept or tuned, that the selector or the model would refuse."""
    for own in plan.values_of("selector"):
        configured(plan.selector, own).check(data.target)
    values = {repr(item): item for own in plan.values_of("model") for item in own.items()}
    for model in plan.models.values():
        for own in [{}, *(dict([item]) for item in values.values())]:
            check_model(configured(model, own), data.target)
        if data.metric.needs_probabilities and not gives_probabilities(model):
            raise InputError(
                f"metric={data.metric.name} needs probabilities, which "
                f"model={type(model).__name__} does not give. Choose another metric or model."
            )
    plan.selector.check_columns(data.columns)


def with_families(space: dict[str, Dimension], models: Mapping[str, Any]) -> dict[str, Dimension]:
    """Under model=auto, tuning chooses the family too."""
    return space | {FAMILY: Dimension(choices=list(models))} if len(models) > 1 else space


def rare_class_notes(data: Data, plan: Plan) -> list[Note]:
    target, folds = data.target.take(plan.final.split.train), len(plan.folds) // plan.repeats
    if target.classes is None:
        return []
    counts = zip(target.classes, np.bincount(target.values, None, target.n_classes), strict=True)
    rare = [f"{label} ({count})" for label, count in counts if count < folds]
    if not rare:
        return []
    message = (
        f"Classes with fewer rows than the {folds} folds: {listing(rare, 10)}. They are scored, "
        "but little can be learnt of them; merge them, or leave them out with dataset.filter."
    )
    return [Note("rare_classes", message, [])]
