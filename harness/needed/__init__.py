"""Which columns really matter, what can stand in for them, and what they do."""

from harness.needed.discovery import FDR, Needed, find_needed
from harness.needed.effect import Effect, effects
from harness.needed.substitutes import StandIns, stand_ins

__all__ = ["FDR", "Effect", "Needed", "StandIns", "effects", "find_needed", "stand_ins"]
