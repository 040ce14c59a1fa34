import dataclasses
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from ensembench.report.figures.draw import draw
from ensembench.scoring.evaluate import evaluate

pytestmark = pytest.mark.services
QUIET = (
    "--disable-background-networking --disable-component-update --disable-sync --disable-quic --no-first-run"
)
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


@pytest.fixture(scope="module")
def browser():
    executable = shutil.which("chromium")
    assert executable, "These tests need Chromium on the PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=QUIET.split())


@pytest.fixture
def visit(browser, tmp_path):
    """Opens `index.html` with nothing beside it, and fails on any error or further request."""
    context, problems, file = browser.new_context(offline=True), [], tmp_path / "index.html"

    def open_page(files, width=1280):
        file.write_bytes(files["index.html"])
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("pageerror", problems.append)
        page.on("request", lambda request: request.url == file.as_uri() or problems.append(request.url))
        page.goto(file.as_uri())
        return page

    yield open_page
    context.close()
    assert not problems


@pytest.fixture(scope="module")
def crowded(make_results, make_report):
    """Forty models with long names, on thirty datasets."""
    models = tuple(f"gradient_boosted_trees_with_a_long_name_{number}" for number in range(40))
    first = evaluate(make_results("dataset_0", models))
    others = [dataclasses.replace(first, name=f"a_dataset_with_a_long_name_{n}") for n in range(1, 30)]
    return make_report([first, *others], {first.name: draw(first)})


def names(table):
    return [text.split()[0] for text in table.locator("td.name").all_inner_texts()]


def test_every_figure_loads_and_names_stay_text(visit, awkward_report):
    page = visit(awkward_report)
    loaded = page.evaluate("[...document.images].filter(image => image.naturalWidth > 0).length")
    assert loaded == sum(path.endswith(".svg") for path in awkward_report) > 20
    assert page.locator("h1").inner_text() == "<b>x"


def test_a_click_on_a_heading_sorts_the_best_first_with_blanks_last(visit, make_report, plain):
    table = visit(make_report([plain])).locator(".grid:has(.choice) table")
    by_time = [scored.name for scored in sorted(plain.ranked, key=lambda scored: scored.fit_seconds)]
    by_score = [scored.name for scored in sorted(plain.ranked, key=lambda scored: -scored.mean)]
    for heading, expected in (("Accuracy", by_score), ("Fit", by_time), ("Fit", by_time[::-1])):
        table.get_by_role("button", name=re.compile(f"^{heading}")).click()
        assert names(table) == [*expected, "broken"]


def test_choosing_a_metric_shows_it_and_ranks_by_it(visit, make_report, plain):
    board = visit(make_report([plain])).locator(".grid:has(.choice)")
    board.locator("select").select_option("Log loss")
    by_loss = sorted(plain.ranked, key=lambda scored: scored.means["log_loss"])
    assert names(board) == [*(scored.name for scored in by_loss), "broken"]
    assert board.locator("th:visible").all_inner_texts() == ["Model", "Log loss", "Fit", "Predict"]


def test_any_two_models_can_be_compared(visit, make_report, plain):
    pairs = visit(make_report([plain])).locator(".pairs")
    for select, model in zip(pairs.locator("select").all(), ("baseline", "forest"), strict=True):
        select.select_option(model)
    lead = plain.model("forest").mean - plain.model("baseline").mean
    said = pairs.locator("output").inner_text()
    assert said.startswith(f"forest leads baseline by {lead:.3f} in accuracy (95% interval 0.")
    assert "is real" in said


def test_on_a_phone_the_name_stays_in_view_and_more_columns_are_announced(visit, make_report, plain):
    board = visit(make_report([plain]), width=360).locator(".grid:has(.choice)")
    expect(board.locator(".more")).to_be_visible()
    assert board.locator(".scroller").evaluate("box => { box.scrollLeft = 999; return box.scrollLeft }") > 50
    assert 0 <= board.locator("td.name").first.bounding_box()["x"] < 30


@pytest.mark.parametrize("width", [360, 1280])
def test_a_crowded_report_fits_the_screen_and_its_navigation_reaches_the_end(visit, crowded, width):
    page = visit(crowded, width)
    page.evaluate("for (const aside of document.querySelectorAll('details')) aside.open = true")
    assert page.evaluate(OVERFLOW) == 0
    page.locator("nav a.dataset").last.click()
    assert 0 <= page.locator("section.dataset h2").last.bounding_box()["y"] < 150


def test_paper_gets_everything_within_its_width(visit, crowded):
    page = visit(crowded, width=688)  # A4, less the margins.
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.evaluate(OVERFLOW) == 0
    assert page.locator("details:not([open])").count() == 0
    assert not page.locator("nav").is_visible()
