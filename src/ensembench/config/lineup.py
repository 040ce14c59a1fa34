"""The models of a study that names none, and those that a time budget adds.

A model with a kind's name is that kind with its own defaults, unless a note says how it was cut down.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ensembench.config import costs
from ensembench.config.kinds import MODEL_KINDS
from ensembench.config.models import ModelSettings
from ensembench.config.recipes import base_of, make_recipe
from ensembench.config.shape import SCREENED_COLUMNS, Shape
from ensembench.config.sweeps import with_values

CLASSICS = ("tree", "bagging", "random_forest", "adaboost", "gbdt", "linear")
"""In every default study."""
NEVER_CUT_SECONDS = 0.5
LEAST_SECONDS = 0.3
"""No model is cut to less."""
NEARLY_WHOLE = 0.8
SLIGHT_SHARE = 0.04
"""A model that takes no more of a split's seconds runs even when none are left."""
FEWEST = {"bagging": 10, "random_forest": 20, "extra_trees": 20, "adaboost": 10}
FEWEST_ROUNDS = 5
FASTEST_RATE = 0.3
WIDE_COLUMNS = 1000


@dataclass(frozen=True)
class Candidate:
    settings: dict[str, Any]
    share: float = 1.0
    """The most that it may take of a split's seconds."""
    least: float = NEARLY_WHOLE
    """It is left out where it would have to be cut to less of its own cost than this."""
    suits: Callable[[Shape], bool] = lambda shape: True
    most_seconds: float = math.inf
    """For one that adds next to nothing to a stack: the default leaves it out where it would cost more."""


def _lightgbm(*features: str, **params: Any) -> dict[str, Any]:
    rate = params["learning_rate"]
    params = {"n_estimators": round(100 / rate), "min_child_samples": 10} | params
    return {"kind": "lightgbm", "params": params, "patience": round(2 / rate), "features": features}


def _network(*features: str, **params: Any) -> dict[str, Any]:
    return {"kind": "dropout_mlp", "params": params, "features": features}


def _is_skewed(shape: Shape) -> bool:
    return shape.is_skewed


def _is_wide(shape: Shape) -> bool:
    return shape.numbers > max(WIDE_COLUMNS, shape.rows)


DERIVED = ("arithmetic", "crosses")


def _picker(number: int) -> Callable[..., Any]:
    """Settings that go round lists of unlike lengths make no two variants alike."""
    return lambda *values: values[(number - 1) % len(values)]


def _network_variant(number: int) -> Candidate:
    pick = _picker(number)
    settings = _network(
        *pick(("squashed", *DERIVED), (), ("squashed",), ("squashed", "bins", *DERIVED), DERIVED),
        hidden_layer_sizes=pick([128, 128, 128], [192, 192], [96, 96, 96, 96]),
        dropout=pick(0.1, 0.3, 0.02, 0.2),
        learning_rate=pick(0.004, 0.008),
        weight_decay=pick(0.1, 0.3, 0.05, 0.6, 0.2, 0.1, 1.0),
    )
    return Candidate(settings | {"patience": 12})


def _booster_variant(number: int) -> Candidate:
    pick = _picker(number)
    settings = _lightgbm(
        *pick(DERIVED, (), DERIVED),
        learning_rate=pick(0.03, 0.04),
        num_leaves=pick(8, 32, 4, 64, 16),
        colsample_bytree=pick(0.25, 0.5, 0.4, 0.7),
        min_child_samples=pick(20, 4, 40, 10, 4, 20, 60),
        extra_trees=pick(False, True, True, False, True, False),
        reg_lambda=pick(10, 1, 3),
        subsample=0.7,
        subsample_freq=1,
    )
    return Candidate(settings)


