"""Learning a model's decision from its stored predictions."""

from dataclasses import replace

from ensembench.config.metrics import Metric
from ensembench.data.table import Table
from ensembench.decisions.calibration import DOUBT, learn_calibration
from ensembench.decisions.decision import Decision
from ensembench.decisions.held_out import HeldOut
from ensembench.decisions.rules import learn_rule, learn_shift, rule_without_rows
from ensembench.splits.split import Split
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Prediction


def learn_decision(
    table: Table, split: Split, validation: Prediction | None, metric: Metric, calibrate: bool = True
) -> Decision:
    """From the predictions for the split's validation rows. Its test rows play no part."""
    return decision_from(HeldOut(table, split.validation), validation, split.train, metric, calibrate)


def decision_from(
    held: HeldOut, prediction: Prediction | None, train: Array, metric: Metric, calibrate: bool
) -> Decision:
    """From the predictions for any held-out rows, of a model that learnt from the rows `train`."""
    has_rows = bool(held.weights.any())
    if not held.classes:
        floor = bool((held.table.target[train] >= 0).all() and (held.target >= 0).all())
        return (
            learn_shift(held, prediction, metric, floor) if prediction and has_rows else Decision(floor=floor)
        )
    if prediction is None or not has_rows:
        return rule_without_rows(metric)
    calibration = None
    if calibrate and prediction.probabilistic and prediction.scores is not None:
        calibration = learn_calibration(held, prediction.scores)
    calibrated = calibration.apply(prediction) if calibration else prediction
    decision = replace(learn_rule(held, calibrated, metric), calibration=calibration)
    if calibrate and prediction.probabilistic and metric.name == "log_loss":
        # A count of trees or neighbours can be 0. One such miss would outweigh dozens of other rows, and
        # leave the score too uncertain to compare. So what no training row showed gets half a row's worth.
        return replace(decision, least_probability=DOUBT / len(train) / (held.classes - 1))
    return decision
