"""The unit of data: a premise, a hypothesis, and what people said about them."""

from collections.abc import Iterable
from dataclasses import dataclass

from kerasplaus.data.task import LABELS
from kerasplaus.data.tokens import tokenize
from kerasplaus.errors import KerasplausError, choices

Flags = tuple[bool, ...]


@dataclass(frozen=True, slots=True)
class Pair:
    """Two sentences, with a label and highlights where they are known.

    `premise_highlights[k][i]` says whether annotator k + 1 highlighted token i of the premise. Both sides have the
    same number of annotators, which is zero for a pair that nobody annotated.

    >>> Pair("A dog runs.", "It moves.", "entailment").hypothesis_tokens
    ['it', 'moves', '.']
    """

    premise: str
    hypothesis: str
    label: str | None = None
    id: str | int | None = None
    premise_highlights: tuple[Flags, ...] = ()
    hypothesis_highlights: tuple[Flags, ...] = ()

    def __post_init__(self) -> None:
        if self.label is not None and self.label not in LABELS:
            raise KerasplausError(f"Unknown label {self.label!r}. Use {choices(LABELS)}.")
        if len(self.premise_highlights) != len(self.hypothesis_highlights):
            raise KerasplausError("The premise and the hypothesis need highlights from the same annotators.")

    @property
    def texts(self) -> tuple[str, ...]:
        return self.premise, self.hypothesis

    @property
    def highlights(self) -> tuple[tuple[Flags, ...], ...]:
        return self.premise_highlights, self.hypothesis_highlights

    @property
    def premise_tokens(self) -> list[str]:
        return tokenize(self.premise)

    @property
    def hypothesis_tokens(self) -> list[str]:
        return tokenize(self.hypothesis)


PairLike = Pair | tuple[str, str]


def as_pairs(items: Iterable[PairLike]) -> list[Pair]:
    """Accept plain `(premise, hypothesis)` tuples wherever pairs are wanted."""
    pairs = []
    for number, item in enumerate(items, 1):
        if isinstance(item, Pair):
            pairs.append(item)
        elif isinstance(item, tuple | list) and len(item) == 2 and all(isinstance(text, str) for text in item):
            pairs.append(Pair(*item))
        else:
            raise KerasplausError(f"Item {number} is not a pair. Pass a list such as [(premise, hypothesis)].")
    return pairs
