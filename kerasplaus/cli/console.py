"""How every command meets the terminal: results on stdout, progress on stderr, and one line for a fault."""

import codecs
import io
import json
import logging
import os
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from kerasplaus.cli.interrupts import insisting_on_ctrl_c
from kerasplaus.cli.threads import share_cores
from kerasplaus.errors import KerasplausError, printable

_OUT_OF_MEMORY = ("ResourceExhaustedError", "OutOfMemoryError")
_PLAIN_SIGNS = {"─": "-", "–": "-", "−": "-", "…": "...", "±": "+-", "×": "x", "ε": "epsilon", "τ": "tau"}


class Command(click.Command):
    """A command with `--verbose`, whose faults become a message and an exit code."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params.append(click.Option(["--verbose"], is_flag=True, help="Show TensorFlow's log, and tracebacks."))

    def invoke(self, ctx: click.Context) -> Any:
        verbose = ctx.params.pop("verbose")
        share_cores()
        _fit_any_terminal()
        try:
            with insisting_on_ctrl_c(), _our_keras(), _logging(verbose):
                return super().invoke(ctx)
        except KeyboardInterrupt:
            hint = " Continue with --resume." if "resume" in ctx.params and ctx.params["out"] else ""
            click.echo(f"\nInterrupted.{hint}", err=True)
            ctx.exit(130)
        except BrokenPipeError:
            raise  # click ends quietly
        except Exception as error:
            # By name, since neither TensorFlow nor PyTorch may have been imported.
            exhausted = isinstance(error, MemoryError) or type(error).__name__ in _OUT_OF_MEMORY
            if verbose or not (exhausted or isinstance(error, KerasplausError | OSError)):
                raise
            advice = "Out of memory. Use less data or shorter texts, or hide the GPU with CUDA_VISIBLE_DEVICES=-1."
            raise click.ClickException(advice if exhausted else printable(str(error))) from error


def show(value: Any, as_text: Callable[[Any], str], *, as_json: bool) -> None:
    click.echo(json.dumps(value, indent=2, allow_nan=False) if as_json else as_text(value))


def wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def _fit_any_terminal() -> None:
    """Where the output is not UTF-8, as on Windows when it is redirected, what cannot be encoded is spelt out."""

    def spell_out(error: Any) -> tuple[str, int]:
        return "".join(
            _PLAIN_SIGNS.get(sign) or ascii(sign)[1:-1] for sign in error.object[error.start : error.end]
        ), error.end

    codecs.register_error("kerasplaus-output", spell_out)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="kerasplaus-output")


@contextmanager
def _our_keras() -> Iterator[None]:
    """The user's backend and `keras.json` are for their own models. A GPU's memory is taken only as it is needed."""
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    if "keras" in sys.modules:  # too late to choose
        yield
        return
    with tempfile.TemporaryDirectory() as empty:
        os.environ.update(KERAS_BACKEND="tensorflow", KERAS_HOME=empty)
        yield


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        click.echo(prefix + printable(record.getMessage()), err=True)


@contextmanager
def _logging(verbose: bool) -> Iterator[None]:
    ours, handler = logging.getLogger("kerasplaus"), _Handler()
    level, propagate = ours.level, ours.propagate
    ours.addHandler(handler)
    ours.setLevel(logging.INFO)
    ours.propagate = False
    try:
        if verbose:
            yield
        else:
            with _quiet_tensorflow():
                yield
    finally:
        ours.removeHandler(handler)
        ours.setLevel(level)
        ours.propagate = propagate


@contextmanager
def _quiet_tensorflow() -> Iterator[None]:
    """TensorFlow's C++ code logs to descriptor 2 before any setting applies, so Python gets a copy and it gets none."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    for name in ("tensorflow", "absl"):
        logging.getLogger(name).disabled = True
    warnings.filterwarnings("ignore", ".*does not support masking")  # from the GPU path, which passes masks by hand
    original = sys.stderr
    if sys.__stderr__ is None or original is not sys.__stderr__:  # someone else, such as a notebook, has taken it over
        yield
        return
    with open(os.dup(2), "w", buffering=1, encoding=sys.__stderr__.encoding, errors="backslashreplace") as copy:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        sys.stderr = copy
        try:
            yield
        finally:
            sys.stderr = original
            os.dup2(copy.fileno(), 2)
