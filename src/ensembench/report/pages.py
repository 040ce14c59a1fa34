"""Every file of a report, as bytes."""

import base64
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from ensembench.config.question import Question
from ensembench.config.wording import one_line
from ensembench.report.across import AcrossReport
from ensembench.report.blocks import Code, galleries
from ensembench.report.exports import export
from ensembench.report.figure import Figure
from ensembench.report.origin import Provenance
from ensembench.report.sections import Contents, compose
from ensembench.scoring.evaluation import Evaluation

MARKDOWN_SYNTAX = re.compile(
    r"""[\\`*\[\]|$~#]
    | <(?![ ]) | &(?=\#?\w+;)
    | (?<![^\W_])_ | _(?![^\W_])    # between letters or digits an underscore is plain
    | ^[>=] | ^[-+](?![\d.])        # what would start a quotation, a rule or a list
    """,
    re.VERBOSE,
)
SETTING = re.compile(r"`([\w .,:\"'{}\[\]=-]+)`")


class Verbatim(str):
    """Text that is Markdown already."""


def render(
    provenance: Provenance,
    evaluations: Sequence[Evaluation],
    figures: Mapping[str, Sequence[Figure]],
    across: AcrossReport,
    questions: Mapping[str, Question] = {},
    unusable: Mapping[str, str] = {},
) -> dict[str, bytes]:
    """Each file's content by its path within the report's folder. `figures` are by dataset, in any order."""
    tables = export(evaluations, unusable)
    linked = sorted(name for name in (*tables, *across.files) if "/" not in name)
    sections = compose(Contents(provenance, evaluations, figures, questions, unusable, across, linked))
    content = {"provenance": provenance, "sections": sections}
    files = {
        "index.html": _environment(autoescape=True).get_template("index.html.j2").render(content),
        "report.md": _environment(finalize=as_markdown).get_template("report.md.j2").render(content),
        **tables,
    }
    for gallery in galleries([block for section in sections for block in section.blocks]):
        files |= {gallery.path(figure): figure.svg for figure in gallery.figures}
    return {path: text.encode(errors="replace") for path, text in files.items()} | across.files


def _environment(**escaping: Any) -> Environment:
    environment = Environment(
        loader=PackageLoader("ensembench.report"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        **escaping,
    )
    environment.filters |= {
        "kind": lambda block: type(block).__name__,
        "base64": lambda text: base64.b64encode(text.encode(errors="replace")).decode(),
        "verbatim": Verbatim,
        "spans": _spans,
        "padded": lambda text: Verbatim(
            re.sub(r"\S(.*\S)?", lambda words: as_markdown(words[0]), one_line(text))
        ),
        "fenced": _fenced,
    }
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def _spans(text: str) -> Iterator[tuple[str, bool]]:
    """A sentence's stretches, and whether each is a setting, which messages put between backticks."""
    return ((part, bool(number % 2)) for number, part in enumerate(SETTING.split(text)))


def as_markdown(value: Any) -> str:
    if isinstance(value, Verbatim):
        return value
    escaped = MARKDOWN_SYNTAX.sub(r"\\\g<0>", one_line(str(value)).strip())
    return re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", escaped)


def _fenced(code: Code) -> Verbatim:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code.text))])
    return Verbatim(f"{fence}{code.language}\n{code.text}\n{fence}")
