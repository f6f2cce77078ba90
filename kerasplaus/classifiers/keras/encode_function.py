"""A user's `encode` function as an encoder, in any of the ways that people write one."""

import inspect
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.classifiers.keras.encoder import PADDING, UNKNOWN, Encoder, Example
from kerasplaus.classifiers.keras.failures import cause_of
from kerasplaus.classifiers.keras.piece_owners import Origins, Token, owners_by_tokens
from kerasplaus.data.tokens import EMPTY, is_punctuation, tokenize
from kerasplaus.errors import KerasplausError

TokenLists = Sequence[list[str]]  # one example's, a list for each field

NOT_WORDS = re.compile("mask|segment|type_id|token_type|position", re.IGNORECASE)  # in the name of an input
_SAMPLE = ["good", "a", "dog", "runs", "in", "the", "park"]
_TRIED_AT_ONCE = 5  # no model has this many inputs made from a text, so five arrays are five examples


class FunctionEncoder(Encoder):
    """It takes a list of tokens, or a list of such lists. With two parameters it takes both sentences of a pair.

    It gives ids, or the model's own inputs in a list or a dictionary. It may drop words, split them, add special ids,
    and pad or cut at either end.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.field_count = function, 2 if _required_parameters(function) == 2 else 1
        self._takes_batches = self._answers_a_batch()
        self._pads_to_longest = False

        sample = self._in_every_field(_SAMPLE)
        result = self._call([sample] * _TRIED_AT_ONCE)
        self._has_parts = self._is_several(result)
        if self._has_parts:
            self.part_count = len(result)
            self.part_names = list(result) if isinstance(result, Mapping) else None
        [self._sample] = self._encode_tokens([sample])
        self.id_parts = self._find_id_parts()
        self._pads_to_longest = self._takes_batches and self._depends_on_its_batch()
        self._special = {part: self._special_ids(part) for part in self.id_parts}

    def encode(self, examples: Sequence[Example]) -> list[list[Array]]:
        return self._encode_tokens([[tokenize(text) for text in example] for example in examples])

    def encode_blank(self, example: Example) -> list[Array]:
        fields = [[EMPTY] if all(map(is_punctuation, tokens)) else tokens for tokens in map(tokenize, example)]
        [parts] = self._encode_tokens([fields])
        for part in self.id_parts:
            if not parts[part].any():  # it drops unknown words
                parts[part] = np.pad([UNKNOWN], (0, max(len(parts[part]) - 1, 0)))
                for other, values in enumerate(self._sample):
                    is_mask = other not in self.id_parts and np.array_equal(values, self._sample[part] != PADDING)
                    if is_mask and not parts[other].any():
                        parts[other] = parts[part] != PADDING
        return parts

    def origins(self, examples: Sequence[Example], part: int) -> list[Origins]:
        token_lists = [[tokenize(text) for text in example] for example in examples]
        alone = [self._alone({t for each in token_lists for t in each[f]}, f, part) for f in range(self.field_count)]
        found = []
        for fields, parts in zip(token_lists, self.encode(examples), strict=True):
            tokens = [
                [Token(word, ids[word], number) for number, word in enumerate(words)]
                for words, ids in zip(fields, alone, strict=True)
            ]
            found.append(self._origins(parts[part], tokens, self._special[part]))
        return found

    def _origins(self, row: Array, fields: list[list[Token]], special: set[int]) -> Origins:
        places = np.flatnonzero(~np.isin(row, list(special)))
        runs = np.split(places, np.flatnonzero(np.diff(places) > 1) + 1)
        if len(runs) != len(fields):  # no separator tells the two sentences apart
            runs, fields = [places], [[token for tokens in fields for token in tokens]]

        origins = Origins()
        for run, tokens, first in zip(runs, fields, accumulate(map(len, fields), initial=0), strict=False):
            owners = owners_by_tokens(row[run].tolist(), tokens)
            origins.pairs += [(place, first + n) for place, each in zip(run, owners, strict=True) for n in each]
            origins.is_untraced |= not all(owners)
            expected = [number for number, token in enumerate(tokens) for _ in token.pieces]
            if len(run) < len(expected):  # either cut, or with words merged, which leaves both ends in
                origins.is_cut |= not {expected[0], expected[-1]} <= set().union(*owners)
        return origins

    def _alone(self, words: set[str], field: int, part: int) -> dict[str, list[int]]:
        """Each word's ids when it is all that this field, and the example, holds."""
        examples = [[[word] if f == field else [] for f in range(self.field_count)] for word in words]
        rows = (parts[part].tolist() for parts in self._encode_tokens(examples))
        return {word: [i for i in row if i not in self._special[part]] for word, row in zip(words, rows, strict=True)}

    # Calling it.

    def _encode_tokens(self, examples: Sequence[TokenLists]) -> list[list[Array]]:
        """Examples of equal length go together, so that a function which makes one array of them can."""
        is_trimmed = self._pads_to_longest and not self._has_parts and bool(self.id_parts)
        one_by_one = not self._takes_batches or (self._pads_to_longest and not is_trimmed)
        groups = defaultdict(list)
        for number, fields in enumerate(examples):
            groups[number if one_by_one else tuple(map(len, fields))].append(number)
        encoded: list[list[Array]] = [[] for _ in examples]
        for numbers in groups.values():
            for number, parts in zip(numbers, self._encode_together([examples[n] for n in numbers]), strict=True):
                encoded[number] = [np.trim_zeros(parts[0])] if is_trimmed else parts
        return encoded

    def _encode_together(self, examples: Sequence[TokenLists]) -> list[list[Array]]:
        result = self._call(examples)
        try:
            if isinstance(result, Mapping):
                result = list(result.values())
            parts = [_rows(part) if self._takes_batches else [np.asarray(part)] for part in self._listed(result)]
            fits = all(len(rows) == len(examples) and rows[0].dtype.kind in "biuf" for rows in parts)
        except (TypeError, ValueError):
            fits = False
        if not fits or not any(rows[0].ndim for rows in parts):
            raise KerasplausError(
                "`encode` must give one row of ids for each list of tokens, or the model's own inputs in a list or a "
                "dictionary."
            )
        return [list(each) for each in zip(*parts, strict=True)]

    def _listed(self, result: Any) -> list[Any]:
        return list(result) if self._has_parts else [result]

    def _call(self, examples: Sequence[TokenLists]) -> Any:
        """A function that takes no batches gets the first example. Each gets copies, since it may change them."""
        columns = [[list(tokens) for tokens in column] for column in zip(*examples, strict=True)]
        try:
            return self.function(*(columns if self._takes_batches else (column[0] for column in columns)))
        except Exception as error:
            raise KerasplausError(
                f"`encode` failed ({cause_of(error)}). It must turn lists of tokens into ids, unknown tokens too."
            ) from error

    # Finding out, from a sample, how it is written.

    def _in_every_field(self, tokens: list[str]) -> TokenLists:
        return [tokens] * self.field_count

    def _answers_a_batch(self) -> bool:
        columns = [[list(_SAMPLE) for _ in range(_TRIED_AT_ONCE)] for _ in range(self.field_count)]
        try:
            result = self.function(*columns)
            first = next(iter(result.values())) if isinstance(result, Mapping) else result
            if len(first) != _TRIED_AT_ONCE:  # it may be a list of parts
                first = first[0]
            return len(rows := _rows(first)) == _TRIED_AT_ONCE and rows[0].ndim > 0
        except Exception:  # whatever a function for one list does when it is given several
            return False

    def _is_several(self, result: Any) -> bool:
        if not isinstance(result, list | tuple):
            return isinstance(result, Mapping)
        if self._takes_batches:
            return len(result) != _TRIED_AT_ONCE
        return 0 < len(result) < len(_SAMPLE) and np.ndim(result[0]) > 0

    def _find_id_parts(self) -> list[int]:
        """Beside ids, a mask or segment ids are those that never pass 1, and positions are those that count up."""
        rows = {
            part: values
            for part, values in enumerate(self._sample)
            if values.ndim == 1 and values.dtype != bool and np.array_equal(values, values.round())
        }
        if not self._has_parts:
            return list(rows)
        names = self.part_names or [""] * self.part_count
        parts = [
            part
            for part, values in rows.items()
            if not NOT_WORDS.search(names[part]) and not np.array_equal(values, np.arange(max(len(values), 1)))
        ]
        return [part for part in parts if rows[part].max(initial=0) > UNKNOWN] or parts[:1]

    def _depends_on_its_batch(self) -> bool:
        short, long = self._in_every_field(_SAMPLE[:1]), self._in_every_field(_SAMPLE)
        try:
            together = self._encode_together([short, long])[0]
        except KerasplausError:  # it takes equal lengths only, and so pads nothing
            return False
        return [part.shape for part in together] != [part.shape for part in self._encode_together([short])[0]]

    def _special_ids(self, part: int) -> set[int]:
        """Padding, and such ids as a start token: they come with any word, and no more often when it is repeated."""
        found = []
        for word in ("good", "the"):
            examples = [self._in_every_field([word]), self._in_every_field([word, word])]
            once, twice = (Counter(parts[part].tolist()) for parts in self._encode_tokens(examples))
            found.append({each for each, count in once.items() if 0 < twice[each] <= count})
        return {PADDING} | (found[0] & found[1])


def _rows(batch: Any) -> list[Array]:
    """From a list, an array, a tensor or a ragged tensor."""
    if hasattr(batch, "to_list"):
        batch = batch.to_list()
    elif hasattr(batch, "shape"):
        batch = np.asarray(batch)
    return [np.asarray(row) for row in batch]


def _required_parameters(function: Callable[..., Any]) -> int:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # a built-in may have no signature
        return 1
    return sum(each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters)
