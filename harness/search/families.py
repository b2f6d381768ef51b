"""The models that a search fits: the one that is given, or both families of `model=auto`."""

from collections.abc import Mapping
from typing import Any

from harness.data.target import Target
from harness.errors import InputError, require_one_of, suggest
from harness.models import Booster, TunedLinear
from harness.models.fitting import linear_model

FAMILY = "model"  # the key of a setting that says which model it is for
FAMILIES = ("linear", "boosting")
# By the class's name, less Classifier or Regressor.
_SHORT = {"Booster": "boosting", **dict.fromkeys(("TunedLinear", "Ridge", "Logistic"), "linear")}
_LABELS = {
    "Booster": "boosted trees",
    "TunedLinear": "tuned linear model",
    "Ridge": "ridge regression",
    "Logistic": "logistic regression",
    "Forest": "random forest",
    "RandomForest": "scikit-learn's random forest",
    "HistGradientBoosting": "scikit-learn's boosted trees",
    "KNeighbors": "nearest neighbours",
    **dict.fromkeys(("SVC", "ScaledSVR"), "support vector machine"),
    **{"LGBM": "LightGBM", "XGB": "XGBoost", "CatBoost": "CatBoost"},
}


def models_for(model: Any, setting: Mapping[str, Any], target: Target) -> dict[str, Any]:
    """By short name. `setting` is what will be set on the model, such as "model.alpha"."""
    if model is None or isinstance(model, str):
        model = model or "auto"
        require_one_of("model", model, ("auto", *FAMILIES))
        if model == "auto":
            model = family_for({key.split(".")[1]: v for key, v in setting.items()}, target)
        if model is None:
            return {"linear": TunedLinear(), "boosting": Booster()}
        model = linear_model(target) if model == "linear" else Booster()
    return {model_names(model)[0]: model}


def family_for(parameters: Mapping[str, Any], target: Target) -> str | None:
    """The model that `parameters` choose under `model=auto`; None if both families take them."""
    models = TunedLinear(), Booster(), linear_model(target)
    tuned, booster, plain = (set(model.get_params()) for model in models)
    if tuned & booster >= set(parameters):
        return None
    if booster >= set(parameters):
        return "boosting"
    if plain >= set(parameters):
        return "linear"
    known = sorted(tuned | booster | plain)
    for name, value in parameters.items():
        if name not in known:
            raise InputError(
                f"model.{name}={value} is no key of model=auto. {suggest(name, known)}"
            )
    raise InputError(
        f"No one model takes all of {', '.join(f'model.{name}' for name in parameters)}. "
        "Give the keys of model=linear or those of model=boosting."
    )


def model_names(model: Any) -> tuple[str, str]:
    """The short name, and the words for a summary."""
    name = type(model).__name__
    stem = name.removesuffix("Classifier").removesuffix("Regressor")
    return _SHORT.get(name, name), _LABELS.get(stem, name)
