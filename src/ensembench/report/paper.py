"""Tables for a paper, as LaTeX that needs only the booktabs package."""

import re
import textwrap
import unicodedata
from collections.abc import Mapping, Sequence

from ensembench.config.base import BASELINE
from ensembench.config.wording import capitalised, duration, number, one_line, span
from ensembench.report.blocks import Cell, Grid, Header
from ensembench.report.grids import EMPTY, figure_cell
from ensembench.scoring.evaluation import Evaluation, ScoredModel

FOLDER = "paper"
ROWS_ON_A_PAGE = 40
CHARACTERS_ACROSS = 90
LONGEST_NAME = 40
ESCAPES = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    # After the end of a row, LaTeX would take these for its options.
    **{sign: f"{{{sign}}}" for sign in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    '"': "''",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "–": "--",
    "−": "$-$",
    "…": r"\ldots{}",
    "²": "$^2$",
}
KNOWN_TO_LATEX = re.compile(r"[ -~À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿĆćČ-ďĚěĞğİıŁ-ńŇňŐ-œŘ-śŞ-ťŮ-űŹ-ž]")
GREEK = dict(
    zip(
        "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ",
        re.findall(
            r"\w+",
            "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
            "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega",
        ),
        strict=True,
    )
)


def score_tables(evaluations: Sequence[Evaluation], order: Sequence[str]) -> dict[str, list[Grid]]:
    """By file name. `order` has the models that come first."""
    if len(evaluations) == 1:
        return {"leaderboard": [_leaderboard(evaluations[0])]}
    return {"datasets": [_datasets(evaluations)], "scores": _scores(evaluations, order)}


def table_files(tables: Mapping[str, Sequence[Grid]]) -> dict[str, bytes]:
    return {f"{FOLDER}/{name}.tex": latex(grids).encode() for name, grids in tables.items() if grids}


def latex(grids: Sequence[Grid]) -> str:
    """Bare tabulars of at most a page each, after a comment that can serve as their caption."""
    tabulars = [
        _tabular(grid.columns, grid.rows[start : start + ROWS_ON_A_PAGE])
        for grid in grids
        for start in range(0, len(grid.rows) or 1, ROWS_ON_A_PAGE)
    ]
    comment = textwrap.fill(escaped(grids[0].legend), 100, initial_indent="% ", subsequent_indent="% ")
    return f"% Needs \\usepackage{{booktabs}}.\n{comment}\n" + "\\par\\bigskip\\noindent\n".join(tabulars)


def escaped(text: str) -> str:
    """Text that pdfLaTeX sets as it reads. A letter that its fonts lack is given by its code point."""

    def spelt(character: str) -> str:
        if character in ESCAPES or KNOWN_TO_LATEX.match(character):
            return ESCAPES.get(character, character)
        return f"$\\{GREEK[character]}$" if character in GREEK else f"(U+{ord(character):04X})"

    return "".join(map(spelt, unicodedata.normalize("NFC", one_line(text))))


def _tabular(columns: Sequence[Header], rows: Sequence[Sequence[Cell]]) -> str:
    def line(cells: Sequence[Cell]) -> str:
        return " & ".join(map(_cell, cells, columns)) + r" \\"

    lines = [
        f"\\begin{{tabular}}{{{''.join('r' if column.numeric else 'l' for column in columns)}}}",
        r"\toprule",
        " & ".join(escaped(one_line(column.title, LONGEST_NAME)) for column in columns) + r" \\",
        r"\midrule",
        *map(line, rows),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def _cell(cell: Cell, column: Header) -> str:
    text = escaped(cell.text.replace("-", "−") if column.numeric else one_line(cell.text, LONGEST_NAME))
    return f"\\textbf{{{text}}}" if cell.strong else text


def _leaderboard(evaluation: Evaluation) -> Grid:
    decimals, title = evaluation.decimals, capitalised(evaluation.ranking.title)
    rows = tuple(
        (
            Cell(scored.label, strong=scored.name == evaluation.winner),
            figure_cell(scored.mean, decimals),
            Cell(span(scored.low, scored.high, decimals)),
            Cell(duration(scored.seconds)),
        )
        for scored in evaluation.ranked
    )
    columns = (Header("Model"), *(Header(name, numeric=True) for name in (title, "95% interval", "Time")))
    legend = f"{title} on {evaluation.name}, and the time to fit and predict one split. Bold is recommended."
    return Grid(columns, rows, legend)


def _datasets(evaluations: Sequence[Evaluation]) -> Grid:
    columns = (
        Header("Dataset"),
        *(Header(title, numeric=True) for title in ("Rows", "Features", "Classes", "Splits")),
        Header("Metric"),
    )
    rows = tuple(
        (
            Cell(e.name),
            figure_cell(e.design.rows, 0),
            figure_cell(e.design.features, 0),
            figure_cell(len(e.classes), 0) if e.classes else EMPTY,
            figure_cell(e.design.splits, 0),
            Cell(e.ranking.title),
        )
        for e in evaluations
    )
    return Grid(columns, rows, "The datasets. Those without classes are for regression.")


def _scores(evaluations: Sequence[Evaluation], order: Sequence[str]) -> list[Grid]:
    """Datasets by models, in as many parts as it takes to fit a page's width."""
    boards = [{scored.name: scored for scored in e.leaderboard} for e in evaluations]
    labels = {name: scored.label for board in boards for name, scored in board.items()}
    room = CHARACTERS_ACROSS - max((_length(e.name) for e in evaluations), default=0)
    parts: list[dict[str, list[Cell]]] = []
    used = room
    for name in [*order, *sorted(labels.keys() - set(order), key=lambda name: (name == BASELINE, name))]:
        cells = [_score(e, board.get(name)) for e, board in zip(evaluations, boards, strict=True)]
        width = 3 + max(_length(labels[name]), *(len(cell.text) for cell in cells))
        if used + width > room:
            parts.append({})
            used = 0
        parts[-1][name], used = cells, used + width
    legend = "Each model's mean score on each dataset, by the metric in datasets.tex. The best is bold."
    return [
        Grid(
            (Header("Dataset"), *(Header(labels[name], numeric=True) for name in part)),
            tuple(zip((Cell(e.name) for e in evaluations), *part.values(), strict=True)),
            legend,
        )
        for part in parts
    ]


def _length(name: str) -> int:
    """About how many characters it takes on the page."""
    return len(re.sub(r"\\[a-zA-Z]*|[{}]", "", escaped(one_line(name, LONGEST_NAME))))


def _score(evaluation: Evaluation, scored: ScoredModel | None) -> Cell:
    if scored is None or scored.status != "ok":
        return Cell("failed") if scored and scored.status in ("failed", "timeout") else EMPTY
    return Cell(number(scored.mean, evaluation.decimals), strong=scored.mean == evaluation.ranked[0].mean)
