"""What a run says of single columns: whether they are needed, and which way they act."""

from harness.runs.reading import Run
from harness.runs.wording import Result


def needed_names(result: Result) -> set[str]:
    return {name for cluster in result.get("needed") or () for name in cluster}


def directions(run: Run) -> dict[str, str]:
    """`+` or `-`, for each selected column that moves the prediction one way only."""
    effects = run.details.get("effects") or ()
    return {each["name"]: each["direction"] for each in effects if each["direction"] in ("+", "-")}
