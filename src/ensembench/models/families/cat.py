"""CatBoost."""

from typing import Any

import pandas as pd
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from ensembench.models.family import Family, Lesson, stopping_curve
from ensembench.store.arrays import Array
from ensembench.store.outcomes import StoppingCurve


def as_frame(values: Array, categories: list[int]) -> pd.DataFrame:
    """CatBoost wants categories as whole numbers, with no blanks."""
    frame = pd.DataFrame(values)
    for column in categories:
        frame[column] = frame[column].fillna(-1).astype(int)
    return frame


def fit(estimator: Any, lesson: Lesson) -> tuple[Any, StoppingCurve | None]:
    from catboost import Pool

    framer = FunctionTransformer(as_frame, kw_args={"categories": lesson.categories})
    train, held = (
        None
        if part is None
        else Pool(framer.transform(part.values), part.target, lesson.categories, weight=part.weights)
        for part in (lesson.rows, lesson.held)
    )
    estimator.fit(
        train,
        eval_set=held,
        early_stopping_rounds=lesson.recipe.patience if held else None,
        use_best_model=held is not None,
        verbose=False,
    )
    pipeline = make_pipeline(framer, estimator)
    if held is None:
        return pipeline, None
    history = estimator.get_evals_result()
    name = estimator.get_all_params()["eval_metric"]
    held_out = history["validation"][name]
    learnt = history["learn"].get(name) if lesson.records_train else None
    is_maximised = held_out[estimator.get_best_iteration()] > min(held_out)
    return pipeline, stopping_curve(name, held_out, learnt, is_maximised)


def first(pipeline: Pipeline, count: int) -> Pipeline:
    smaller = pipeline[-1].copy()
    smaller.shrink(count)
    return make_pipeline(pipeline[0], smaller)


FAMILY = Family(fit, size=lambda pipeline: pipeline[-1].tree_count_, first=first, rounds="n_estimators")
