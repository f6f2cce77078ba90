"""What is measured on dev after each epoch. Each function takes a network, and gives the function that measures it."""

from collections.abc import Callable

import keras
import numpy as np
from sklearn.metrics import f1_score

from kerasplaus.arrays import Array, Numbers, number_or_none
from kerasplaus.classifiers.ours.one_pass import Network
from kerasplaus.metrics import pooled
from kerasplaus.metrics.calibration import best_temperature
from kerasplaus.metrics.kept import kept_tokens
from kerasplaus.metrics.scaling import min_max
from kerasplaus.models.network_inputs import Lexicon
from kerasplaus.models.selector import Selector
from kerasplaus.models.stored.folder import usual_threshold
from kerasplaus.settings import Settings
from kerasplaus.training.example_arrays import Examples

Judge = Callable[[], Numbers]  # it raises FloatingPointError if the network's answers are not finite


def judge_of_classifier(model: keras.Model, vocabulary: Lexicon, dev: Examples) -> Judge:
    """Its labels, and its attention against annotator 1 on the labels for which every field is marked."""
    network = Network(model, vocabulary, dev.task)

    def judge() -> Numbers:
        probabilities, attention = network.compute_attention(dev.texts)
        _require_finite(probabilities)
        predicted = probabilities.argmax(axis=1)
        of_gold = probabilities[np.arange(len(predicted)), dev.labels].astype(float)
        found: Numbers = {
            "dev_loss": float(-np.log(of_gold.clip(1e-12)).mean()),
            "dev_accuracy": float((predicted == dev.labels).mean()),
            "dev_macro_f1": float(f1_score(dev.labels, predicted, average="macro")),
            **_agreement(dev, attention, dev.texts.examples.spread(dev.is_explained) & dev.is_annotated),
            "temperature": best_temperature(dev.labels, probabilities),
        }
        if unused := np.setdiff1d(np.arange(len(dev.task.labels)), predicted).tolist():
            found["never_predicted"] = [dev.task.labels[number] for number in unused]
        return found

    return judge


def judge_of_selector(model: keras.Model, vocabulary: Lexicon, dev: Examples, settings: Settings) -> Judge:
    """Its attention against annotator 1, on every sentence in which they marked a word, whatever its label."""
    selector, sentences = Selector(model, vocabulary), dev.texts.sentences
    scored = sentences.spread(sentences.max(dev.first_annotator))
    share = settings.kept_share
    if share is None and scored.any():  # the threshold with the best F1 can be one that keeps nearly every word
        share = float(dev.first_annotator[scored].mean())

    def judge() -> Numbers:
        attention = selector.attention(dev.texts)
        _require_finite(attention)
        found = _agreement(dev, attention, scored)
        if share is not None:
            found["threshold"] = _threshold_to_keep(share, min_max(attention, sentences))
        threshold = usual_threshold(settings) if found["threshold"] is None else found["threshold"]
        kept, truth = kept_tokens(attention, sentences, threshold), dev.first_annotator[scored]
        found["dev_token_f1"] = number_or_none(pooled.f1((kept[scored] & truth).sum(), kept[scored].sum(), truth.sum()))
        return found | {"dev_kept_share": float(kept.mean())}

    return judge


def _agreement(dev: Examples, attention: Array, scored: Array) -> Numbers:
    """The map's average precision on the `scored` tokens, and the threshold at which its token F1 is best."""
    levels = pooled.Levels.of(dev.first_annotator[scored], min_max(attention, dev.texts.sentences)[scored])
    threshold, token_f1 = pooled.best_threshold(levels)
    return {
        "dev_average_precision": number_or_none(pooled.average_precision(levels.highlighted, levels.plain)),
        "dev_token_f1": number_or_none(token_f1),
        "threshold": number_or_none(threshold),
    }


def _threshold_to_keep(share: float, rescaled: Array) -> float:
    """A sentence's top word is always kept, so the threshold stays just below that word's weight of 1."""
    return min(float(np.quantile(rescaled, 1 - share, method="higher")), 0.999999)


def _require_finite(values: Array) -> None:
    if not np.isfinite(values).all():
        raise FloatingPointError("nan")
