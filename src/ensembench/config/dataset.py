"""The settings of one dataset."""

from pydantic import Field

from ensembench.config.base import AnalysisName, MetricName
from ensembench.config.table import Names, SplitSettings, TableSettings


class DatasetSettings(TableSettings):
    """One table, and what to run on it."""

    description: str = ""
    """Shown at the top of the dataset's section of the report."""
    metric: MetricName | None = None
    """The metric that ranks. By default `rmse`, `accuracy`, or `roc_auc` where one class holds over 80%."""
    margin: float | None = Field(None, gt=0)
    """The loss, in the metric's units, that is worth accepting for a cheaper model."""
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