DEFAULT = {
    "linear": Candidate({"kind": "linear"}),
    "lightgbm": Candidate({"kind": "lightgbm"}, 0.45),
    "dropout_mlp": Candidate({"kind": "dropout_mlp"}, 0.3, least=0.1),
    "tree": Candidate({"kind": "tree"}),
    "random_forest": Candidate({"kind": "random_forest"}, 0.06),
    "gbdt": Candidate({"kind": "gbdt"}, 0.08),
    "bagging": Candidate({"kind": "bagging"}, 0.03),
    "adaboost": Candidate({"kind": "adaboost"}, 0.03),
    "lightgbm_derived": Candidate(
        _lightgbm(*DERIVED, learning_rate=0.05, num_leaves=20, colsample_bytree=0.35, max_bin=63),
        0.25,
        least=0.4,
    ),
    "extra_trees": Candidate({"kind": "extra_trees"}, 0.13, least=0.02),
    "derived_mlp": Candidate(
        _network("squashed", *DERIVED, dropout=0.25, learning_rate=0.004), 0.25, least=0.5
    ),
    "linear_screened": Candidate({"kind": "linear", "features": ["screened"]}, suits=_is_wide),
    "linear_log": Candidate(
        {"kind": "linear", "features": ["squashed"], "log_target": True}, suits=_is_skewed
    ),
    "lightgbm_tweedie": Candidate(
        _lightgbm(learning_rate=0.05, objective="tweedie", num_leaves=16, colsample_bytree=0.5),
        suits=_is_skewed,
    ),
    "extra_trees_derived": Candidate(
        {"kind": "extra_trees", "features": ["arithmetic"], "params": {"max_features": 0.25}},
        0.13,
        least=0.15,
        suits=lambda shape: shape.numbers > 1,
    ),
    "lightgbm_shallow": Candidate(
        _lightgbm(
            learning_rate=0.1,
            num_leaves=6,
            colsample_bytree=0.5,
            min_child_samples=5,
            subsample=0.8,
            subsample_freq=1,
            max_cat_to_onehot=32,
        )
    ),
    "svm": Candidate({"kind": "svm"}, most_seconds=0.1),
    "knn": Candidate({"kind": "knn"}, most_seconds=0.1),
    "xgboost": Candidate({"kind": "xgboost"}),
}
"""In order of worth, by benchmarks/portfolio.py. Each runs if there are seconds left for it."""
FURTHER = {
    "deep_mlp": Candidate(_network("squashed", hidden_layer_sizes=[96, 96, 96], dropout=0.1)),
    "catboost": Candidate({"kind": "catboost"}),
    "wide_derived_mlp": Candidate(
        _network(
            "squashed", "bins", *DERIVED, hidden_layer_sizes=[256, 256, 128], dropout=0.3, learning_rate=0.002
        )
    ),
    **{f"mlp_{number}": _network_variant(number) for number in (5, 3, 2, 1, 4)},
    **{f"lightgbm_{number}": _booster_variant(number) for number in (4, 1)},
    "mlp": Candidate({"kind": "mlp"}),
    "wide_mlp": Candidate(
        _network(hidden_layer_sizes=[256, 256], dropout=0.3, learning_rate=0.005, weight_decay=0.3)
    ),
    "lightgbm_random": Candidate(
        _lightgbm(
            *DERIVED,
            learning_rate=0.04,
            extra_trees=True,
            num_leaves=32,
            colsample_bytree=0.5,
            min_child_samples=5,
        )
    ),
    "binned_mlp": Candidate(
        _network("squashed", "bins", hidden_layer_sizes=[128, 64], dropout=0.25, learning_rate=0.004)
    ),
    "lightgbm_deep": Candidate(
        _lightgbm(
            learning_rate=0.025,
            num_leaves=96,
            colsample_bytree=0.5,
            min_child_samples=4,
            subsample=0.8,
            subsample_freq=1,
        )
    ),
    "log_mlp": Candidate(_network("squashed") | {"log_target": True}, suits=_is_skewed),
    "linear_crossed": Candidate(
        {"kind": "linear", "features": ["squashed", "crosses"]},
        suits=lambda shape: shape.categories + shape.texts > 1,
    ),
    "catboost_derived": Candidate(
        {
            "kind": "catboost",
            "features": DERIVED,
            "params": {"learning_rate": 0.05, "n_estimators": 2000, "rsm": 0.4},
            "patience": 60,
        }
    ),
    "lightgbm_slow": Candidate(
        _lightgbm(
            *DERIVED,
            learning_rate=0.012,
            num_leaves=48,
            colsample_bytree=0.25,
            subsample=0.8,
            subsample_freq=1,
        )
    ),
    "svm_tight": Candidate({"kind": "svm", "params": {"C": 8}, "features": ["squashed"]}),
    **{f"mlp_{number}": _network_variant(number) for number in range(6, 17)},
    **{f"lightgbm_{number}": _booster_variant(number) for number in (2, 3, *range(5, 13))},
}
"""What a budget adds."""
SELDOM_HELPS = ("svm", "knn", "xgboost")
"""Where these are too slow for the default, a budget comes to them last."""
DEFAULT_MODELS = (*DEFAULT, *FURTHER)
"""Every name that a study without `models` may ask for."""


def seconds_per_split(shape: Shape) -> float:
    """What the default line-up may cost, by the estimates of `costs`."""
    return max(2.0, 6.5 * (shape.rows / 6400) ** 0.45) * min(1.6, shape.outputs**0.2)


