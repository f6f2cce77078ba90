import numpy as np
import pytest

from kerasplaus.drawing.heat_maps import SHADES, draw_maps, draw_similarity
from kerasplaus.drawing.saving import save_figure
from kerasplaus.errors import KerasplausError

pytestmark = pytest.mark.filterwarnings("error")

MAPS = {"attention": ([0.2, 0.8], [1.0])}


def test_each_word_has_a_box_in_the_shade_of_its_weight():
    boxes = draw_maps(["a", "dog"], ["animal"], MAPS).axes[0].patches
    np.testing.assert_allclose([box.get_facecolor() for box in boxes], SHADES([0.25, 1.0, 1.0]), atol=0.005)


def test_the_longest_sentence_wraps_inside_the_figure_and_says_that_it_is_cut():
    figure = draw_maps(["word"] * 2048, ["w" * 500], {"attention": (np.ones(2048), [1.0])})
    axes = figure.axes[0]
    assert figure.get_figwidth() < 11
    assert max(box.get_x() + box.get_width() for box in axes.patches) < axes.get_xlim()[1]
    assert any("first 200 of 2,048" in text.get_text() for text in axes.texts)


def test_mathematics_escapes_and_missing_glyphs_draw_as_text_without_a_warning(tmp_path):
    words = ["$x^$", r"\$\alpha$", "\x1b[2J", "中文", "\U00013000"]
    maps = draw_maps(words, words, {"$x^$": (np.ones(5), np.ones(5))}, title=" ".join(words))
    for figure in (maps, draw_similarity(words, words, np.eye(5))):
        save_figure(figure, tmp_path / "figure.svg")
        drawn = (tmp_path / "figure.svg").read_text(encoding="utf-8")
        assert "$x^$" in drawn.replace("\\$", "$") and "\x1b" not in drawn


def test_the_matrix_has_the_premise_along_the_top():
    axes = draw_similarity(["dogs", "run"], ["animals"], [[0.7], [0.1]]).axes[0]
    assert [label.get_text() for label in axes.get_xticklabels()] == ["dogs", "run"]
    np.testing.assert_array_equal(axes.images[0].get_array(), [[0.7, 0.1]])


def test_shapes_that_do_not_fit_are_clear_errors():
    with pytest.raises(KerasplausError, match="one row for each of the 2 premise tokens"):
        draw_similarity(["dogs", "run"], ["animals"], [[0.7, 0.1]])
    with pytest.raises(KerasplausError, match="one weight a token"):
        draw_maps(["dog"], ["animal"], MAPS)
    with pytest.raises(KerasplausError, match="no map"):
        draw_maps(["dog"], ["animal"], {})


@pytest.mark.parametrize(("name", "start"), [("a.png", b"\x89PNG"), ("new/a.PDF", b"%PDF"), ("a.jpg", b"\xff\xd8")])
def test_the_suffix_chooses_the_format(tmp_path, name, start):
    save_figure(draw_maps(["a", "dog"], ["animal"], MAPS), tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


@pytest.mark.parametrize("name", ["figure.docx", "figure"])
def test_an_unknown_suffix_writes_nothing(tmp_path, name):
    with pytest.raises(KerasplausError, match=r"\.png, \.pdf"):
        save_figure(draw_maps(["a", "dog"], ["animal"], MAPS), tmp_path / name)
    assert not list(tmp_path.iterdir())
