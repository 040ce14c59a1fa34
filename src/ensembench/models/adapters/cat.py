"""CatBoost."""

from typing import Any

import pandas as pd
from catboost import Pool
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from ensembench.models.adapters.contract import Adapter, FitInputs, stopping_curve
from ensembench.store.arrays import Array
from ensembench.store.outcomes import StoppingCurve


def as_frame(values: Array, categories: list[int]) -> Any:
    """CatBoost wants categories as whole numbers, with no blanks."""
    if not categories:
        return values
    frame = pd.DataFrame(values)
    return frame.fillna(dict.fromkeys(categories, -1)).astype(dict.fromkeys(categories, int))


def fit(estimator: Any, inputs: FitInputs) -> tuple[Any, StoppingCurve | None]:
    framer = FunctionTransformer(as_frame, kw_args={"categories": inputs.categories})
    train, held = (
        None
        if part is None
        else Pool(framer.transform(part.X), part.y, inputs.categories, weight=part.weights)
        for part in (inputs.train, inputs.held)
    )
    patience = None if held is None else inputs.recipe.patience
    estimator.fit(train, eval_set=held, early_stopping_rounds=patience, use_best_model=held is not None)
    pipeline = make_pipeline(framer, estimator)
    if held is None:
        return pipeline, None
    history = estimator.get_evals_result()
    # Weights add to a metric's name, as in "Logloss:use_weights=true".
    wanted = estimator.get_all_params()["eval_metric"].partition(":")[0]
    name = next(own for own in history["validation"] if own.partition(":")[0] == wanted)
    held_out = history["validation"][name]
    learnt = history["learn"].get(name) if inputs.records_train else None
    is_maximised = held_out[estimator.get_best_iteration()] > min(held_out)
    return pipeline, stopping_curve(name, held_out, learnt, is_maximised)


def first(pipeline: Pipeline, count: int) -> Pipeline:
    smaller = pipeline[-1].copy()
    smaller.shrink(count)
    return make_pipeline(pipeline[0], smaller)


CATBOOST = Adapter(fit, lambda pipeline: pipeline[-1].tree_count_, first)
