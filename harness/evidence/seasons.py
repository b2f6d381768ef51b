"""The cycles in one series, found from its values."""

import numpy as np
from scipy.signal import correlate
from scipy.special import ndtri

from harness.evidence.history import History, centres

# Hourly rows have a day, a week and a year.
_MAX_CYCLES = 3
_CANDIDATES = 12


def season_at(path: History, periods: np.ndarray) -> np.ndarray:
    """What the season adds at each of `periods`; zeros if the series shows none."""
    season = np.zeros((len(periods), path.values.shape[1]))
    weights = path.weights
    for _ in range(_MAX_CYCLES):
        rest = path.values - path.slope() * path.period[:, None]
        rest -= np.average(rest, axis=0, weights=weights)
        profiles = [_profile(path, rest, length) for length in _likely_lengths(path.period, rest)]
        if not profiles:
            break
        profile = min(profiles, key=lambda each: each[0])[1]
        season += profile[periods % len(profile)]
        path = path.less(profile[path.period % len(profile)])
    return season


def _likely_lengths(period: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The lags at which the series is more like itself than at the shorter ones, on average.

    An autocorrelation that only decays has no such lag. The bar is Bonferroni's at 5%, with the
    standard error 1/√n of white noise.
    """
    span = int(np.ptp(period)) + 1
    if span < 6 or span > 20 * len(period) or not values.any():
        return np.arange(0)
    grid = np.zeros((values.shape[1], span))
    grid[:, period - period[0]] = values.T
    lags = np.arange(1, 2 * span // 3 + 1)
    alike = sum(correlate(each, each)[span - 1 + lags] for each in grid) / (values**2).sum()
    excess = alike - np.cumsum(alike) / lags
    is_peak = (alike >= np.roll(alike, 1)) & (alike >= np.append(alike[1:], -1))
    clear = np.flatnonzero(is_peak & (excess > ndtri(1 - 0.05 / len(lags)) / np.sqrt(len(period))))
    best = lags[clear[np.argsort(-excess[clear], kind="stable")[:_CANDIDATES]]]
    # Noise can move a broad peak by a step or two.
    return np.unique((best[:, None] + np.arange(-2, 3)).clip(2))


def _profile(path: History, values: np.ndarray, length: int) -> tuple[float, np.ndarray]:
    """The mean at each phase, with harmonics shrunk by their noise, and its AIC."""
    phase, cells = path.period % length, len(values)
    means = centres(values, path.weights, phase, length)
    left = np.average(((values - means[phase]) ** 2).sum(axis=1), weights=path.weights)
    noise = length**2 * left / max(1, cells - length)
    harmonics = np.fft.rfft(means, axis=0)
    # The non-negative garrote at twice the noise's power, which is AIC's bar for a harmonic.
    kept = (1 - 2 * noise / (np.abs(harmonics) ** 2).sum(axis=1).clip(1e-300)).clip(0)
    profile = np.fft.irfft(harmonics * kept[:, None], length, axis=0)
    left = np.average(((values - profile[phase]) ** 2).sum(axis=1), weights=path.weights)
    floor = 1e-12 * np.mean(values**2) + 1e-300
    # Stein's degrees of freedom: each kept harmonic has a size and a phase.
    freedom = 2 * int(np.count_nonzero(kept))
    penalty = 2 * freedom * cells / max(1, cells - freedom - 1)
    return cells * np.log(left + floor) + penalty, profile
