"""Each model's answer to a question, as HTML."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from kerasplaus.arrays import Array
from kerasplaus.classifiers.classifier import Classifier
from kerasplaus.drawing.templates import templates_in
from kerasplaus.drawing.words import DARK_FROM, background, number_format
from kerasplaus.errors import KerasplausError
from kerasplaus.maps.explanation import Explanation, Reading, shades_of
from kerasplaus.maps.methods import METHODS
from kerasplaus.playground.question import Question
from kerasplaus.settings import Settings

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
    heading: str
    about: str
    labels: tuple[str, ...]
    probabilities: Array | None = None
    explanation: Explanation | None = None
    looks: dict[int, Look] = field(default_factory=dict)  # by the word's number; a struck word has none
    before: Array | None = None  # the probabilities with no word struck out, or else before an edit
    notes: list[str] = field(default_factory=list)


def answers_html(models: Sequence[Classifier], question: Question) -> str:
    """A column for each model, or one message if no model could be asked."""
    try:
        words = question.words()
    except KerasplausError as error:
        return _TEMPLATE.render(problem=str(error))
    return _TEMPLATE.render(
        problem=None,
        answers=[_answer(*each, question, words) for each in zip(models, _headings(models), strict=True)],
        words=words,
        struck=question.struck,
        method=METHODS[question.method],
        background=background,
        dark_from=DARK_FROM,
    )


def _headings(models: Sequence[Classifier]) -> list[str]:
    """Models of one name are told apart by their paths, or else by their places."""
    names = [model.name for model in models]
    paths = [str(getattr(model, "path", None) or model.name) for model in models]
    chosen = [name if names.count(name) == 1 else path for name, path in zip(names, paths, strict=True)]
    return [name if chosen.count(name) == 1 else f"{name} ({place})" for place, name in enumerate(chosen, 1)]


def _about(model: Classifier) -> str:
    settings = getattr(model, "settings", None)
    if not isinstance(settings, Settings):
        return "" if "attention" in model.methods else "It has no attention, so other methods must make its map."
    if settings.spans_only:
        return "It reads only the words that its attention marks."
    if settings.highlight_weight or settings.heuristic_weight:
        return "Its attention was taught which words to pick, and need not be its reason."
    return "Its attention learnt from the labels alone."


def _answer(model: Classifier, heading: str, question: Question, words: dict[str, list[tuple[int, str]]]) -> Answer:
    answer = Answer(heading, _about(model), model.labels)
    try:
        with _warnings_into(answer.notes):
            if question.method not in model.methods:  # its label stands all the same, and `explain` says why no map
                [answer.probabilities] = model.predict([question.example()])
            [explanation] = model.explain([question.example()], method=question.method, check=True)
        for (name, reading), row in zip(explanation.readings.items(), shades_of(explanation), strict=True):
            numbers = [number for number, _ in words[name] if number not in question.struck]
            answer.looks |= zip(numbers, _looks(reading, row, signed=explanation.is_signed), strict=True)
        answer.explanation, answer.probabilities = explanation, explanation.probabilities
        if before := replace(question, struck=frozenset()) if question.struck else question.earlier:
            with suppress(KerasplausError):  # it had no answer either
                [answer.before] = model.predict([before.example()])
    except KerasplausError as error:
        answer.notes.append(str(error))
    except Exception as error:  # a user's own model may raise anything, and the other columns still have their answers
        log.exception(f"The model {model.name} failed: {error!r}")
        answer.notes.append(f"The model failed on this input: {error!r}")
        answer.notes += getattr(error, "__notes__", [])
    return answer


def _looks(reading: Reading, row: Array, *, signed: bool) -> Iterator[Look]:
    form = number_format(reading.weights, signed=signed)
    for weight, shade, (place, _) in zip(reading.weights, row, reading.offsets, strict=True):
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
