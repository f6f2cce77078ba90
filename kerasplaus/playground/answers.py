"""Each model's answer to a question, as HTML."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from kerasplaus.arrays import Array
from kerasplaus.classifiers.classifier import Classifier
from kerasplaus.drawing.templates import templates_in
from kerasplaus.drawing.words import DARK_FROM, background, number_format, shades
from kerasplaus.errors import KerasplausError
from kerasplaus.maps.explanation import Explanation, Reading
from kerasplaus.maps.methods import METHODS
from kerasplaus.playground.question import Question

log = logging.getLogger(__name__)

_TEMPLATE = templates_in("kerasplaus.playground").get_template("answers.html")


@dataclass(frozen=True)
class Look:
    """How a word is drawn."""

    value: str
    shade: float
    is_marked: bool


@dataclass
class Answer:
    model: Classifier
    explanation: Explanation | None = None
    looks: dict[int, Look] = field(default_factory=dict)  # by the word's number; a struck word has none
    before: Array | None = None  # the probabilities with no word struck out
    notes: list[str] = field(default_factory=list)


def answers_html(models: Sequence[Classifier], question: Question) -> str:
    """A column for each model, or one message if no model could be asked."""
    try:
        words = question.words()
    except KerasplausError as error:
        return _TEMPLATE.render(problem=str(error))
    return _TEMPLATE.render(
        problem=None,
        answers=[_answer(model, question, words) for model in models],
        words=words,
        struck=question.struck,
        method=METHODS[question.method],
        background=background,
        dark_from=DARK_FROM,
    )


def _answer(model: Classifier, question: Question, words: dict[str, list[tuple[int, str]]]) -> Answer:
    answer = Answer(model)
    try:
        with _warnings_into(answer.notes):
            [explanation] = model.explain([question.example()], method=question.method, check=True)
        if question.struck:
            [answer.before] = model.predict([replace(question, struck=frozenset()).example()])
        for name, reading in explanation.readings.items():
            numbers = [number for number, _ in words[name] if number not in question.struck]
            answer.looks |= zip(numbers, _looks(reading, signed=explanation.is_signed), strict=True)
        answer.explanation = explanation
    except KerasplausError as error:
        answer.notes.append(str(error))
    except Exception as error:  # a user's own model may raise anything, and the other columns still have their answers
        log.exception(f"The model {model.name} failed: {error!r}")
        answer.notes.append(f"The model failed on this input: {error!r}")
        answer.notes += getattr(error, "__notes__", [])
    return answer


def _looks(reading: Reading, *, signed: bool) -> Iterator[Look]:
    form = number_format(reading.weights, signed=signed)
    each_shade = shades(reading.tokens, reading.weights)
    for weight, shade, (place, _) in zip(reading.weights, each_shade, reading.offsets, strict=True):
        yield Look(format(weight, form), shade, any(start <= place < end for start, end in reading.spans))


@contextmanager
def _warnings_into(notes: list[str]) -> Iterator[None]:
    """Collect what the package warns of on this thread. Other threads are answering other visitors."""
    thread = threading.get_ident()

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.thread == thread:
                notes.append(record.getMessage())

    logger, collector = logging.getLogger("kerasplaus"), Collector(logging.WARNING)
    logger.addHandler(collector)
    try:
        yield
    finally:
        logger.removeHandler(collector)
