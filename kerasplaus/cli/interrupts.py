"""Making sure that Ctrl-C stops a command.

Python raises KeyboardInterrupt in whatever code is running. Now and then that is a part of TensorFlow which swallows
it, or turns it into another error. So a command also remembers that the key was pressed.
"""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_presses: list[int] = []


@contextmanager
def remembering_ctrl_c() -> Iterator[None]:
    """After Ctrl-C, any error leaves the block as a KeyboardInterrupt, and `stop_if_interrupted` raises one."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield  # the signal is ignored, or is for the program that called us
        return
    signal.signal(signal.SIGINT, _remember)
    try:
        yield
    except Exception:
        stop_if_interrupted()
        raise
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        _presses.clear()


def stop_if_interrupted() -> None:
    """Long work calls this between its steps."""
    if _presses:
        raise KeyboardInterrupt


def _remember(number: int, frame: FrameType | None) -> None:
    _presses.append(number)
    raise KeyboardInterrupt
