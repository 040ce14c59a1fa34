"""The model kinds. Adding one is one entry in `MODEL_KINDS`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from ensembench.config import costs
from ensembench.config.base import Task
from ensembench.config.shape import Shape

Cost = Callable[[Shape, costs.Params], float]
Encoding = Literal["none", "native", "codes", "filled", "scaled", "sparse", "auto", "original"]
ENCODINGS: dict[Encoding, str] = {
    "none": "nothing",
    "native": "native categories and blanks",
    "codes": "category codes, native blanks",
    "filled": "category codes, blanks filled",
    "scaled": "one-hot, filled and scaled",
    "sparse": "sparse one-hot and words, filled and scaled",
    "auto": "one-hot and filled; scaled unless it is a tree model or needs positive input",
    "original": "a DataFrame of the table's own columns",
}
Extra = Literal["crosses", "arithmetic", "bins", "squashed", "screened"]
AdapterName = Literal[
    "plain", "bagged", "adaboost", "gbdt", "gbdt_exact", "xgboost", "lightgbm", "catboost", "svm", "mlp"
]
OUTSIDE = "predictions"
"""The kind whose predictions are read from a file."""
BOOSTING_LIBRARIES = ("xgboost.", "lightgbm.", "catboost.")


@dataclass(frozen=True)
class ModelKind:
    summary: str
    classifier: str
    regressor: str
    cost: Cost = costs.unknown
    """A rough time for one fit, which orders and sizes jobs."""
    encoding: Encoding = "codes"
    """What the estimator is given. See `ENCODINGS`."""
    family: Literal["baseline", "single", "bagged", "boosted", "other"] = "single"
    """`single` is one model. The families after it are ensembles."""
    adapter: AdapterName = "plain"
    """What fits it, in `ensembench.models.adapters`. `plain` calls `fit` and no more."""
    features: tuple[Extra, ...] = ()
    """Derived columns that it gets by default."""
    defaults: dict[str, Any] = field(default_factory=dict)
    classifier_defaults: dict[str, Any] = field(default_factory=dict)
    regressor_defaults: dict[str, Any] = field(default_factory=dict)
    size: str | None = None
    """The parameter that counts trees or rounds, where one fit holds all the smaller ones."""
    patience: int | None = None
    """Set for the kinds that stop early."""
    base: dict[Task, dict[str, Any]] | None = None
    """For the kinds that take a `base`: the parameters of the tree that is the default."""
    quantile: Callable[[float], dict[str, Any]] | None = None
    """The parameters that make its regressor predict a quantile."""
    threaded: bool = False
    """Whether it can use several threads and still give the same result."""

    @property
    def single(self) -> bool:
        return self.family in ("baseline", "single")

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
        adapter="bagged",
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
        adapter="bagged",
        defaults={"n_estimators": 100},
        size="n_estimators",
        threaded=True,
    )


MODEL_KINDS = {
    "baseline": ModelKind(
        "The training rows' class shares, or their mean.",
        "sklearn.dummy.DummyClassifier",
        "sklearn.dummy.DummyRegressor",
        costs.constant,
        encoding="none",
        family="baseline",
        quantile=lambda level: {"strategy": "quantile", "quantile": level},
    ),
    "tree": ModelKind(
        "One decision tree.",
        "sklearn.tree.DecisionTreeClassifier",
        "sklearn.tree.DecisionTreeRegressor",
        costs.tree,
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
        family="boosted",
        adapter="adaboost",
        defaults={"n_estimators": 50},
        size="n_estimators",
        base={"classification": {"max_depth": 1}, "regression": {"max_depth": 3}},
    ),
    "gbdt": ModelKind(
        "Histogram gradient boosting.",
        "sklearn.ensemble.HistGradientBoostingClassifier",
        "sklearn.ensemble.HistGradientBoostingRegressor",
        costs.gbdt,
        encoding="native",
        family="boosted",
        adapter="gbdt",
        # Without a penalty, the first leaves of a rare class are so large that many classes diverge.
        defaults={"max_iter": 500, "l2_regularization": 1.0},
        quantile=lambda level: {"loss": "quantile", "quantile": level},
        size="max_iter",
        patience=10,
    ),
    "gbdt_exact": ModelKind(
        "Gradient boosting that tries every threshold.",
        "sklearn.ensemble.GradientBoostingClassifier",
        "sklearn.ensemble.GradientBoostingRegressor",
        costs.exact_boosting,
        encoding="filled",
        family="boosted",
        adapter="gbdt_exact",
        quantile=lambda level: {"loss": "quantile", "alpha": level},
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
        family="boosted",
        adapter="xgboost",
        quantile=lambda level: {"objective": "reg:quantileerror", "quantile_alpha": level},
        defaults={"n_estimators": 1000, "learning_rate": 0.1, "subsample": 0.8, "colsample_bytree": 0.7},
        size="n_estimators",
        patience=20,
    ),
    "lightgbm": ModelKind(
        "LightGBM.",
        "lightgbm.LGBMClassifier",
        "lightgbm.LGBMRegressor",
        costs.histogram_boosting,
        encoding="native",
        family="boosted",
        adapter="lightgbm",
        quantile=lambda level: {"objective": "quantile", "alpha": level},
        defaults={
            "n_estimators": 1000,
            "learning_rate": 0.1,
            "colsample_bytree": 0.7,
            "min_data_per_group": 10,
            "reg_lambda": 1.0,
        },
        size="n_estimators",
        patience=20,
    ),
    "catboost": ModelKind(
        "CatBoost, with the `catboost` extra.",
        "catboost.CatBoostClassifier",
        "catboost.CatBoostRegressor",
        costs.catboost,
        encoding="native",
        family="boosted",
        adapter="catboost",
        quantile=lambda level: {"loss_function": f"Quantile:alpha={level}"},
        defaults={"n_estimators": 1000, "learning_rate": 0.08},
        size="n_estimators",
        patience=30,
    ),
    "linear": ModelKind(
        "Logistic regression, or ridge regression.",
        "sklearn.linear_model.LogisticRegression",
        "sklearn.linear_model.Ridge",
        costs.linear,
        encoding="sparse",
        classifier_defaults={"max_iter": 300},
    ),
    "svm": ModelKind(
        "A support vector machine, with probabilities calibrated on held rows.",
        "sklearn.svm.SVC",
        "sklearn.svm.SVR",
        costs.svm,
        encoding="scaled",
        adapter="svm",
        threaded=True,
    ),
    "knn": ModelKind(
        "k nearest neighbours.",
        "sklearn.neighbors.KNeighborsClassifier",
        "sklearn.neighbors.KNeighborsRegressor",
        costs.knn,
        encoding="scaled",
    ),
    "mlp": ModelKind(
        "A small neural network.",
        "sklearn.neural_network.MLPClassifier",
        "sklearn.neural_network.MLPRegressor",
        costs.mlp,
        encoding="scaled",
        adapter="mlp",
        features=("squashed",),
        defaults={"max_iter": 200, "learning_rate_init": 0.005},
        patience=10,
    ),
    "dropout_mlp": ModelKind(
        "A neural network with dropout and a learnt scale for each input.",
        "ensembench.models.dropout_mlp.DropoutMlpClassifier",
        "ensembench.models.dropout_mlp.DropoutMlpRegressor",
        costs.mlp,
        encoding="scaled",
        adapter="mlp",
        defaults={"max_iter": 100},
        patience=6,
    ),
    OUTSIDE: ModelKind(
        "Another system's predictions, read from `source`.", "", "", costs.constant, "none", "other"
    ),
}


def model_kind(name: str) -> ModelKind:
    """A built-in kind, or the kind of the estimator at an import path."""
    if name in MODEL_KINDS:
        return MODEL_KINDS[name]
    is_ensemble = name.startswith(("sklearn.ensemble.", *BOOSTING_LIBRARIES))
    return ModelKind(name, name, name, encoding="auto", family="other" if is_ensemble else "single")
