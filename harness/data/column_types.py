"""What was learnt about a column in training. Run folders hold it, as JSON and in pickles."""

from dataclasses import dataclass

LAST_YEAR = 2069


@dataclass(frozen=True)
class ColumnType:
    """`kind` names the class in `harness.data.schema.kinds` that reads the column with these."""

    kind: str = "numeric"
    # No cell was missing.
    complete: bool = False
    decimal: str | None = None
    unit: str | None = None
    # The unmarked numbers are too large for shares, so 12% among them is 12 and not 0.12.
    in_points: bool = False
    # Among percentages, the largest unmarked number that can still be a share.
    max_share: float | None = None
    missing_codes: tuple[float, ...] = ()
    dayfirst: bool | None = None
    last_year: int = LAST_YEAR
    # This column is a part, such as the weekday, of the dates in `source`.
    source: str | None = None
    part: str | None = None
    # Text that was read as missing among numbers or dates. With many kinds, any text is.
    strays: tuple[str, ...] = ()
    ignores_text: bool = False
    labels: tuple[str, ...] = ()
    # The label, such as NA, that pandas' reader turns into NaN, and whether other cells were too.
    blank: str | None = None
    blank_is_ambiguous: bool = False
