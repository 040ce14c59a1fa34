import csv
import dataclasses
import io
import json
import subprocess
import sys
from html.parser import HTMLParser
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from ensembench.config.question import FigureName, Question
from ensembench.data.table import Finding
from ensembench.report.exports import export, unguarded
from ensembench.report.figures.draw import CHARTS, draw
from ensembench.report.terminal import summary
from ensembench.scoring.evaluate import evaluate
from ensembench.store import archive
from ensembench.store.outcomes import Outcome

HEADERS = {
    "leaderboard.csv": "dataset,model,metric,mean,low,high,rank,status,standing,chance_best,recommended",
    "scores.csv": "dataset,model,split,metric,value",
    "comparisons.csv": "dataset,metric,model_a,model_b,difference,low,high,p_holm",
    "findings.csv": "dataset,column,kind,message",
    "timings.csv": "dataset,model,split,fit_seconds,predict_seconds",
}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text)


def from_markdown(files):
    return Page(MarkdownIt().enable(["table", "strikethrough"]).render(files["report.md"].decode()))


def rows(files, name):
    return list(csv.DictReader(io.StringIO(files[name].decode())))


@pytest.fixture(scope="module")
def files(make_report, plain, plain_figures):
    return make_report([plain], {plain.name: plain_figures})


def test_all_files_are_written_even_when_every_model_failed(make_results, make_report):
    results = make_results()
    scored = tuple(
        dataclasses.replace(e, outcomes=(Outcome("failed", "Killed."),) * 3) for e in results.models
    )
    evaluation = evaluate(dataclasses.replace(results, models=scored))
    files = make_report([evaluation, dataclasses.replace(evaluation, name="other")])
    assert set(files) >= {"index.html", "report.md", "metrics.json", "across.csv", *HEADERS}
    assert {name: files[name].decode().splitlines()[0] for name in HEADERS} == HEADERS
    assert "Failed: Killed." in files["index.html"].decode()
    assert "No model has a score" in summary([evaluation])


def test_the_tables_agree_with_one_another(files, plain):
    board = {row["model"]: row for row in rows(files, "leaderboard.csv")}
    assert list(board.pop("broken").values()) == [
        "toy",
        "broken",
        "accuracy",
        "",
        "",
        "",
        "",
        "failed",
        "",
        "",
        "false",
    ]
    assert [model for model, row in board.items() if row["recommended"] == "true"] == [plain.winner]
    means = json.loads(files["metrics.json"])["toy"]
    for model, row in board.items():
        scores = [r for r in rows(files, "scores.csv") if (r["model"], r["metric"]) == (model, "accuracy")]
        assert [score["split"] for score in scores] == ["0", "1", "2"]
        assert float(row["mean"]) == pytest.approx(sum(float(score["value"]) for score in scores) / 3)
        assert means[model]["accuracy"] == pytest.approx(float(row["mean"]))
    comparisons = rows(files, "comparisons.csv")
    for row in comparisons:
        gap = float(board[row["model_a"]]["mean"]) - float(board[row["model_b"]]["mean"])
        assert float(row["difference"]) == pytest.approx(gap)
    expected = {frozenset((a, b)) for a in board for b in board if a != b}
    assert sorted(map(sorted, expected)) == sorted(sorted((r["model_a"], r["model_b"])) for r in comparisons)


def test_the_same_results_give_the_same_bytes_in_any_order_of_figures(
    files, make_report, plain, plain_figures
):
    assert make_report([plain], {plain.name: plain_figures[::-1]}) == files


def test_both_pages_put_the_verdict_and_serious_findings_before_the_leaderboard(files, plain):
    for page in (Page(files["index.html"].decode()), from_markdown(files)):
        text = "".join(page.texts)
        assert all(sentence in text for sentence in plain.verdict)
        assert (
            text.index(plain.verdict[0])
            < text.index("u alone predicts")
            < text.index("Chance that it is best")
        )


def test_the_page_needs_no_other_file_and_links_to_its_tables(files):
    page = Page(files["index.html"].decode())
    links = [attributes[key] for _, attributes in page.tags for key in ("src", "href") if key in attributes]
    anchors = {f"#{attributes['id']}" for _, attributes in page.tags if "id" in attributes}
    assert links
    tables = {name for name in files if name.endswith((".csv", ".json"))}
    assert {link for link in links if not link.startswith("data:")} - anchors == tables


def test_the_markdown_shows_exactly_the_figures_that_are_written(awkward_report):
    shown = {attributes["src"] for tag, attributes in from_markdown(awkward_report).tags if tag == "img"}
    assert shown == {path for path in awkward_report if path.startswith("figures/")}
    assert "figures/ranks.svg" in shown


def test_names_stay_text_on_both_pages(awkward_report, awkward_names):
    for page in (Page(awkward_report["index.html"].decode()), from_markdown(awkward_report)):
        assert set(awkward_names[:-1]) <= set(page.texts)
        assert not {"b", "em"} & {tag for tag, _ in page.tags}
        assert "name: '```'\nseed: 0" in [text.strip() for text in page.texts]


