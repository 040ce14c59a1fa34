"""Write the report's files, and last the stamp that says what they were made from."""

import hashlib
import io
from dataclasses import replace

from ruamel.yaml import YAML

from ensembench.pipeline.orders import ReportOrder
from ensembench.pipeline.stamp import write_stamp
from ensembench.report.figure import Figure
from ensembench.report.pages import render
from ensembench.report.provenance import Provenance
from ensembench.report.terminal import summary
from ensembench.scoring.evaluation import Evaluation
from ensembench.store import archive
from ensembench.store.files import write_bytes


def run(order: ReportOrder, threads: int) -> None:
    evaluations = [archive.load(path, Evaluation) for path in order.evaluations.values()]
    figures = {
        name: [figure for path in paths for figure in archive.load(path, tuple[Figure, ...])]
        for name, paths in order.figures.items()
    }
    stamp, config = order.stamp, io.StringIO()
    YAML().dump(order.config, config)
    checksums = {name: dataset.checksums for name, dataset in stamp.datasets.items()}
    provenance = Provenance(
        stamp.name, order.description, order.seed, config.getvalue(), checksums, stamp.versions
    )
    files = render(provenance, evaluations, figures)
    (order.folder / "figures").mkdir(parents=True, exist_ok=True)
    for path in (order.folder / "figures").rglob("*.svg"):
        if path.relative_to(order.folder).as_posix() not in files:
            path.unlink()
    for name, content in files.items():
        write_bytes(order.folder / name, content)
    failures = [
        f"{evaluation.name}: {' of '.join(filter(None, [fault.analysis, fault.model]))} failed: "
        f"{fault.reason}"
        for evaluation in evaluations
        for fault in evaluation.failures
    ]
    write_stamp(
        order.folder,
        replace(
            stamp,
            winners={evaluation.name: evaluation.winner for evaluation in evaluations},
            verdicts={evaluation.name: evaluation.verdict for evaluation in evaluations},
            summary=summary(evaluations),
            failures=tuple(failures),
            files={name: hashlib.sha256(content).hexdigest() for name, content in sorted(files.items())},
        ),
    )
