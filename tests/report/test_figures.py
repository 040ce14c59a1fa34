import dataclasses
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ensembench.report.figure import Figure, safe_name
from ensembench.report.figures.draw import draw
from ensembench.report.figures.lettering import fitted
from ensembench.report.figures.scores import pareto_front
from ensembench.scoring.evaluate import evaluate
from ensembench.store import archive
from ensembench.store.outcomes import Outcome

pytestmark = pytest.mark.filterwarnings("error")
quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).findall(".//{*}text")]


def test_every_result_of_a_classification_has_its_figure(plain_figures):
    assert {figure.file_name.removesuffix(".svg") for figure in plain_figures} == {
        *(
            "scores",
            "train-test",
            "fit-time",
            "predict-time",
            "growth",
            "stopping",
            "surfaces",
            "rounds-boost",
        ),
        *(
            "confusion",
            "threshold",
            "precision-recall",
            "roc",
            "calibration",
            "error-correlation",
            "weights",
            "left-out",
        ),
        *("bias-variance", "learning", "importance-boost", "sweep.boost", "sweep-parts.boost"),
    }


@pytest.mark.parametrize("columns", [("u",), ("u", "v")])
def test_boosting_a_regression_shows_residual_fits_beside_the_running_sum(make_results, columns):
    figures = {f.file_name: f for f in draw(evaluate(make_results(classes=(), columns=columns)))}
    assert "residuals" in figures["rounds-boost.svg"].caption
    assert {"round 2", "after round 2"} <= set(texts(figures["rounds-boost.svg"].svg))
    assert "predicted u target" in texts(figures["predicted.svg"].svg)


def test_parts_add_up_to_the_same_bytes_whatever_the_users_matplotlib_settings(plain, plain_figures):
    with matplotlib.rc_context({"lines.linewidth": 9, "font.size": 30, "text.usetex": True}):
        parts = [*draw(plain, 0, 2), *draw(plain, 1, 2)]
    assert tuple(sorted(parts, key=lambda figure: figure.position)) == plain_figures


def test_figures_survive_storage(plain_figures, tmp_path):
    archive.save(tmp_path / "figures", plain_figures)
    assert archive.load(tmp_path / "figures", tuple[Figure, ...]) == plain_figures


def test_the_confusion_matrix_shows_every_row_once(plain_figures):
    svg = next(figure.svg for figure in plain_figures if figure.file_name == "confusion.svg")
    assert sum(int(text) for text in texts(svg) if text.isdigit()) == 150


def test_names_stay_text_in_figures(awkward_report, awkward_names):
    drawn = {path: texts(svg) for path, svg in awkward_report.items() if path.endswith(".svg")}
    (scores,) = (labels for path, labels in drawn.items() if path.endswith("/scores.svg"))
    assert {*awkward_names[:-1], "1. 模型  ../"} <= set(scores)


def test_a_long_swept_name_is_shortened_to_its_values():
    assert fitted("xgboost[gamma=30, reg_lambda=10]", room=120) == "xgboost[30, 10]"


def test_nothing_is_drawn_when_every_model_failed(make_results):
    results = make_results()
    scored = tuple(dataclasses.replace(e, outcomes=(Outcome("failed"),) * 3) for e in results.models)
    assert draw(evaluate(dataclasses.replace(results, models=scored, analyses={}))) == ()


@quick
@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=1, max_size=12, unique=True))
def test_the_pareto_front_holds_exactly_the_undominated_points(points):
    undominated = {p for p in points if not any(q != p and q[0] <= p[0] and q[1] >= p[1] for q in points)}
    assert {points[index] for index in pareto_front(*np.array(points).T)} == undominated


@quick
@given(st.text(max_size=300))
def test_any_name_gives_a_short_path_of_its_own(name):
    variants = {name, name.upper(), name.lower(), name + "/", name + ".", safe_name(name)}
    paths = {safe_name(variant) for variant in variants}
    assert len({path.lower() for path in paths}) == len(variants)
    assert all(
        len(path) <= 60 and path[0] not in ".-" and path.isascii() and "/" not in path for path in paths
    )


def test_a_figure_of_very_many_models_shows_the_best_and_says_so(make_results):
    evaluation = evaluate(make_results(models=("boost", *(f"tree{number}" for number in range(60)))))
    scores = next(figure for figure in draw(evaluation) if figure.file_name == "scores.svg")
    names = [scored.name for scored in evaluation.ranked]
    assert [text for text in texts(scores.svg) if text in names[:-1]] == names[:50]
    assert f"best 50 of {len(names)} models" in scores.caption
