"""What differs between libraries when fitting."""

from ensembench.config.recipes import Recipe
from ensembench.models.adapters.contract import Adapter


def adapter_of(recipe: Recipe) -> Adapter:
    """Each is imported when it is needed, so that a fit loads, and is keyed on, only its own library."""
    match recipe.adapter:
        case "plain":
            from ensembench.models.adapters.scikit import PLAIN

            return PLAIN
        case "bagged":
            from ensembench.models.adapters.scikit import BAGGED

            return BAGGED
        case "adaboost":
            from ensembench.models.adapters.scikit import ADABOOST

            return ADABOOST
        case "gbdt":
            from ensembench.models.adapters.scikit import HISTOGRAM

            return HISTOGRAM
        case "gbdt_exact":
            from ensembench.models.adapters.scikit import EXACT

            return EXACT
        case "xgboost":
            from ensembench.models.adapters.xgb import XGBOOST

            return XGBOOST
        case "lightgbm":
            from ensembench.models.adapters.lgbm import LIGHTGBM

            return LIGHTGBM
        case "catboost":
            from ensembench.models.adapters.cat import CATBOOST

            return CATBOOST
        case "svm":
            from ensembench.models.adapters.svm import SVM

            return SVM
        case "mlp":
            from ensembench.models.adapters.mlp import MLP

            return MLP