@settings(derandomize=True, max_examples=25, deadline=None, database=None)
@given(st.lists(st.text("ab1_*`[]()<>&;#!|~\\$-+=.", min_size=1, max_size=6), min_size=1, max_size=3))
def test_any_punctuation_survives_markdown(make_report, plain, words):
    text = " ".join([*words, words[0]])
    evaluation = dataclasses.replace(plain, name=text, description=text, verdict=(text, text), brief=1)
    # The title, the heading, the description, the gist, a list item and a cell.
    assert from_markdown(make_report([evaluation])).texts.count(text) == 6


def test_a_spreadsheet_finds_no_formula_and_other_cells_are_untouched(awkward_report, awkward_names):
    models = {row["model"] for row in rows(awkward_report, "leaderboard.csv")}
    assert {"'=1+1", *awkward_names} - models == {"=1+1"}
    assert {row["dataset"] for row in rows(awkward_report, "timings.csv")} == {"<b>x", "'=1+1"}
    assert min(float(row["difference"]) for row in rows(awkward_report, "comparisons.csv")) < 0
    assert "=1+1" in json.loads(awkward_report["metrics.json"])


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.text("'=+-@1a \t\",\n", max_size=4))
def test_a_guarded_name_can_be_read_back(plain, name):
    files = {path: text.encode() for path, text in export([dataclasses.replace(plain, name=name)]).items()}
    assert unguarded(rows(files, "leaderboard.csv")[0]["dataset"]) == name


def test_one_dataset_is_rendered_without_the_heavy_libraries(plain, tmp_path):
    archive.save(tmp_path / "evaluation", plain)
    program = """
import pathlib, sys
from ensembench.report import across, pages, terminal
from ensembench.scoring import evaluate
from ensembench.store import archive
stored = archive.load(pathlib.Path("evaluation"), pages.Evaluation)
pages.render(pages.Provenance("toy", "", 0, "", {}, {}), [stored], {}, across.across_report([stored]))
print(sorted({"matplotlib", "sklearn", "pandas", "scipy.stats"} & set(sys.modules)))
"""
    run = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert run.stdout == "[]\n"


def test_the_terminal_lists_the_models_in_order_with_failures_and_the_verdict(plain):
    lines = summary([plain]).splitlines()
    assert [line.split()[1] for line in lines[2:7]] == [scored.name for scored in plain.ranked]
    assert "  - broken: Failed: No u." in lines
    assert plain.verdict[0] in " ".join(line.strip() for line in lines)
    assert max(map(len, lines)) <= 100


def test_the_terminal_passes_on_no_control_characters(make_results, awkward_names):
    assert "\x07" not in summary([evaluate(make_results(models=awkward_names))])


def test_a_term_is_explained_once_and_straight_after_its_first_use(files):
    text = "".join(from_markdown(files).texts)
    assert text.count("baseline: a constant guess") == 1
    assert text.index("baseline: a constant guess") < text.index("Where the model fails")
    assert "greedy" not in text


def test_a_setting_in_a_message_is_shown_as_code(make_report, plain):
    finding = Finding("u", "leak", "Name u in `drop`, <b>or</b> `time: false`.", serious=True)
    files = make_report([dataclasses.replace(plain, findings=(finding,))])
    for page in (Page(files["index.html"].decode()), from_markdown(files)):
        at = page.texts.index("drop")
        assert page.texts[at : at + 3] == ["drop", ", <b>or</b> ", "time: false"]


def test_an_unusable_table_is_a_failed_row_with_its_reason(make_report, plain):
    files = make_report([plain], unusable={"torn": "it has 3 rows."})
    assert [(row["dataset"], row["status"]) for row in rows(files, "leaderboard.csv")][-1] == (
        "torn",
        "failed",
    )
    assert rows(files, "findings.csv")[-1]["message"] == "it has 3 rows."
    assert "torn could not be used: it has 3 rows." in files["index.html"].decode()


def test_a_question_is_answered_from_the_scores_and_gets_only_its_figures(make_report, plain):
    pairs = [("boost", "baseline"), ("baseline", "tree"), ("bost", "tree")]
    question = Question(text="Does it learn?", compare=pairs, figures=["surfaces", "scores"])
    figures = draw(plain, question=question)
    assert [figure.file_name for figure in figures] == ["surfaces.svg", "scores.svg"]
    text = "".join(from_markdown(make_report([plain], {"toy": figures}, questions={"toy": question})).texts)
    assert f"boost is better than baseline: accuracy {plain.model('boost').mean:.3f} against" in text
    assert "baseline is worse than tree" in text
    assert "No model named bost has a score. Did you mean 'boost'?" in text


def test_a_question_can_name_every_figure():
    assert set(get_args(FigureName)) == set(CHARTS)
