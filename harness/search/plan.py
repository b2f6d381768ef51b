"""What a search will do, checked in full before anything is fitted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.data.folds import Split
from harness.data.notes import Note, listing
from harness.errors import InputError, require_number
from harness.fingerprint import seed_from
from harness.models.fitting import check_model
from harness.search.settings import combinations, configured, part_of
from harness.search.space import Dimension, dimensions_of
from harness.search.tasks import Data, Fold
from harness.selectors.base import CUTS, Selector, Setting, Size

_LONG_SECONDS, _HOPELESS_SECONDS = 600, 48 * 3600


@dataclass(frozen=True)
class Plan:
    folds: list[Fold]  # the last is the final fit; it has test rows only under a holdout
    repeats: int
    settings: list[Setting]
    space: dict[str, Dimension]  # empty unless there is tuning to do

    @property
    def has_holdout(self) -> bool:
        return len(self.folds[-1].split.test) > 0


def plan_folds(
    data: Data, folds: Any, repeats: int, test_size: float | None, seed: int
) -> tuple[list[Fold], int]:
    """The folds and the final fit, and how many times the folds cover the rows."""
    require_number("validation.repeats", repeats, 1, 100, whole=True)
    final = Split(np.arange(len(data.columns)), np.arange(0))
    if test_size is not None:
        is_count = isinstance(test_size, int) and not isinstance(test_size, bool)
        if not (is_count and test_size >= 1) and not (
            isinstance(test_size, float) and 0 < test_size < 1
        ):
            raise InputError(
                f"validation.test_size={test_size} is not valid. Give a share between 0 and 1, "
                "or a number of rows."
            )
        final = data.rows.holdout(data.target, test_size, seed)
        if min(len(final.train), len(final.test)) < 2:
            raise InputError(
                f"validation.test_size={test_size} leaves a side under two rows. Change it."
            )
    rows = final.train
    target, structure = data.target.take(rows), data.rows.take(rows)
    if hasattr(folds, "split"):
        splits = [Split(*each) for each in folds.split(rows, target.values, _groups(structure))]
    elif isinstance(folds, list):
        splits = [Split(*map(np.asarray, each)) for each in folds]
    else:
        require_number("validation.folds", folds, 2, whole=True)
        splits = structure.folds(target, folds, seed, repeats)
    if any(len(np.intersect1d(*split)) for split in splits if not isinstance(folds, int)):
        raise InputError("A split of cv scores rows that it trains on. Keep the two apart.")
    planned = [
        data.fold(Split(rows[split.train], rows[split.test]), seed_from(seed, at))
        for at, split in enumerate(splits)
    ]
    covers = np.bincount(np.concatenate([split.test for split in splits])).max()
    return [*planned, data.fold(final, seed_from(seed, "final"))], int(covers)


def _groups(structure: Any) -> np.ndarray | None:
    return structure.unit if structure.scheme == "groups" else None


def plan_settings(
    selector: Selector,
    grid: Mapping[str, Sequence[Any]],
    space: Mapping[str, Any] | None,
    n_features: int,
) -> tuple[list[Setting], dict[str, Dimension]]:
    """The settings to sweep and, if there is a `space` to tune, its dimensions."""
    for key in [*grid, *(space or {})]:
        if not key.startswith(("selector.", "model.")):
            raise InputError(f"{key} cannot be swept. Keys start with selector. or model.")
    swept = grid if space is None else part_of(grid, "selector")
    settings, defaults = combinations(swept), []
    if not configured(selector, part_of(settings[0], "selector")).has_cut():
        cuts = configured(selector, part_of(settings[0], "selector")).default_grid(n_features)
        defaults = [{f"selector.{key}": value for key, value in cut.items()} for cut in cuts]
        settings = [setting | cut for cut in defaults for setting in settings]
    if space is None:
        return settings, {}
    written = {key: Dimension.of(key, value) for key, value in {**space, **grid}.items()}
    tunes_cut = any(key.removeprefix("selector.") in CUTS for key in written)
    return settings, written | ({} if tunes_cut else dimensions_of(defaults))


def check_settings(data: Data, selector: Selector, model: Any, plan: Plan) -> None:
    """Refuse any value, swept or tuned, that the selector or the model would refuse."""
    settings = plan.settings + [{key: v} for key, d in plan.space.items() for v in d.examples]
    for own in {repr(own): own for own in (part_of(s, "selector") for s in settings)}.values():
        configured(selector, own).check(data.target)
    values = {repr(item): item for s in settings for item in part_of(s, "model").items()}
    for own in [{}, *(dict([item]) for item in values.values())]:
        check_model(configured(model, own), data.target)
    selector.check_columns(data.columns)
    if data.metric == "log_loss" and not hasattr(model, "predict_proba"):
        raise InputError(
            f"metric=log_loss needs probabilities, which model={type(model).__name__} does not "
            "give. Choose another metric or model."
        )


def cost_notice(data: Data, selector: Selector, plan: Plan, n_features: int, fits: int) -> str:
    """A warning if `fits` fits of the selector will take long; a refusal if they cannot finish."""
    size = Size(len(plan.folds[-1].split.train), n_features, data.target.n_classes)
    own = {repr(own): own for own in (part_of(s, "selector") for s in plan.settings)}.values()
    seconds = fits * max(configured(selector, each).seconds(size) for each in own)
    if seconds < _LONG_SECONDS:
        return ""
    length = f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:,.0f} hours"
    message = (
        f"{type(selector).__name__} needs roughly {length} of one core on {size.rows:,} rows and "
        f"{size.features:,} features. selector=f_test and selector=lasso finish quickly on such a "
        "table, and selector=chain can put one of them first."
    )
    if seconds > _HOPELESS_SECONDS:
        raise InputError(message)
    return message


def rare_class_notes(data: Data, plan: Plan) -> list[Note]:
    target, folds = data.target, (len(plan.folds) - 1) // plan.repeats
    if target.classes is None:
        return []
    counts = zip(target.classes, np.bincount(target.values), strict=True)
    rare = [f"{label} ({count})" for label, count in counts if count < folds]
    if not rare:
        return []
    message = (
        f"Classes with fewer rows than the {folds} folds: {listing(rare, 10)}. They are scored, "
        "but little can be learnt of them; merge them, or leave them out with dataset.filter."
    )
    return [Note("rare_classes", message, [])]
