"""What a report says across its datasets: the sentences, the section of the page, and the files."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from ensembench.config.wording import counted, duration, listed, p_clause
from ensembench.report import paper
from ensembench.report.blocks import Aside, Block, Cell, Gallery, Grid, Header, Text
from ensembench.report.exports import csv_text
from ensembench.report.grids import figure_cell, model_cell, p_cell
from ensembench.scoring.across import Across, PairedTest, Ranking, compare_across, datasets_needed
from ensembench.scoring.evaluation import Evaluation
from ensembench.scoring.inference import ALPHA

RANK_COLUMNS = ("mean_rank", "win_rate", "elo", "elo_low", "elo_high", "seconds")
TEST_COLUMNS = ("wins", "ties", "losses", "p", "p_holm", "better_on", "worse_on")
UNRANKED = "No two models ran on all of these datasets, so they are not ranked across them."
HOW_ANSWERED = (
    "For each question, each side is represented on a dataset by its model that did best on the other "
    "datasets. “Surely” marks a 95% lower bound, from the rows of each dataset."
)


@dataclass(frozen=True)
class AcrossReport:
    headline: tuple[str, ...]
    blocks: tuple[Block, ...]
    files: dict[str, bytes]
    """By their paths within the report's folder."""


def across_report(evaluations: Sequence[Evaluation], reference: str | None = None) -> AcrossReport:
    """A study of one dataset has the files alone, and its CSV files hold only their headers."""
    across = compare_across(evaluations, reference)
    ranking = across.ranking if across else None
    labels = _labels(evaluations)
    tables = paper.score_tables(evaluations, [own.scored.name for own in ranking.models] if ranking else [])
    files = {name: text.encode(errors="replace") for name, text in _csv_files(across).items()}
    if across is None:
        return AcrossReport((), (), files | paper.table_files(tables))
    blocks: list[Block] = [Text(tuple(_details(across, labels)))]
    if ranking:
        # A study of one dataset can be rendered without loading matplotlib.
        from ensembench.report.figures.ranks import draw_ranking

        figures, for_print = draw_ranking(ranking, reference)
        files |= {f"{paper.FOLDER}/{name}": content for name, content in for_print.items()}
        tables["ranks"] = [_ranks_table(ranking, reference)]
        blocks += [*tables["ranks"], Gallery("figures", figures)]
    if tests := across.reference or (ranking.pairs[: len(ranking.models) - 1] if ranking else ()):
        tables["tests"] = [_tests_table(tests, labels, across)]
        title = f"{labels[tests[0].model]} against each of the others"
        blocks.append(Aside(title, tuple(tables["tests"]), unfolded=bool(across.reference)))
    if across.questions:
        blocks.append(Text((HOW_ANSWERED,), quiet=True))
    return AcrossReport(_headline(across, labels), tuple(blocks), files | paper.table_files(tables))


def _labels(evaluations: Sequence[Evaluation]) -> dict[str, str]:
    return {scored.name: scored.label for evaluation in evaluations for scored in evaluation.leaderboard}


def _headline(across: Across, labels: dict[str, str]) -> tuple[str, ...]:
    """The study's own question comes first: that of its reference, or else whether ensembles won."""
    answers = map(_answer, across.questions)
    if across.reference:
        return (*_on_reference(across.reference, labels), *answers)
    return (*answers, *([" ".join(_on_leader(across.ranking, labels))] if across.ranking else []))


