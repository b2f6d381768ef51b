"""Metrics, resampling, verdicts and stability: pure functions of predictions."""
