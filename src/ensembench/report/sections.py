"""The report's sections, once for both the page and the Markdown. A new one is one entry in `SECTIONS`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ensembench.config.question import Question
from ensembench.report import grids
from ensembench.report.across import AcrossReport
from ensembench.report.answers import answer
from ensembench.report.blocks import Block, Cell, Grid, Header, Links, Section, Summary, Text
from ensembench.report.dataset_section import capped, dataset_blocks, question_blocks, warnings_of
from ensembench.report.figure import Figure
from ensembench.report.origin import Provenance, describe_provenance
from ensembench.report.terms import with_terms
from ensembench.scoring import method
from ensembench.scoring.evaluation import Evaluation


@dataclass(frozen=True)
class Contents:
    provenance: Provenance
    evaluations: Sequence[Evaluation]
    figures: Mapping[str, Sequence[Figure]]
    questions: Mapping[str, Question]
    unusable: Mapping[str, str]
    """Why each table of a suite that could not be used was not."""
    across: AcrossReport
    tables: Sequence[str]
    """The files that are written beside the page."""

    @property
    def is_of_one_dataset(self) -> bool:
        return len(self.evaluations) + len(self.unusable) == 1


def _summary(study: Contents) -> Iterator[Section]:
    if study.is_of_one_dataset:
        return
    asked = [(own, study.questions[own.name]) for own in study.evaluations if own.name in study.questions]
    others = [own for own in study.evaluations if own.name not in study.questions]
    blocks: list[Block] = []
    if headline := study.across.headline:
        blocks.append(Summary(headline[0], headline[1:]))
    if others:
        blocks.append(grids.overview(others))
    if asked:
        rows = tuple(
            (Cell(question.text, anchor=grids.dataset_anchor(own)), Cell(" ".join(answer(own, question))))
            for own, question in asked
        )
        blocks.append(Grid((Header("Question"), Header("Answer")), rows))
    unusable = [f"{name} could not be used: {reason}" for name, reason in study.unusable.items()]
    blocks += capped(unusable + [f"{e.name}: {text}" for e in study.evaluations for text in warnings_of(e)])
    yield Section("Summary", "summary", tuple(blocks))


def _across(study: Contents) -> Iterator[Section]:
    if study.across.blocks:
        yield Section("Across datasets", "across", study.across.blocks)


def _datasets(study: Contents) -> Iterator[Section]:
    for evaluation in study.evaluations:
        figures = study.figures.get(evaluation.name, ())
        if question := study.questions.get(evaluation.name):
            blocks = question_blocks(evaluation, figures, question)
        else:
            blocks = dataset_blocks(evaluation, figures, study.is_of_one_dataset)
        yield Section(evaluation.name, grids.dataset_anchor(evaluation), tuple(blocks), is_dataset=True)


def _method(study: Contents) -> Iterator[Section]:
    yield Section("Method", "method", (Text(method.describe(study.evaluations)),))


def _provenance(study: Contents) -> Iterator[Section]:
    links = Links("The numbers, in files beside this page:", tuple(study.tables))
    yield Section("Provenance", "provenance", (*describe_provenance(study.provenance), links))


SECTIONS = (_summary, _across, _datasets, _method, _provenance)


def compose(study: Contents) -> list[Section]:
    return with_terms([section for build in SECTIONS for section in build(study)])
