"""From a name, a function or a Keras model to a model that can be scored."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kerasplaus.adapters.function import FunctionClassifier
from kerasplaus.adapters.relabelled import Relabelled
from kerasplaus.backend import require_tensorflow
from kerasplaus.data.task import Task
from kerasplaus.errors import KerasplausError
from kerasplaus.maps.classifier import Classifier
from kerasplaus.serving.folder import read_folder
from kerasplaus.serving.predictor import Predictor

if TYPE_CHECKING:
    from kerasplaus.serving.trained import TrainedModel

HUGGING_FACE = "hf:"


def load(model: str | Path = "plausible") -> "TrainedModel | Any":
    """Load a model folder, a shipped model (`paper` or `plausible`), or a transformer (`hf:NAME` or `hf:FOLDER`)."""
    if _is_transformer(model):
        from kerasplaus.adapters.transformer_files import open_checkpoint

        checkpoint = open_checkpoint(str(model).removeprefix(HUGGING_FACE))
        from kerasplaus.adapters.transformer import TransformerClassifier

        classifier = TransformerClassifier(checkpoint)
        return Predictor(Relabelled(classifier, classifier.task.labels, source=f"the labels of {model}"))
    folder = read_folder(model)
    require_tensorflow()
    from kerasplaus.serving.trained import TrainedModel  # TensorFlow is slow to import

    return TrainedModel(folder)


def wrap(
    model: Callable[..., Any],
    labels: Sequence[str],
    *,
    name: str | None = None,
    encode: Callable[..., Any] | None = None,
) -> Predictor:
    """Make your own model one that `score` can measure.

    Args:
        model: a function from a list of strings, or of (premise, hypothesis) tuples, to (n, labels) probabilities. It
            gets the original strings, with words cut out where a measure deletes them. Or a Keras model that ends in
            a softmax or one sigmoid: its `attention_weight` layer gives a map, and its `Embedding` gradients.
        labels: the names of its outputs, in their order. A sigmoid is the probability of the second.
        name: what the results call it.
        encode: for a Keras model that takes ids: a `TextVectorization`, or a function from a token list to its
            ids, or from several to a row for each. Id 0 is padding.

    >>> model = wrap(lambda texts: [[0.2, 0.8] if "good" in t else [0.7, 0.3] for t in texts], ["bad", "good"])
    >>> model.predict(["A good film."])
    array([[0.2, 0.8]])
    """
    Task.of((), labels, source="labels")
    names = tuple(map(str, labels))
    classifier: Classifier
    if "keras" in sys.modules and isinstance(model, sys.modules["keras"].Model):
        require_tensorflow()
        from kerasplaus.adapters.keras_model import KerasClassifier

        classifier = KerasClassifier(model, names, name or model.name, encode)
    elif not callable(model):
        raise KerasplausError(f"A {type(model).__name__} cannot be called. Pass a function, such as its predict_proba.")
    elif encode is not None:
        raise KerasplausError("`encode` is for a Keras model. A function gets the strings themselves.")
    else:
        classifier = FunctionClassifier(model, names, name or getattr(model, "__name__", "function").strip("<>"))
    return Predictor(Relabelled(classifier, names, source="labels"))


def as_classifier(model: str | Path | Predictor | Classifier, labels: Sequence[str] | None = None) -> Classifier:
    """`labels` renames its outputs."""
    model = load(model) if isinstance(model, str | Path) else model
    if not isinstance(model, Predictor | Classifier):
        raise KerasplausError(
            f"A {type(model).__name__} is not a model of this package. Pass a name, a folder, or what `load` or `wrap` "
            "returns, or pass your own model's weights as `maps`."
        )
    classifier = model.classifier if isinstance(model, Predictor) else model
    return classifier if labels is None else Relabelled(classifier, labels, source="--model-labels")


def prepare(
    model: str | Path | Predictor | Classifier, labels: Sequence[str] | None
) -> tuple[Task, Callable[[], Classifier]]:
    """The model's task, and a function that gives the model.

    A folder's task needs no TensorFlow, so data that does not fit it is refused before that is imported.
    """
    if isinstance(model, str | Path) and not _is_transformer(model) and labels is None:
        return read_folder(model).task, lambda: as_classifier(model)
    classifier = as_classifier(model, labels)
    return classifier.task, lambda: classifier


def _is_transformer(model: str | Path) -> bool:
    return isinstance(model, str) and model.startswith(HUGGING_FACE)
