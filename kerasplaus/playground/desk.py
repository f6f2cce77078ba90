"""Working on each visitor's latest question in the background, so that it can say how far it is, and be ended."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from dataclasses import dataclass, field

from kerasplaus.maps.methods import METHODS
from kerasplaus.playground.question import Question
from kerasplaus.progress import watcher

VISITORS_AT_ONCE = 4
MOMENT = 0.3  # seconds for which a call waits for the answer
PATIENCE = 30.0  # seconds without a call, after which a visitor is taken to have left


class _Ended(BaseException):
    """No `Exception`, which would be taken for a fault of the model."""


@dataclass
class _Work:
    question: Question
    progress: str = "Waiting for other questions…"
    wanted_until: float = 0.0
    html: Future[str] = field(init=False)

    def run(self, answer: Callable[[Question], str]) -> str:
        self._say(f"Working out {METHODS[self.question.method].title}…")
        watcher.set(self._watch)
        return answer(self.question)

    def _watch(self, step: str, done: int, total: int) -> None:
        self._say(f"Working out {METHODS[step].title if step in METHODS else step}: {done:,} of {total:,} passes…")

    def _say(self, progress: str) -> None:
        if time.monotonic() > self.wanted_until:
            raise _Ended
        self.progress = progress


class Desk:
    def __init__(self, answer: Callable[[Question], str]) -> None:
        self._answer, self._threads, self._lock = answer, ThreadPoolExecutor(VISITORS_AT_ONCE), threading.Lock()
        self._by_visitor: dict[str, _Work] = {}

    def ask(self, visitor: str, question: Question) -> dict[str, str]:
        """The `html` of the answer if it comes within a moment, and else the `progress`. Ask again for more."""
        with self._lock:
            now = time.monotonic()
            self._by_visitor = {name: each for name, each in self._by_visitor.items() if each.wanted_until > now}
            work = self._by_visitor.get(visitor)
            if work is None or work.question != question:
                if work:
                    work.wanted_until = 0.0
                work = self._by_visitor[visitor] = _Work(question, wanted_until=now + PATIENCE)
                work.html = self._threads.submit(copy_context().run, work.run, self._answer)
            work.wanted_until = now + PATIENCE
        if not wait([work.html], MOMENT).done:
            return {"progress": work.progress}
        with self._lock:
            self._by_visitor.pop(visitor, None)  # a text is kept no longer than it is needed
        return {"html": work.html.result()}
