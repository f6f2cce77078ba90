"""What turns an example into the arrays that a Keras model takes, and which words its ids came from."""

import inspect
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from kerasplaus.arrays import Array
from kerasplaus.classifiers.keras.failures import cause_of
from kerasplaus.classifiers.keras.piece_owners import UNREAD, Chunk, Link, Token, link
from kerasplaus.data.tokens import tokenize
from kerasplaus.errors import KerasplausError

Example = tuple[str, ...]  # a string for each field

SAMPLE = ("good a dog runs in the park", "it was very bad")
ENCODED_AT_ONCE = 4096  # examples


class Encoder(ABC):
    """An example becomes one array, or several parts such as ids and their mask.

    Attributes:
        field_count: how many strings it reads at once.
        names: the keys of the parts, if they come in a dictionary.
        sample: the parts of `SAMPLE`.
    """

    field_count = 1
    names: list[str]
    sample: list[Array]

    @abstractmethod
    def encode(self, examples: Sequence[Example]) -> list[list[Array]]:
        """Each example's parts, as they would be if it came alone."""

    @abstractmethod
    def chunks(self, texts: list[str], field: int, part: int) -> list[list[Chunk]]:
        """Each text of one field, as stretches with the ids that they have alone."""

    def links(self, examples: Sequence[Example], part: int) -> Iterator[list[Link]]:
        """For each example, which tokens each id of this part came from. Tokens are counted through all fields."""
        special = self.special_ids(part)
        columns = [self.chunks(list(texts), field, part) for field, texts in enumerate(zip(*examples, strict=True))]
        for parts, *fields in zip(self.encode(examples), *columns, strict=True):
            row = parts[part].tolist()
            runs: list[list[int]] = [[]]
            for place, each in enumerate(row):
                if each not in special:
                    runs[-1].append(place)
                elif runs[-1]:
                    runs.append([])
            runs = list(filter(None, runs))
            if len(runs) != len(fields):  # no separator tells the two sentences apart
                runs, fields = [[place for run in runs for place in run]], [[c for each in fields for c in each]]
            links, first = [], 0
            for run, chunks in zip(runs, fields, strict=True):
                found = link([row[place] for place in run], chunks)
                links += [(UNREAD if at == UNREAD else run[at], first + token) for at, token in found]
                first += sum(len(chunk.tokens) for chunk in chunks)
            yield links

    def is_traceable(self, part: int) -> bool:
        """Whether each id of a plain text comes from one word."""
        [links], special = self.links([SAMPLE[: self.field_count]], part), self.special_ids(part)
        places = [place for place, each in enumerate(self.sample[part].tolist()) if each not in special]
        return places == [place for place, _ in links if place != UNREAD]

    def special_ids(self, part: int) -> set[int]:
        """Padding, and such ids as a start token: they come with any word, and no more often when it is repeated."""
        found = []
        for word in ("good", "the"):
            examples = [(text,) * self.field_count for text in (word, f"{word} {word}")]
            once, twice = (Counter(parts[part].tolist()) for parts in self.encode(examples))
            found.append({each for each, count in once.items() if 0 < twice[each] <= count})
        return {0} | (found[0] & found[1])


class FunctionEncoder(Encoder):
    """The user's function of a list of tokens, or of a list of such lists. With two parameters it reads a pair.

    It gets one example at a time, so that it pads none to the length of another.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self.field_count = function, 2 if _required_parameters(function) == 2 else 1
        sample = [text.split() for text in SAMPLE[: self.field_count]]
        self._takes_batches = _answers_a_batch(function, sample)
        result = self._call(sample)
        self.names = list(result) if isinstance(result, Mapping) else []
        self._is_list = isinstance(result, list | tuple) and 0 < len(result) < len(sample[0]) and np.ndim(result[0]) > 0
        self._has_batch_axis = [part.ndim > 1 and len(part) == 1 for part in self._arrays(result)]
        self.sample = self._encode(sample)

    def encode(self, examples: Sequence[Example]) -> list[list[Array]]:
        encoded = {example: self._encode([tokenize(text) for text in example]) for example in set(examples)}
        return [encoded[example] for example in examples]

    def chunks(self, texts: list[str], field: int, part: int) -> list[list[Chunk]]:
        token_lists, special, alone = [tokenize(text) for text in texts], self.special_ids(part), {}
        for word in set().union(*token_lists):
            row = self._encode([[word] if each == field else [] for each in range(self.field_count)])[part]
            ids = [each for each in row.tolist() if each not in special]
            alone[word] = Chunk([Token(word, ids)], ids, [[0]] * len(ids))
        return [[alone[word] for word in tokens] for tokens in token_lists]

    def _encode(self, fields: list[list[str]]) -> list[Array]:
        parts = zip(self._arrays(self._call(fields)), self._has_batch_axis, strict=True)
        return [part[0] if has_batch_axis else part for part, has_batch_axis in parts]

    def _call(self, fields: list[list[str]]) -> Any:
        try:
            return self._function(*([list(tokens)] if self._takes_batches else list(tokens) for tokens in fields))
        except Exception as error:
            raise KerasplausError(
                f"`encode` failed ({cause_of(error)}). It must turn lists of tokens into ids, unknown tokens too."
            ) from error

    def _arrays(self, result: Any) -> list[Array]:
        parts = [result[name] for name in self.names] or (result if self._is_list else [result])
        try:
            arrays = [np.asarray(part.to_tensor() if isinstance(part, tf.RaggedTensor) else part) for part in parts]
        except ValueError:  # rows of several lengths
            arrays = []
        if not any(each.ndim for each in arrays) or any(each.dtype.kind not in "biuf" for each in arrays):
            raise KerasplausError(
                "`encode` must give one row of ids for each list of tokens, or the model's own inputs in a list or a "
                "dictionary."
            )
        return arrays


def _answers_a_batch(function: Callable[..., Any], sample: list[list[str]]) -> bool:
    """Whether it makes five rows of five token lists. No model has five inputs that are made from a text."""
    try:
        result = function(*([list(tokens) for _ in range(5)] for tokens in sample))
        first = next(iter(result.values())) if isinstance(result, Mapping) else result
        rows = list(first) if len(list(first)) == 5 else list(first[0])  # it may be a list of parts
        return len(rows) == 5 and np.ndim(rows[0]) > 0
    except Exception:  # whatever a function of one list does when it is given several
        return False


def _required_parameters(function: Callable[..., Any]) -> int:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # a built-in may have no signature
        return 1
    return sum(each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters)
