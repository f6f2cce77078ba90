import numpy as np
import pytest
from toys import digit_pairs, map_of, probe_of

import kerasplaus
from kerasplaus.data.task import SINGLE
from kerasplaus.data.texts import Texts
from kerasplaus.maps.lime import fit_lime, sample_masks

TEXT = "the plot is dull but the acting is good"


def sentiment(texts):
    logits = np.array([2.0 * ("good" in text) - ("dull" in text) * (1 + ("plot" in text)) + 0.5 for text in texts])
    return np.stack([1 / (1 + np.exp(logits)), 1 / (1 + np.exp(-logits))], axis=1)


@pytest.fixture(scope="module")
def theirs():
    """The `lime` package's weights by position, and the copies that it ran."""
    lime_text, seen = pytest.importorskip("lime.lime_text"), []
    explainer = lime_text.LimeTextExplainer(bow=False, feature_selection="none", random_state=0, mask_string="_")
    found = explainer.explain_instance(TEXT, lambda texts: seen.extend(texts) or sentiment(texts), num_samples=3000)
    return np.array([weight for _, weight in sorted(found.as_map()[1])]), seen


def test_on_the_same_copies_the_weights_are_the_lime_packages(theirs):
    weights, seen = theirs
    kept = np.array([[word != "_" for word in text.split()] for text in seen])
    np.testing.assert_allclose(fit_lime(kept, sentiment(seen)[:, 1]), weights, atol=1e-9)


def test_on_its_own_copies_it_agrees_with_the_lime_package(theirs):
    probe = probe_of(Texts.from_strings([TEXT], SINGLE), kerasplaus.wrap(sentiment, ["bad", "good"]))
    probe.samples = 3000
    np.testing.assert_allclose(map_of("lime", probe), theirs[0], atol=0.015)


def test_a_copy_loses_any_number_of_words_equally_often_and_the_first_loses_none():
    kept = sample_masks(4, 4001, np.random.default_rng(0))
    assert kept[0].all()
    np.testing.assert_allclose(np.bincount(kept[1:].sum(axis=1)), [1000] * 4, rtol=0.1)
    np.testing.assert_allclose(kept[1:].mean(axis=0), 3 / 8, atol=0.03)


def test_the_seed_fixes_the_map_of_both_fields():
    texts = digit_pairs([5, 4, 1, 1])
    first, again, other = (probe_of(texts) for _ in range(3))
    other.seed = 1
    first, again, other = (map_of("lime", probe).tolist() for probe in (first, again, other))
    assert first == again != other
    assert len(first) == 11


@pytest.mark.parametrize(("copies", "tokens"), [(5, 12), (400, 6)])
def test_the_fit_solves_the_weighted_ridge_equations(copies, tokens):
    random = np.random.default_rng(0)
    kept, values = sample_masks(tokens, copies, random), random.random(copies)
    closeness = np.sqrt(np.exp(-((100 * (1 - np.sqrt(kept.mean(axis=1))) / 25) ** 2)))
    x, y = (each - np.average(each, axis=0, weights=closeness) for each in (kept, values))
    expected = np.linalg.solve(x.T * closeness @ x + np.eye(tokens), x.T * closeness @ y)
    np.testing.assert_allclose(fit_lime(kept, values), expected, atol=1e-10)
