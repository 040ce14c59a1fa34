"""The settings of one dataset."""

from pydantic import Field

from ensembench.config.base import AnalysisName
from ensembench.config.metrics import MetricSettings
from ensembench.config.question import Question
from ensembench.config.table import Names, SplitSettings, TableSettings


class DatasetSettings(MetricSettings, TableSettings):
    """One table, and what to run on it."""

    description: str = ""
    """Shown at the top of the dataset's section of the report."""
    question: Question | None = None
    """A question for the report to answer, with the figures that show it."""
    calibrate: bool = True
    """Calibrate probabilities where that helps on validation rows."""
    margin: float | None = Field(None, gt=0)
    """A model that trails the best by at most this much, in the metric's units, is as good."""
    split: SplitSettings | None = None
    """Overrides the study's `split`."""
    models: Names | None = None
    """The study's models to run here. By default all."""
    ensembles: Names | None = None
    """The study's ensembles to run here. By default all whose members run here."""
    analyses: tuple[AnalysisName, ...] | None = None
    """The study's analyses to run here. By default all."""

    def table_settings(self) -> TableSettings:
        return TableSettings(**{name: getattr(self, name) for name in TableSettings.model_fields})
