"""The default selector: for each size, the best subset that a search on inner rows can find."""

from harness.selectors.auto.selector import AutoSelector

__all__ = ["AutoSelector"]
