"""Which code a step runs for some models, and so goes into their keys."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from ensembench.config.ensemble_kinds import ENSEMBLE_KINDS
from ensembench.config.ensembles import EnsembleRecipe
from ensembench.config.kinds import MODEL_KINDS
from ensembench.config.metrics import METRICS, Metric
from ensembench.config.study import Study
from ensembench.errors import SettingError
from ensembench.pipeline import steps
from ensembench.pipeline.jobs import Step
from ensembench.pipeline.planned_models import PlannedModel
from ensembench.store import archive
from ensembench.store.files import digest
from ensembench.store.fingerprints import Fingerprint, Fingerprints
from ensembench.store.layout import Layout

CHOICES = {*MODEL_KINDS, *ENSEMBLE_KINDS, *(kind.adapter for kind in MODEL_KINDS.values())}


class StepCode:
    """For one dataset. It notes the user's files that it meets, and the traces of imports that it reads."""

    def __init__(self, study: Study, fingerprints: Fingerprints, is_stored: Callable[[str], bool]) -> None:
        self._study, self._fingerprints, self._is_stored = study, fingerprints, is_stored
        self._layout = Layout(study.name)
        self.traces: list[str] = []
        self.files: dict[Path, None] = {}

    def of_model(self, model: PlannedModel) -> Fingerprint:
        if model.source is None:
            return self.of(model.step, [model.recipe])
        path = Path(model.source)
        if not path.is_file():
            raise SettingError(f"{self._study.place_of(model.name)}.source", f"there is no file {path}.")
        return self._fingerprints.of(steps.import_predictions).with_files(
            [self._fingerprints.data_file(path)]
        )

    def of(self, step: Step, recipes: Iterable[Any] = (), metric: Metric | None = None) -> Fingerprint:
        """The code that a step runs for these recipes, and for no other kind."""
        recipes = list(recipes)
        ensembles = [own for own in recipes if isinstance(own, EnsembleRecipe)]
        outermost = [own.blender if isinstance(own, EnsembleRecipe) else own for own in recipes]
        learners = [part for own in outermost if own for part in own.parts()]
        metrics = filter(None, [metric, *(own.metric for own in ensembles)])
        paths = [
            *(path for own in learners for path in (own.estimator, own.loss) if path),
            *(own.combiner for own in ensembles),
            *(own.name for own in metrics if own.is_scorer),
        ]
        choices = CHOICES | METRICS.keys() if step is steps.fit else CHOICES
        if not any("." in own.kind for own in (*learners, *ensembles)):
            choices = choices | {"to_frame"}  # Only a user's own code is given a DataFrame.
        code = self._fingerprints.of(
            step, paths, choices - set(_texts([recipes, metric])) if recipes else set()
        )
        self.files |= dict.fromkeys(code.user_files)
        return code

    def traced(self, code: Fingerprint, key: str) -> str:
        """The key, changed if earlier results under it imported files that have been edited since."""
        while code.import_paths:
            traces = sorted(self._layout.traces(key).glob("*.npz"))
            traces = [trace for trace in traces if self._is_stored(trace.as_posix())]
            then = {pair for trace in traces for pair in archive.load(trace, dict[str, str]).items()}
            now = {(file, self._fingerprints.user_file(Path(file))[0]) for file, _ in then}
            self.traces += [trace.as_posix() for trace in traces]
            self.files |= dict.fromkeys(Path(file) for file, content in sorted(now) if content)
            if now == then:
                break
            key = digest(key, sorted(now))
        return key


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple | dict) or hasattr(value, "__dataclass_fields__"):
        held = value if isinstance(value, list | tuple) else getattr(value, "__dict__", value).values()
        yield from (text for item in held for text in _texts(item))
