"""Making sure that Ctrl-C stops a command.

Python raises KeyboardInterrupt in whatever code is running. Now and then that is a part of TensorFlow which swallows
it, or turns it into another error. So once the key was pressed, a command is interrupted again until it has stopped.
"""

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

PATIENCE = 0.1  # seconds


@contextmanager
def insisting_on_ctrl_c() -> Iterator[None]:
    """After Ctrl-C, the block is left by a KeyboardInterrupt."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield  # the signal is ignored, or is for the program that called us
        return
    was_pressed = is_reminder = False
    ended = threading.Event()

    def interrupt(number: int, frame: FrameType | None) -> None:
        nonlocal was_pressed, is_reminder
        can_wait = is_reminder and (sys.exception() is not None or ended.is_set())  # it is tidying up already
        was_pressed, is_reminder = True, False
        if not can_wait:
            raise KeyboardInterrupt

    def remind() -> None:
        nonlocal is_reminder
        while not ended.wait(PATIENCE):
            if was_pressed:
                is_reminder = True
                _thread.interrupt_main()

    reminder = threading.Thread(target=remind, daemon=True)
    signal.signal(signal.SIGINT, interrupt)
    reminder.start()
    try:
        yield
    except Exception as error:
        if was_pressed:
            raise KeyboardInterrupt from error
        raise
    finally:
        ended.set()
        reminder.join()
        signal.signal(signal.SIGINT, signal.default_int_handler)
