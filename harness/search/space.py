"""The ranges that tuning searches, written as in YAML."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from harness.errors import InputError, require_number, require_one_of


@dataclass(frozen=True)
class Dimension:
    """A list of choices, or `{low, high, log}`; whole numbers if both ends are."""

    choices: Sequence[Any] = ()
    low: float = 0
    high: float = 0
    log: bool = False

    @classmethod
    def of(cls, key: str, written: Any) -> "Dimension":
        group, _, name = key.partition(".")
        key = f"{group}.space.{name}"
        if isinstance(written, Mapping) and "choices" in written:
            written = written["choices"]
        if isinstance(written, Sequence) and not isinstance(written, str) and len(written):
            return cls(choices=list(written))
        if not isinstance(written, Mapping) or not {"low", "high"} <= set(written):
            raise InputError(
                f"{key}={written} is not valid. Give a list of choices, or {{low: 1, high: 9}} "
                "with an optional log: true."
            )
        for field in written:
            require_one_of(f"{key} key", field, ("low", "high", "log"))
        require_number(f"{key}.low", written["low"], 1e-300 if written.get("log") else -1e300)
        require_number(f"{key}.high", written["high"], written["low"])
        return cls(**written)

    @property
    def examples(self) -> Sequence[Any]:
        return self.choices or (self.low, self.high)

    def at_most(self, limit: int) -> "Dimension":
        choices = dict.fromkeys(min(each or limit, limit) for each in self.choices)
        return Dimension(list(choices), min(self.low, limit), min(self.high, limit), self.log)

    def suggest(self, trial: Any, key: str) -> Any:
        if self.choices:
            # Optuna stores plain values only, so a choice such as a list goes by its text.
            plain = (str, int, float, type(None))
            named = {each if isinstance(each, plain) else repr(each): each for each in self.choices}
            return named[trial.suggest_categorical(key, list(named))]
        if isinstance(self.low, int) and isinstance(self.high, int):
            return trial.suggest_int(key, self.low, self.high, log=self.log)
        return trial.suggest_float(key, self.low, self.high, log=self.log)


def dimensions_of(settings: Sequence[Mapping[str, Any]]) -> dict[str, Dimension]:
    """The range that a default grid spans."""
    spans = {}
    for key in dict.fromkeys(key for setting in settings for key in setting):
        values = [setting[key] for setting in settings if key in setting]
        spans[key] = Dimension(low=min(values), high=max(values), log=isinstance(values[0], int))
    return spans
