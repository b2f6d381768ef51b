"""Other names that the boosting libraries give to a parameter.

Each library ignores or refuses such a name when the main one is set too, as our YAML sets some.
"""

_SYNONYMS = {
    "xgboost": {
        "learning_rate": ["eta"],
        "n_estimators": ["num_boost_round", "num_round"],
        "random_state": ["seed"],
        "gamma": ["min_split_loss"],
        "reg_alpha": ["alpha"],
        "reg_lambda": ["lambda"],
        "n_jobs": ["nthread"],
    },
    "catboost": {
        "learning_rate": ["eta"],
        "iterations": ["n_estimators", "num_boost_round", "num_trees"],
        "random_seed": ["random_state", "seed"],
        "depth": ["max_depth"],
        "l2_leaf_reg": ["reg_lambda"],
        "loss_function": ["objective"],
    },
}


def main_names(package: str) -> dict[str, str]:
    """For each synonym, the name that the package's scikit-learn class gives the parameter."""
    synonyms = _SYNONYMS.get(package, {})
    if package == "lightgbm":
        from lightgbm import LGBMModel
        from lightgbm.basic import _ConfigAliases

        groups = _ConfigAliases._get_all_param_aliases().values()
        own = LGBMModel().get_params()
        synonyms = {name: group for group in groups for name in group if name in own}
    return {other: name for name, others in synonyms.items() for other in others}
