"""Makes any estimator repeatable."""

from typing import Any

from sklearn.base import clone


def seeded(model: Any, seed: int) -> Any:
    """A copy whose every `random_state` that is not set is `seed`."""
    params = model.get_params()
    unset = [key for key in params if key.endswith("random_state") and params[key] is None]
    # CatBoost lists only the parameters that have been set.
    if type(model).__module__.startswith("catboost"):
        unset = [] if {"random_seed", "random_state"} & set(params) else ["random_seed"]
    return clone(model).set_params(**dict.fromkeys(unset, seed))
