"""Fitting a model on a split with whatever held rows it needs."""

from dataclasses import dataclass

from ensembench.config.recipes import Recipe
from ensembench.data.table import Columns, Table
from ensembench.models.calibration import CalibratedSvm
from ensembench.models.family import stopping_curve
from ensembench.models.fit import Context, fit, wants_held_rows
from ensembench.models.fitted import Fitted, mean_prediction
from ensembench.models.rows import rows_of
from ensembench.splits.split import Split
from ensembench.store.outcomes import Prediction, Sigmoid, StoppingCurve


@dataclass(frozen=True)
class Member:
    fitted: Fitted
    rows_learnt: int
    stopping: StoppingCurve | None = None
    inner: tuple[Fitted, ...] = ()
    """Of a model that is fitted on all rows: the inner folds' models, where it stops early."""

    @property
    def sigmoid(self) -> Sigmoid | None:
        estimator = self.fitted.estimator
        return (estimator.slope, estimator.intercept) if isinstance(estimator, CalibratedSvm) else None

    def predict(self, columns: Columns) -> Prediction:
        return self.fitted.predict(columns)

    def predict_averaged(self, columns: Columns) -> Prediction:
        """The mean of the model and its inner models, which has less of the noise of stopping early."""
        if not self.inner:
            return self.predict(columns)
        models = (self.fitted, *self.inner)
        return mean_prediction([model.predict(columns) for model in models], self.fitted.coding.classes)


def fit_members(recipe: Recipe, table: Table, split: Split, context: Context) -> list[Member]:
    """One member, or one for each size of a sweep, from a single fit."""
    learnt, held = split.train, None
    if wants_held_rows(recipe):
        # A sigmoid's two numbers cannot wear out the validation rows, as the choice of a round could.
        on_validation = not recipe.stops and len(split.validation)
        learnt, held = (
            (learnt, split.validation) if on_validation else (split.stopping.fit, split.stopping.held)
        )
    whole = fit(recipe, rows_of(table, learnt), None if held is None else rows_of(table, held), context)
    return by_size(recipe, *whole, len(learnt))


def by_size(recipe: Recipe, fitted: Fitted, curve: StoppingCurve | None, rows_learnt: int) -> list[Member]:
    if not recipe.sizes:
        return [Member(fitted, rows_learnt, curve)]
    if curve is None:
        return [Member(fitted.first(size), rows_learnt) for size in recipe.sizes]
    curves = [
        stopping_curve(curve.loss, curve.held_out[:size], None if curve.train is None else curve.train[:size])
        for size in recipe.sizes
    ]
    return [Member(fitted.first(part.best_round), rows_learnt, part) for part in curves]
