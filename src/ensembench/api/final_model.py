"""Having the workflow fit a study's winner, or a named contender, on all rows."""

import sys
from dataclasses import dataclass
from pathlib import Path

from ensembench.config.wording import listed
from ensembench.errors import UserError, suggest
from ensembench.pipeline.dataset import DatasetPlan
from ensembench.pipeline.final import failed_members, plan_final
from ensembench.pipeline.launch import RunFailedError, snakemake
from ensembench.pipeline.stamp import Stamp, read_stamp
from ensembench.pipeline.study import StudyPlan
from ensembench.store import archive
from ensembench.store.outcomes import Pickled


@dataclass(frozen=True)
class Choice:
    """A contender of a prepared study."""

    study: StudyPlan
    dataset: DatasetPlan
    model: str

    def fit(self, cores: int | None, relay: bool = False) -> Pickled:
        task = plan_final(self.dataset, self.model)[-1]
        if failed := failed_members(self.dataset, self.model):
            print(f"{self.model} does without {listed(failed)}, which failed in the study.", file=sys.stderr)

        def stored() -> Pickled:
            return archive.load(Path(task.output), tuple[Pickled])[0]

        if archive.exists(task.output) and (result := stored()).status == "ok":
            return result
        snakemake(self.study.config, cores, [task.output], relay=relay)
        if (result := stored()).status != "ok":
            raise UserError(f"{task.label} could not be fitted: {result.reason}")
        return result


def choose(
    config: Path, dataset: str | None, model: str | None, cores: int | None, relay: bool = False
) -> Choice:
    """A named model needs only its table prepared. The winner needs the whole study."""
    plan = StudyPlan([config])
    name = pick_dataset(dataset, list(plan.study.datasets))
    if model is None:
        model = _finished(plan, cores, relay).winners[name]
        if model is None:
            raise UserError(
                f"No model has a score on {name}, so there is no winner. See {plan.layout.report}."
            )
    elif not plan.is_prepared:
        snakemake(config, cores, ["audit"], relay=relay)
    names = [own.name for own in plan.datasets[name].roster.contenders.values() if own.listed]
    if model not in names:
        raise UserError(f"{config} has no model or ensemble {model!r} on {name}. {suggest(model, names)}")
    return Choice(plan, plan.datasets[name], model)


def pick_dataset(wanted: str | None, names: list[str]) -> str:
    if wanted is None and len(names) > 1:
        raise UserError(
            f"This study has several datasets. Choose with --dataset or `dataset=`: {', '.join(names)}."
        )
    if wanted is not None and wanted not in names:
        raise UserError(f"This study has no dataset {wanted!r}. {suggest(wanted, names)}")
    return wanted or names[0]


def matching_stamp(plan: StudyPlan) -> Stamp | None:
    """The report's stamp if it is of the study as it now stands, even where some model failed."""
    stamp = read_stamp(plan.layout.report) if plan.is_prepared else None
    return stamp if stamp and stamp.key == plan.report.order.stamp.key else None


def _finished(plan: StudyPlan, cores: int | None, relay: bool) -> Stamp:
    if stamp := matching_stamp(plan):
        return stamp
    try:
        snakemake(plan.config, cores, relay=relay)
    except RunFailedError:
        if matching_stamp(plan) is None:
            raise
    stamp = matching_stamp(plan)
    if stamp is None:
        raise UserError(f"{plan.config} or its data changed during the run. Run the same command again.")
    return stamp
