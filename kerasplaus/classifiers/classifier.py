"""The one class of model: what `load`, `wrap` and `fit` return, and `score` takes."""

import copy
import logging
import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any, Self

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.classifiers.abilities import MAP, NUMBERS, PROBABILITIES, ability, has_written, parts_of
from kerasplaus.classifiers.checks import checked_map, checked_probabilities
from kerasplaus.classifiers.label_order import outputs_for
from kerasplaus.data.examples import ExampleLike, as_examples
from kerasplaus.data.task import SINGLE, Task, noun, require_fields
from kerasplaus.data.texts import Texts
from kerasplaus.errors import KerasplausError, error_at, quoted
from kerasplaus.maps.explaining import explain_texts
from kerasplaus.maps.explanation import Explanation
from kerasplaus.maps.methods import METHODS
from kerasplaus.metrics.scaling import min_max
from kerasplaus.reading.formats.tables import is_table
from kerasplaus.reading.rows import read_rows

log = logging.getLogger(__name__)


class Classifier(ABC):
    """A model that can predict, explain itself and be scored. `load`, `wrap` and `fit` each return one.

    It is safe to use from several threads, which take turns at the model.

    To add a kind of model, write a subclass with `compute_probabilities`. That is enough for accuracy, erasure, LIME,
    SHAP and faithfulness, and each further `compute_` method that you write brings more maps. They all use the order
    of `labels` as you gave it. This class checks what they return.

    Args:
        labels: the names of the model's outputs, in their order.
        name: what the results call it. By default, the subclass's name.
        fields: `("text",)` or `("premise", "hypothesis")`. By default it takes either.

    Attributes:
        labels: the order of the probabilities that it returns. NLI's three always have the order of `LABELS`.
        threshold: a word is marked if its weight, rescaled from 0 to 1 in its sentence, is above this. You may set it.

    Examples:
        >>> class Shouting(Classifier):
        ...     def compute_probabilities(self, texts):
        ...         return [[0.1, 0.9] if "BAD" in text else [0.8, 0.2] for (text,) in texts.strings()]
        >>> model = Shouting(["calm", "angry"])
        >>> [explanation] = model.explain(["This is BAD"])
        >>> explanation.label, explanation.text_weights.round(1)
        ('angry', array([0. , 0. , 0.7]))
    """

    tokens_at_once = 4096  # about how much a study gives it in one call, and so loses if that call fails
    rounding = 1e-3  # how far a probability may move when the input shares its batch with others

    def __init__(self, labels: Iterable[object], *, name: str | None = None, fields: tuple[str, ...] = ()) -> None:
        self.name = name or type(self).__name__
        self._fields = tuple(fields)
        given: Any = list(labels) if isinstance(labels, Iterable) and not isinstance(labels, str) else labels
        self._name_outputs(Task.of(self._fields, given, source=f"the labels of {self.name}"), given)
        self._threshold, self.threshold_is_chosen = 0.5, False
        self._withheld: dict[str, str] = {}
        self._turn = _Turn()

    # What users call.

    def predict(self, pairs: Iterable[ExampleLike]) -> Array:
        """The probability of each label, for each example.

        Args:
            pairs: a list of strings, of (premise, hypothesis) tuples, of `Text`s or of `Pair`s, or else a table.

        Returns:
            (examples, labels), in the order of `labels`.

        Examples:
            >>> import kerasplaus
            >>> kerasplaus.wrap(lambda texts: [[0.3, 0.7]] * len(texts), ["bad", "good"]).predict(["Fine."])
            array([[0.3, 0.7]])
        """
        return self.probabilities(self._read(pairs))

    def explain(
        self,
        pairs: Iterable[ExampleLike],
        *,
        method: str | None = None,
        check: bool = False,
        samples: int | None = None,
        seed: int = 0,
        label: str | None = None,
    ) -> list[Explanation]:
        """Predict each example, give each of its words a weight, and mark the words that weigh most.

        Args:
            pairs: as for `predict`.
            method: one of `self.methods`. By default `attention`, or `erasure` for a model that has none.
            check: also run the model on the marked words alone, and on all but those.
            samples: how many copies of an example LIME and SHAP may run. By default 4 a token, and at least 500.
            seed: for those samples. With the same examples and seed, the maps are those that `score` measures.
            label: the label whose probability is explained. By default, each example's predicted label.

        Returns:
            An `Explanation` for each example. In a notebook the list draws itself.

        Examples:
            >>> import kerasplaus
            >>> model = kerasplaus.wrap(lambda ts: [[0, 1] if "good" in t else [1, 0] for t in ts], ["bad", "good"])
            >>> [explanation] = model.explain(["A good film"], method="shap", check=True)
            >>> explanation.text_spans, explanation.without_spans
            ([[2, 6]], array([1., 0.]))
        """
        return self._explain(self._read(pairs), method=method, check=check, samples=samples, seed=seed, label=label)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.task.labels

    @property
    def methods(self) -> list[str]:
        """The names of the maps that `explain` can make of this model. The first is its default."""
        served = [name for name, method in METHODS.items() if method.needs is None or self.offers(method.needs)]
        default = "attention" if "attention" in served else "erasure"
        return [default, *(name for name in served if name != default)]

    @property
    def threshold(self) -> float:
        return self._threshold

    @threshold.setter
    def threshold(self, value: float) -> None:
        if not isinstance(value, Real) or not math.isfinite(value):
            raise KerasplausError(f"The threshold is {quoted(value)}. Use a number from 0 to 1.")
        self._threshold, self.threshold_is_chosen = float(value), True

    # What a subclass writes. `texts.strings()` gives each example's fields as their user wrote them, less any deleted
    # words. A map is one flat array, with a number for each token of `texts.token_lists()` in turn.

    @abstractmethod
    def compute_probabilities(self, texts: Texts) -> Any:
        """(examples, labels)."""

    @ability(PROBABILITIES, MAP)
    def compute_attention(self, texts: Texts, merge: str) -> tuple[Any, Array]:
        """The probabilities and the attention map, from one pass. A word takes the `max` or `sum` of its pieces."""
        raise NotImplementedError

    @ability(MAP, NUMBERS)
    def compute_gradients(self, texts: Texts, classes: Array, scales: Array, shares: Array) -> tuple[Array, Array]:
        """How much each token moves the probability of its example's class.

        The model is run once for each of `scales`, with every word vector multiplied by it, and the runs are averaged
        with the weights `shares`. One scale of 1 gives gradient × input; many from 0 to 1 give integrated gradients.

        Returns:
            A slope for each token, and the averaged probability for each example.
        """
        raise NotImplementedError

    @ability(MAP)
    def compute_gradient_norms(self, texts: Texts, classes: Array) -> Array:
        """How sensitive the class's probability is to each token: the length of its gradient by the token's vector.

        A word takes the sum of its pieces.
        """
        raise NotImplementedError

    @ability(MAP)
    def compute_attention_gradients(self, texts: Texts, classes: Array) -> Array:
        """Each token's attention, times the slope of the class's probability along that attention.

        A word takes the sum of its pieces.
        """
        raise NotImplementedError

    @ability(MAP)
    def compute_cut_off(self, texts: Texts) -> Array:
        """A flag for each token that the model never reads, because its example is too long."""
        raise NotImplementedError

    # What a subclass may change.

    def cautions(self, texts: Texts) -> list[str]:
        """Whatever makes its answers for these texts mean less."""
        cut = texts.examples.max(self.ask("cut_off", texts)).sum() if self.offers("cut_off") else 0
        if not cut:
            return []
        return [
            f"{cut:,.0f} of {len(texts):,} {noun(texts.fields)}s are longer than {self.name} reads. The words that "
            "were cut off get the weight 0 in its attention and gradients."
        ]

    def keys(self, texts: Texts) -> Array:
        """A number for each example, equal only where the model cannot tell two apart. It may see case and spacing."""
        return np.fromiter(map(hash, texts.strings()), np.int64, len(texts))

    def marked(self, texts: Texts, weights: Array, method: str) -> Array:
        """A flag for each token in the spans of a map. Those of a signed map are made from its positive part."""
        return min_max(np.maximum(weights, 0), texts.sentences) > self.threshold

    def record(self) -> dict[str, Any]:
        """What `scores.json` says of the model, and what a resumed `score` must find unchanged."""
        return {"model": self.name, "model_revision": None, "model_sha256": None}

    # What the rest of the package calls.

    def offers(self, ability: str) -> bool:
        """Whether its class has written `compute_ABILITY`, and this one model does not withhold it."""
        return has_written(type(self), ability) and ability not in self._withheld

    def why_not(self, ability: str) -> str:
        """That it lacks an ability, as a sentence."""
        reason = f": {self._withheld[ability]}" if ability in self._withheld else ""
        return f"The model {self.name} offers no {ability.replace('_', ' ')}{reason}."

    def probabilities(self, texts: Texts) -> Array:
        """What `compute_probabilities` gives, as `ask` would hand it on."""
        if not len(texts):
            return np.empty((0, len(self.labels)))
        with self._turn:
            answer = self.compute_probabilities(texts)
        return self._checked_part(PROBABILITIES, answer, texts)

    def ask(self, ability: str, texts: Texts, *more: Any, classes: Array | None = None) -> Any:
        """Call `compute_ABILITY`, one thread at a time, and check its answer. Labels are in the order of `labels`."""
        if not self.offers(ability):
            raise KerasplausError(self.why_not(ability))
        own_classes = [] if classes is None else [self._columns[classes]]
        with self._turn:
            answer = getattr(self, f"compute_{ability}")(texts, *own_classes, *more)
        kinds = parts_of(type(self), ability)
        if len(kinds) == 1:
            return self._checked_part(kinds[0], answer, texts)
        return tuple(self._checked_part(kind, part, texts) for kind, part in zip(kinds, answer, strict=True))

    def relabelled(self, labels: Iterable[str], *, source: str) -> Self:
        """The same model under other labels, which `outputs_for` pairs with its own."""
        names = list(labels)
        task, outputs = (
            Task.of(self._fields, names, source=source),
            outputs_for(names, self.own_labels, model=self.name),
        )
        twin = copy.copy(self)
        twin._name_outputs(task, [names[place] for place in np.argsort(outputs)])
        return twin

    def _name_outputs(self, task: Task, names: Sequence[object]) -> None:
        self.task = task
        self.own_labels = tuple(map(str, names))  # in the order of the model's outputs
        places = task.numbers(map(task.find, names))
        self._columns = np.argsort(places).astype(np.int32)  # the model's output for each of `labels`

    def _withhold(self, *abilities: str, because: str) -> None:
        """Say that this one model lacks some of the abilities that its class has, and why."""
        self._withheld = self._withheld | dict.fromkeys(abilities, because)

    def _checked(self, answer: Any, texts: Texts, batch: Array) -> Array:
        """An answer for a `batch` of `texts`, as an array of probabilities. Anything else is refused."""
        return checked_probabilities(self.name, self.own_labels, answer, texts, batch)

    def _checked_part(self, kind: str, answer: Any, texts: Texts) -> Array:
        if kind == PROBABILITIES:
            return self._checked(answer, texts, np.arange(len(texts)))[:, self._columns]
        return checked_map(self.name, answer, texts) if kind == MAP else np.asarray(answer)

    def _explain(self, texts: Texts, **options: Any) -> list[Explanation]:
        return explain_texts(self, texts, **options)

    def _read(self, items: Iterable[ExampleLike]) -> Texts:
        fields = self.task.fields
        if is_table(items):
            rows = list(read_rows(items, with_annotations=False))
            for row in rows:
                require_fields(fields, row.example.fields, name="the data")
                if row.problem:
                    raise error_at("the data", row.line, f"{row.problem}. Mend or remove the row.")
            items = [row.example for row in rows]
        texts = Texts.of(as_examples(items, fields), fields or SINGLE)
        if len(texts):
            for caution in self.cautions(texts):
                log.warning("%s", caution)
        return texts


class _Turn:
    """A lock that lets its model be pickled: the copy gets a new one."""

    def __init__(self) -> None:
        self._lock = threading.RLock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Turn, ()