def _on_leader(ranking: Ranking, labels: dict[str, str]) -> list[str]:
    best, *others = ranking.models
    level = [own.scored.label for own in others if own.mean_rank == best.mean_rank]
    sentences = [
        f"Over {ranking.datasets} datasets, {best.scored.label} has the best mean rank "
        f"({best.mean_rank:.2f} among {len(ranking.models)} models"
        f"{f', shared with {listed(level)}' if level else ''}) and comes first on {best.firsts}."
    ]
    if ranking.datasets < ranking.datasets_needed:
        return [*sentences, "So few datasets cannot show that it is better in general."]
    apart = [
        labels[pair.rival] for pair in ranking.pairs[: len(others)] if pair.p_holm < ALPHA and pair.is_ahead
    ]
    if ranking.friedman_p >= ALPHA or not apart:
        return [*sentences, "The tests cannot tell it from any other model."]
    return [*sentences, f"It is better than {_some(apart, len(others))}."]


def _on_reference(tests: Sequence[PairedTest], labels: dict[str, str]) -> list[str]:
    name, datasets = labels[tests[0].model], max(test.datasets for test in tests)

    def rivals(which: Callable[[PairedTest], object]) -> list[str]:
        return [labels[test.rival] for test in tests if which(test)]

    better = rivals(lambda test: test.p_holm < ALPHA and test.is_ahead)
    worse = rivals(lambda test: test.p_holm < ALPHA and not test.is_ahead)
    unclear = rivals(lambda test: test.p_holm >= ALPHA)
    if better or worse:
        sentences = [f"Over {datasets} datasets, {name} is {_standing(better, worse, len(tests))}."]
        rest = listed(unclear, last="or") if len(unclear) <= 5 else f"the other {len(unclear)}"
        return sentences + [f"The tests cannot tell it from {rest}."] * bool(unclear)
    sentences = [f"Over {datasets} datasets, the tests cannot tell {name} from any other model."]
    if datasets < (needed := datasets_needed(len(tests))):
        sentences = [f"It takes at least {needed} datasets to show whether {name} is better in general."]
    if found := _standing(
        rivals(lambda test: test.better_on), rivals(lambda test: test.worse_on), len(tests)
    ):
        sentences.append(f"On one or more of these {datasets}, it is surely {found}.")
    return sentences


def _standing(better: Sequence[str], worse: Sequence[str], among: int) -> str:
    sides = {"better": better, "worse": worse}
    return ", and ".join(f"{word} than {_some(names, among)}" for word, names in sides.items() if names)


def _some(names: Sequence[str], among: int) -> str:
    if len(names) <= 3:
        return listed(names)
    return f"all {among} other models" if len(names) == among else f"{len(names)} of the {among} other models"


def _answer(test: PairedTest) -> str:
    is_clear = test.p < ALPHA
    if is_clear or max(test.better_on, test.worse_on) > test.datasets / 2:
        is_ahead = test.is_ahead if is_clear else test.better_on > test.worse_on
        answer = "Yes" if is_ahead else "No, the reverse"
    elif test.better_on and test.worse_on:
        answer = "It depends on the dataset"
    elif test.better_on or test.worse_on:
        answer = "Not in general" if test.worse_on else "Sometimes"
    else:
        answer = "No clear difference"
    sure = {"better": test.better_on, "worse": test.worse_on}
    bounds = " and ".join(
        f"{word} on {'all' if count == test.datasets else f'at least {count}'}"
        for word, count in sure.items()
        if count
    )
    side = f"ahead on {test.wins}" if test.wins >= test.losses else f"behind on {test.losses}"
    return (
        f"Did {test.model} beat {test.rival}? {answer}: {side} of {test.datasets} datasets "
        f"({p_clause(test.p)}){f', and surely {bounds}' if bounds else ''}."
    )


