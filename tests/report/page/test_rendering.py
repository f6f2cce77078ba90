"""The page as a reader meets it, in headless Chromium."""

import shutil

import numpy as np
import pytest

from kerasplaus import Pair, Text, tokenize
from kerasplaus.errors import printable
from kerasplaus.maps.heuristic import cosine_matrix
from kerasplaus.report.page.packing import pack_pairs
from kerasplaus.report.page.rendering import render_page
from kerasplaus.report.verdict import verdict
from kerasplaus.report.writing import write_report

playwright = pytest.importorskip("playwright.sync_api", reason="the browser tests need the playwright package")


@pytest.fixture(scope="module")
def browser():
    found = filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"]))
    executable = next(found, None)
    if executable is None:
        pytest.skip("needs Chromium or Chrome on the PATH")
    with playwright.sync_playwright() as driver:
        arguments = ["--disable-background-networking", "--disable-component-update"]
        browser = driver.chromium.launch(executable_path=executable, args=arguments)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Open a report. The test fails if the page logs an error, opens a dialog or asks for anything outside itself."""
    context, faults = browser.new_context(offline=True), []

    def open_page(path, width=1200, address=""):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: sent.url.startswith((path.as_uri(), "data:")) or faults.append(sent.url))
        page.goto(path.as_uri() + address)
        page.wait_for_selector("article")
        return page

    yield open_page
    context.close()
    assert not faults


def count(page):
    return int(page.inner_text("#count").split()[0])


def open_first_pair(page):
    page.locator("article summary").first.click()
    page.wait_for_selector("article details .row")


def test_the_page_opens_with_the_verdict_and_its_figures_load(visit, full_study, full_report):
    page = visit(full_report)
    assert page.inner_text("h1") == verdict(full_study.scores).headline
    widths = page.evaluate("[...document.images].map((image) => image.naturalWidth)")
    assert len(widths) >= 9 and min(widths) > 0


def test_search_filters_and_more(visit, full_study, full_report):
    page, gold = visit(full_report), full_study.prediction.gold
    assert count(page) == len(gold)
    page.click("#more")
    assert page.locator("article").count() == 40
    page.select_option("#label", "neutral")
    assert count(page) == (gold == 1).sum()
    page.select_option("#outcome", "wrong")
    assert count(page) == ((gold == 1) & (full_study.prediction.predicted != 1)).sum()
    page.select_option("#label", "")
    page.select_option("#outcome", "")
    page.fill("#search", "SOCCER park")
    texts = [f"{pair.premise} {pair.hypothesis}".lower() for pair in full_study.prediction.corpus.examples]
    assert count(page) == sum({"soccer", "park"} <= set(tokenize(text)) for text in texts) > 0
    page.fill("#search", "(no such [words")
    assert count(page) == 0 and page.is_hidden("#more")


@pytest.mark.parametrize(("order", "sign"), [("worst", 1), ("best", -1)])
def test_pairs_sort_by_agreement(visit, full_study, full_report, order, sign):
    page = visit(full_report)
    page.select_option("#order", label=f"{order} first")
    shown = [float(text.split()[-1]) for text in page.locator(".agreement").all_inner_texts()]
    np.testing.assert_allclose(shown, sign * np.sort(sign * full_study.agreement)[:20], atol=0.006)


def test_a_pair_shows_the_studys_own_maps_and_matrix(visit, full_study, full_report):
    page, last = visit(full_report), np.flatnonzero(full_study.selection.scored)[-1:]
    page.fill("#search", full_study.prediction.corpus.examples[last[0]].id)
    open_first_pair(page)
    one = full_study.prediction.texts.take(last)
    maps = np.stack([full_study.selection.truth, *full_study.shown.values()])[
        :, full_study.prediction.texts.examples.tokens_of(last)
    ]
    expected = np.concatenate([side.ravel() for side in np.split(maps, one.sentences.starts[1:], axis=1)])
    np.testing.assert_allclose(np.float64(page.locator(".word small").all_inner_texts()), expected, atol=0.0051)
    matrix = cosine_matrix(*one.sentences.split(one.codes), full_study.selection.similarity.unit)
    np.testing.assert_allclose(np.float64(page.locator(".matrix td").all_inner_texts()), matrix.T.ravel(), atol=0.0051)


def test_an_unscored_pair_shows_the_maps_that_it_has(visit, full_report):
    page = visit(full_report)
    page.select_option("#label", "contradiction")
    open_first_pair(page)
    names = set(page.locator("article details .name").all_inner_texts())
    assert {"highlights (truth)", "heuristic"} <= names and "erasure" not in names
    page.select_option("#scope", "scored")
    assert count(page) == 0


def test_markup_stays_text(visit, awkward_report, awkward_name):
    page = visit(awkward_report)
    open_first_pair(page)
    assert page.locator("article .id").first.inner_text() == printable(awkward_name)
    assert printable(awkward_name) in page.inner_text("#table-plausibility")
    assert "</script><img src=x" in page.inner_text(".notes")
    assert page.locator("img:not(figure img), table b, header b").count() == 0


def test_nothing_runs_off_the_side_of_a_phone(visit, full_report, awkward_report):
    for report in (full_report, awkward_report):
        page = visit(report, width=360)
        open_first_pair(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_long_pair_is_shown_whole_and_omissions_are_stated(visit, study_of, tmp_path, monkeypatch):
    study = study_of([("dog runs the park " * 512, "an animal is here " * 2), ("A dog runs.", "It moves.")])
    budget = len(pack_pairs(study)[0]) - 1
    monkeypatch.setattr("kerasplaus.report.page.rendering.pack_pairs", lambda study: pack_pairs(study, budget=budget))
    (tmp_path / "report.html").write_text(render_page(study, {}, {}), encoding="utf-8")
    page = visit(tmp_path / "report.html")
    assert "holds 1 of the 2 pairs" in page.inner_text("#pairs > p")
    assert page.locator(".word").count() == 2048 + 8
    assert page.is_disabled("#label") and page.is_disabled("#outcome")
    open_first_pair(page)
    assert "too long" in page.inner_text("article details > p")


@pytest.fixture(scope="module")
def small_report(study_of, tmp_path_factory):
    """No model, and a map that is the opposite of the highlights."""
    sentences = ["The cat isn’t here.", "A catcher isn't near the cat's bowl.", "Cattle graze near the barn."]
    sentences += [f"Dog number {n} runs" for n in range(10)]
    pairs, records = [], []
    for n, (premise, hypothesis) in enumerate(zip(sentences, ["It is" + " so" * 70, *["It is"] * 12], strict=True)):
        flags = [tuple(i == 1 for i in range(len(tokenize(text)))) for text in (premise, hypothesis)]
        pairs.append(Pair(premise, hypothesis, "entailment", f"4.jpg#{n} &x", flags[:1], flags[1:]))
        records.append(
            {f"{field}_tokens": tokenize(text) for field, text in zip(Pair.fields, pairs[-1].texts, strict=True)}
        )
        records[-1] |= {
            f"{field}_weights": [-float(x) for x in each] for field, each in zip(Pair.fields, flags, strict=True)
        }
    return write_report(study_of(pairs, maps={"mine": records}), tmp_path_factory.mktemp("small"))


@pytest.mark.parametrize(
    ("query", "found", "marked"),
    [
        ("cat", 2, ["cat", "cat"]),
        ("ISN'T", 2, ["is", "n’t", "is", "n't"]),
        ('"near the barn"', 1, ["near", "the", "barn"]),
        ('"the near"', 0, []),
        ("4.jpg#1 &x", 1, []),
    ],
)
def test_search_finds_whole_words_phrases_and_ids_and_marks_them(visit, small_report, query, found, marked):
    page = visit(small_report)
    page.fill("#search", query)
    assert (count(page), page.locator("mark").all_inner_texts()) == (found, marked)


def test_the_address_keeps_the_filters_and_every_example_has_a_link(visit, small_report):
    page = visit(small_report)
    page.fill("#search", "cat")
    page.select_option("#order", label="worst first")
    again = visit(small_report, address="#" + page.url.partition("#")[2])
    assert (count(again), again.input_value("#order")) == (2, "1")
    linked = visit(small_report, address=again.locator("a.id").last.get_attribute("href"))
    assert linked.locator("a.id").all_inner_texts() == again.locator("a.id").all_inner_texts()[1:]


def test_a_negative_verdict_with_no_model_leaves_advice_on_spacy_to_its_section(visit, small_report):
    page = visit(small_report)
    assert page.inner_text("h1") == "The map mine matches the highlights worse than chance."
    assert "95% interval" in page.inner_text("#verdict") and "spaCy" not in page.inner_text("#verdict")
    assert "all but stop words" in page.inner_text("#table-plausibility")
    red, _, blue = page.evaluate("document.querySelectorAll('.word')[1].style.background.match(/\\d+/g).map(Number)")
    assert red > blue  # a negative weight


def test_a_sentence_is_copied_and_found_as_it_was_written(visit, small_report):
    page = visit(small_report)
    page.locator(".words").first.select_text()
    assert page.evaluate("getSelection().toString()").strip() == "The cat isn’t here."
    assert page.evaluate("window.find('graze near the barn')")


def test_a_tall_matrix_keeps_its_column_words_and_there_is_a_dark_theme(visit, small_report):
    page = visit(small_report)
    open_first_pair(page)
    page.evaluate("document.querySelector('.tall').scrollTop = 500")
    assert page.locator(".matrix th").nth(1).bounding_box()["y"] == pytest.approx(
        page.locator(".tall").bounding_box()["y"], abs=2
    )
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(21, 26, 33)"


def test_show_more_moves_the_keyboard_to_the_first_new_example(visit, full_report):
    page = visit(full_report)
    page.press("#more", "Enter")
    assert page.evaluate("[...document.querySelectorAll('a.id')].indexOf(document.activeElement)") == 20


def test_every_table_and_figure_can_be_downloaded(visit, full_report):
    page = visit(full_report)
    files = {path.name: path for path in full_report.parent.glob("*/*")}
    assert sorted(page.evaluate("[...document.querySelectorAll('a[download]')].map((a) => a.download)")) == sorted(
        files
    )
    for name in ("faithfulness.csv", "plausibility.tex", "roc.png", "roc.pdf"):
        with page.expect_download() as download:
            page.click(f'a[download="{name}"]')
        assert download.value.path().read_bytes() == files[name].read_bytes()


def test_printing_to_a4_loses_nothing(visit, full_report):
    page = visit(full_report, width=700)  # A4 within its margins
    open_first_pair(page)
    page.emulate_media(media="print")
    edges = page.evaluate(
        "[...document.querySelectorAll('table')].map((t) => [t.checkVisibility(), t.getBoundingClientRect().right])"
    )
    assert len(edges) > 15 and all(visible and right <= 700 for visible, right in edges)
    assert page.locator("article details .row").first.is_visible()


def test_a_long_review_reads_as_a_paragraph(visit, study_of, tmp_path):
    text = "The soup wasn't good, sadly. " * 60
    review = Text(text.strip(), "bad", None, (tuple(token == "good" for token in tokenize(text)),))
    (tmp_path / "report.html").write_text(render_page(study_of([review]), {}, {}), encoding="utf-8")
    words = visit(tmp_path / "report.html").locator(".words")
    assert words.inner_text() == review.text and words.bounding_box()["height"] < 700
