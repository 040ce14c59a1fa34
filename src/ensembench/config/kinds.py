"""The model kinds. Adding one is one entry in `MODEL_KINDS`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from ensembench.config import costs
from ensembench.config.base import Task
from ensembench.config.shape import Shape

Cost = Callable[[Shape, costs.Params], float]
Encoding = Literal["native", "codes", "filled", "scaled", "auto"]
ENCODINGS: dict[Encoding, str] = {
    "native": "native categories and blanks",
    "codes": "category codes, native blanks",
    "filled": "category codes, blanks filled",
    "scaled": "one-hot, filled and scaled",
    "auto": "one-hot and filled; scaled unless it is a tree model or needs positive input",
}


@dataclass(frozen=True)
class ModelKind:
    summary: str
    classifier: str
    regressor: str
    cost: Cost
    encoding: Encoding = "codes"
    family: str = "plain"
    """The module of `ensembench.models.families` that fits it."""
    defaults: dict[str, Any] = field(default_factory=dict)
    classifier_defaults: dict[str, Any] = field(default_factory=dict)
    regressor_defaults: dict[str, Any] = field(default_factory=dict)
    size: str | None = None
    """The parameter that counts trees or rounds, where one fit holds all the smaller ones."""
    patience: int | None = None
    """Set for the kinds that stop early."""
    base: dict[Task, dict[str, Any]] | None = None
    """For the kinds that take a `base`: the parameters of the tree that is the default."""
    library: str | None = None
    single: bool = False
    """Whether it is one model rather than an ensemble."""
    threaded: bool = False
    """Whether it can use several threads and still give the same result."""

    def params_for(self, task: Task) -> dict[str, Any]:
        return self.defaults | (
            self.classifier_defaults if task == "classification" else self.regressor_defaults
        )


def _bagging(summary: str, **defaults: Any) -> ModelKind:
    return ModelKind(
        summary,
        "sklearn.ensemble.BaggingClassifier",
        "sklearn.ensemble.BaggingRegressor",
        costs.bagging,
        family="bagged",
        defaults={"n_estimators": 50, **defaults},
        size="n_estimators",
        base={"classification": {}, "regression": {}},
    )


def _forest(summary: str, name: str, cost: Cost) -> ModelKind:
    return ModelKind(
        summary,
        f"sklearn.ensemble.{name}Classifier",
        f"sklearn.ensemble.{name}Regressor",
        cost,
        family="bagged",
        defaults={"n_estimators": 100},
        regressor_defaults={"max_features": 0.33},
        size="n_estimators",
        threaded=True,
    )


MODEL_KINDS = {
    "baseline": ModelKind(
        "The training rows' class shares, or their mean.",
        "sklearn.dummy.DummyClassifier",
        "sklearn.dummy.DummyRegressor",
        costs.constant,
        single=True,
    ),
    "tree": ModelKind(
        "One decision tree.",
        "sklearn.tree.DecisionTreeClassifier",
        "sklearn.tree.DecisionTreeRegressor",
        costs.tree,
        single=True,
    ),
    "bagging": _bagging("Copies of `base` on rows drawn with replacement."),
    "pasting": _bagging(
        "Copies of `base` on rows drawn without replacement.", bootstrap=False, max_samples=0.6
    ),
    "random_patches": _bagging("Bagging in which each copy also gets its own columns.", max_features=0.7),
    "random_forest": _forest(
        "Bagged trees that try random columns at each node.", "RandomForest", costs.forest
    ),
    "extra_trees": _forest(
        "Trees with random columns and random thresholds.", "ExtraTrees", costs.extra_trees
    ),
    "adaboost": ModelKind(
        "SAMME, SAMME.R or a plain rule (`algorithm`), by weights or `resample`; AdaBoost.R2 in regression.",
        "ensembench.models.adaboost.AdaBoost",
        "sklearn.ensemble.AdaBoostRegressor",
        costs.adaboost,
        encoding="filled",
        family="adaptive",
        defaults={"n_estimators": 50},
        size="n_estimators",
        base={"classification": {"max_depth": 1}, "regression": {"max_depth": 3}},
    ),
    "gbdt": ModelKind(
        "Histogram gradient boosting.",
        "sklearn.ensemble.HistGradientBoostingClassifier",
        "sklearn.ensemble.HistGradientBoostingRegressor",
        costs.histogram_boosting,
        encoding="native",
        family="histogram",
        defaults={"max_iter": 500},
        size="max_iter",
        patience=10,
    ),
    "gbdt_exact": ModelKind(
        "Gradient boosting that tries every threshold.",
        "sklearn.ensemble.GradientBoostingClassifier",
        "sklearn.ensemble.GradientBoostingRegressor",
        costs.exact_boosting,
        encoding="filled",
        family="exact",
        defaults={"n_estimators": 500},
        size="n_estimators",
        patience=20,
    ),
    "xgboost": ModelKind(
        "XGBoost.",
        "xgboost.XGBClassifier",
        "xgboost.XGBRegressor",
        costs.histogram_boosting,
        encoding="native",
        family="xgb",
        defaults={"n_estimators": 1000, "learning_rate": 0.1, "subsample": 0.8, "colsample_bytree": 0.7},
        size="n_estimators",
        patience=20,
        library="xgboost",
    ),
    "lightgbm": ModelKind(
        "LightGBM.",
        "lightgbm.LGBMClassifier",
        "lightgbm.LGBMRegressor",
        costs.histogram_boosting,
        encoding="native",
        family="lgbm",
        defaults={
            "n_estimators": 1000,
            "learning_rate": 0.1,
            "colsample_bytree": 0.7,
            "min_data_per_group": 10,
        },
        size="n_estimators",
        patience=20,
        library="lightgbm",
    ),
    "catboost": ModelKind(
        "CatBoost, with the `catboost` extra.",
        "catboost.CatBoostClassifier",
        "catboost.CatBoostRegressor",
        costs.histogram_boosting,
        encoding="native",
        family="cat",
        defaults={"n_estimators": 1000, "learning_rate": 0.08},
        size="n_estimators",
        patience=30,
        library="catboost",
    ),
    "linear": ModelKind(
        "Logistic regression, or ridge regression.",
        "sklearn.linear_model.LogisticRegression",
        "sklearn.linear_model.Ridge",
        costs.linear,
        encoding="scaled",
        classifier_defaults={"max_iter": 300},
        single=True,
    ),
    "svm": ModelKind(
        "A support vector machine, with probabilities calibrated on held rows.",
        "sklearn.svm.SVC",
        "sklearn.svm.SVR",
        costs.svm,
        encoding="scaled",
        family="svm",
        single=True,
        threaded=True,
    ),
    "knn": ModelKind(
        "k nearest neighbours.",
        "sklearn.neighbors.KNeighborsClassifier",
        "sklearn.neighbors.KNeighborsRegressor",
        costs.knn,
        encoding="scaled",
        single=True,
    ),
    "mlp": ModelKind(
        "A small neural network.",
        "sklearn.neural_network.MLPClassifier",
        "sklearn.neural_network.MLPRegressor",
        costs.mlp,
        encoding="scaled",
        family="neural",
        defaults={"max_iter": 200, "learning_rate_init": 0.005},
        patience=10,
        single=True,
    ),
}


def model_kind(name: str) -> ModelKind:
    """A built-in kind, or the kind of the estimator at an import path."""
    if name in MODEL_KINDS:
        return MODEL_KINDS[name]
    is_ensemble = name.startswith(("sklearn.ensemble.", "xgboost.", "lightgbm.", "catboost."))
    return ModelKind(name, name, name, costs.unknown, encoding="auto", single=not is_ensemble)