def _details(across: Across, labels: dict[str, str]) -> Iterator[str]:
    if (ranking := across.ranking) is None:
        yield UNRANKED
        return
    if across.reference:
        yield _on_leader(ranking, labels)[0]
    elif ranking.datasets < ranking.datasets_needed:
        yield (
            f"Testing all pairs of {len(ranking.models)} models takes at least {ranking.datasets_needed} "
            f"datasets. With one model as the reference, {datasets_needed(len(ranking.models) - 1)} can do."
        )
    if len(ranking.models) > 2:
        found = (
            "finds that the ranks differ" if ranking.friedman_p < ALPHA else "finds no difference in ranks"
        )
        yield f"Friedman's test {found} ({p_clause(ranking.friedman_p)})."
    if failed := [own.scored.label for own in ranking.models if own.failures]:
        yield f"A model ranks last on a dataset on which it failed, as {listed(failed)} did."
    if ranking.left_out:
        yield (
            f"The ranks leave out {counted(len(ranking.left_out), 'model')} that did not run on every "
            f"dataset: {listed([labels[name] for name in ranking.left_out])}."
        )


def _ranks_table(ranking: Ranking, reference: str | None) -> Grid:
    marked = reference or ranking.models[0].scored.name
    columns = (
        Header("Model", names_row=True),
        Header("Mean rank", numeric=True),
        *(Header(title, True, True) for title in ("First places", "Win rate", "Elo", "95% interval")),
        Header("Time", numeric=True),
    )
    rows = tuple(
        (
            model_cell(own.scored, strong=own.scored.name == marked),
            figure_cell(own.mean_rank, 2),
            figure_cell(own.firsts, 0),
            Cell(f"{own.win_rate:.0%}", own.win_rate),
            Cell(f"{own.elo:.0f}", own.elo),
            Cell(f"{own.elo_low:.0f} to {own.elo_high:.0f}", own.elo_low),
            Cell(duration(own.seconds), own.seconds),
        )
        for own in ranking.models
    )
    legend = (
        f"Ranks over {ranking.datasets} datasets, each by its own metric; 1 is best. The win rate is the "
        "share of rivals beaten. A lead of 400 in Elo means odds of 10 to 1 of winning on a dataset. Time "
        "is to fit and predict one split, as a geometric mean."
    )
    return Grid(columns, rows, legend)


def _tests_table(tests: Sequence[PairedTest], labels: dict[str, str], across: Across) -> Grid:
    titles = ("Wins", "Ties", "Losses", "Adjusted p", "Surely better on", "Surely worse on")
    rows = tuple(
        (
            Cell(labels[test.rival]),
            *(figure_cell(count, 0) for count in (test.wins, test.ties, test.losses)),
            p_cell(test.p_holm),
            *(figure_cell(count, 0) for count in (test.better_on, test.worse_on)),
        )
        for test in sorted(tests, key=lambda test: test.wins - test.losses)
    )
    legend = (
        f"The datasets on which {labels[tests[0].model]} is ahead, level and behind. The p is Wilcoxon's"
        + ", on differences as shares of the baseline's loss" * across.is_scaled
        + f", with Holm's adjustment over {'these comparisons' if across.reference else 'all pairs'}. "
        "The last two columns are 95% lower bounds on numbers of datasets, from the rows of each."
    )
    return Grid((Header("Against", names_row=True), *(Header(title, True) for title in titles)), rows, legend)


def _csv_files(across: Across | None) -> dict[str, str]:
    ranking = across.ranking if across else None
    models = ranking.models if ranking else ()
    names = [own.scored.name for own in models]
    wins = ranking.wins.tolist() if ranking else []
    families = {
        "reference": across.reference if across else (),
        "question": across.questions if across else (),
        "all_pairs": ranking.pairs if ranking else (),
    }
    ranks = [(own.scored.name, *(getattr(own, key) for key in RANK_COLUMNS)) for own in models]
    tests = [
        (family, test.model, test.rival, *(getattr(test, key) for key in TEST_COLUMNS))
        for family, own in families.items()
        for test in own
    ]
    return {
        "across.csv": csv_text([("model", *RANK_COLUMNS), *ranks]),
        "wins.csv": csv_text(
            [("model", *names), *((name, *row) for name, row in zip(names, wins, strict=True))]
        ),
        "across_tests.csv": csv_text([("comparison", "model_a", "model_b", *TEST_COLUMNS), *tests]),
    }
