"""The ways in which corpora spell the three labels."""

import logging
import re
from collections.abc import Sequence

from kerasplaus.data.task import LABELS
from kerasplaus.errors import KerasplausError, choices, error_at, listed, quoted

logger = logging.getLogger(__name__)

_SPELLINGS = {spelling: label for label in LABELS for spelling in (label, label[0])}
# SNLI writes "-" where its annotators disagree, Hugging Face -1, and MultiNLI's test files "hidden".
_NO_LABEL = {"", "-", "–", "—", "-1", "hidden"}
_WHOLE_NUMBER = re.compile(r"(-?\d)[.,]0+")


class LabelReader:
    """Reads the labels of one file. `order` names the numbers 0, 1 and 2.

    >>> read = LabelReader("pairs.csv", ["contradiction", "entailment", "neutral"])
    >>> read(" Neutral", line=2), read("e", line=3), read("0", line=4), read("-", line=5)
    ('neutral', 'entailment', 'contradiction', None)
    """

    def __init__(self, name: str, order: Sequence[str] | None = None) -> None:
        labels = [_SPELLINGS.get(label.strip().lower(), "") for label in (LABELS if order is None else order)]
        if sorted(labels) != sorted(LABELS):
            raise KerasplausError(f"--label-order: got {listed(order or [])}. Name each of {', '.join(LABELS)} once.")
        self._name = name
        self._numbers = {str(number): label for number, label in enumerate(labels)}
        self._order_is_assumed = order is None

    def __call__(self, cell: str, line: int) -> str | None:
        text = cell.strip().lower()
        if text in _SPELLINGS:
            return _SPELLINGS[text]
        if number := _WHOLE_NUMBER.fullmatch(text):  # pandas writes 1.0 in a column that has gaps
            text = number[1]
        if text in _NO_LABEL:
            return None
        if text not in self._numbers:
            numbers = ", or 0, 1 and 2" if text.isdigit() else ""
            raise error_at(self._name, line, f"unknown label {quoted(cell)}. Use {choices(LABELS)}{numbers}.")
        if self._order_is_assumed:
            self._order_is_assumed = False
            logger.warning(
                "%s: the labels are numbers, read as %s. Pass --label-order if this corpus differs.",
                self._name,
                ", ".join(map(" ".join, self._numbers.items())),
            )
        return self._numbers[text]