def default_models(
    shape: Shape, chosen: tuple[str, ...] | None
) -> tuple[dict[str, ModelSettings], list[str]]:
    """The line-up for a table, and a sentence on each cut. A model that is `chosen` by name always stays."""
    left = allowed = seconds_per_split(shape)
    models, notes, too_slow = {}, [], []
    for name, candidate in (DEFAULT if chosen is None else DEFAULT | FURTHER).items():
        if not (candidate.suits(shape) if chosen is None else name in chosen):
            continue
        settings = _screened(candidate, shape)
        seconds, cut = _seconds(settings, shape), None
        share = max(candidate.share * allowed, LEAST_SECONDS) / seconds
        if share < NEARLY_WHOLE and seconds > NEVER_CUT_SECONDS and candidate.share < 1:
            settings, cut = _cut(settings, share, shape)
            seconds = _seconds(settings, shape)
        has_time = share >= candidate.least and NEARLY_WHOLE * seconds <= max(left, SLIGHT_SHARE * allowed)
        if (has_time and seconds <= candidate.most_seconds) or chosen or name in CLASSICS:
            models[name], left = settings, left - seconds
            notes += [f"{name} has {cut}, to save time on this table."] if cut else []
        elif name in MODEL_KINDS:
            too_slow.append(name)
    if models and _is_wide(shape):
        notes.append(
            f"On this wide table, trees, boosters and networks see the {SCREENED_COLUMNS} numeric columns "
            "that correlate most with the target in their training rows."
        )
    if too_slow:
        notes.append(
            f"Left out to save time on this table: {', '.join(too_slow)}. Name one, or give a budget."
        )
    return models, notes


def portfolio(shape: Shape, catboost: bool = False) -> dict[str, ModelSettings]:
    """What a time budget is spent on, in order of worth: the default line-up, and then slower models."""
    names = tuple(
        name
        for name, candidate in (DEFAULT | FURTHER).items()
        if candidate.suits(shape) and (catboost or candidate.settings["kind"] != "catboost")
    )
    further = sorted(default_models(shape, names)[0].items(), key=lambda own: own[0] in SELDOM_HELPS)
    return default_models(shape, None)[0] | dict(further)


def _seconds(settings: ModelSettings, shape: Shape) -> float:
    return make_recipe(settings, shape.task).seconds(shape)


def _screened(candidate: Candidate, shape: Shape) -> ModelSettings:
    settings = ModelSettings(**candidate.settings)
    if not _is_wide(shape) or settings.kind in ("linear", "svm", "knn"):
        return settings
    return settings.model_copy(update={"features": (*make_recipe(settings, shape.task).features, "screened")})


def _cut(settings: ModelSettings, share: float, shape: Shape) -> tuple[ModelSettings, str]:
    """A model of about `share` of the cost, and what it has."""
    recipe, changes = make_recipe(settings, shape.task), dict[str, Any]()
    params: dict[str, Any]
    if recipe.adapter == "mlp":
        params = {"max_iter": max(FEWEST_ROUNDS, round(costs.epochs(shape, recipe.params) * share))}
        cut = f"at most {params['max_iter']} epochs"
    elif recipe.rounds:
        rate = min(FASTEST_RATE, round(recipe.params.get("learning_rate", 0.1) / share, 2))
        rounds = max(FEWEST_ROUNDS, round(1.3 * costs.rounds(shape, recipe.params) * share))
        params, cut = (
            {"learning_rate": rate, recipe.rounds: rounds},
            f"at most {rounds} rounds at a rate of {rate:g}",
        )
    else:
        usual = recipe.params["n_estimators"]
        if recipe.adapter == "adaboost":
            changes["base"] = base_of(
                with_values(settings, {"base.max_features": "sqrt"}, shape.task), shape.task
            )
            share *= recipe.seconds(shape) / _seconds(settings.model_copy(update=changes), shape)
        trees = min(usual, max(FEWEST[recipe.kind], int(usual * share)))
        params, cut = {"n_estimators": trees}, f"{trees} trees" + f" rather than {usual}" * (trees < usual)
        if recipe.adapter == "adaboost":
            cut += " that try a random few of the columns"
        elif (rows := max(0.02, round(0.7 * usual * share / trees, 2))) < 0.6:
            params |= {"bootstrap": True, "max_samples": rows}
            cut += f", each on {rows:.0%} of the rows"
    return settings.model_copy(update=changes | {"params": settings.params | params}), cut
