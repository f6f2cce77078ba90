import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import click
import pytest
from click.testing import CliRunner

from kerasplaus import wrap
from kerasplaus.classifiers.predict import predict
from kerasplaus.cli.console import Command
from kerasplaus.progress import tracked


@pytest.fixture(autouse=True)
def usual_handler():
    """A background job starts with the signal ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def run(work):
    return CliRunner().invoke(click.command(cls=Command)(work), catch_exceptions=False)


def test_a_swallowed_ctrl_c_stops_the_command_at_its_next_step_and_no_later_work():
    done = []

    def work():
        for step in tracked(range(5), "Counting", "steps"):
            done.append(step)
            if step == 1:
                with suppress(KeyboardInterrupt):
                    signal.raise_signal(signal.SIGINT)

    result = run(work)
    assert (result.exit_code, result.stderr.strip(), done) == (130, "Interrupted.", [0, 1])
    assert list(tracked(range(3), "Counting", "steps")) == [0, 1, 2]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_swallowed_ctrl_c_stops_a_long_stream_of_predictions(tmp_path):
    data, records = tmp_path / "texts.csv", []
    data.write_text("text\n" + "Fine.\n" * 10_000)

    def swallowing(texts):
        with suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        return [[0.5, 0.5]] * len(texts)

    def work():
        records.extend(predict(data, model=wrap(swallowing, ["bad", "good"])))

    assert run(work).exit_code == 130
    assert len(records) < 10_000


def test_a_ctrl_c_that_became_another_error_is_still_an_interruption():
    def work():
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            raise TypeError("Binding inputs to tf.function failed") from None

    result = run(work)
    assert (result.exit_code, result.stderr.strip()) == (130, "Interrupted.")


def test_an_ignored_signal_stays_ignored():
    def work():
        signal.raise_signal(signal.SIGINT)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    assert run(work).exit_code == 0
    assert signal.getsignal(signal.SIGINT) is signal.SIG_IGN


def test_a_command_runs_outside_the_main_thread():
    def work():
        click.echo("done")

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(run, work).result().stdout == "done\n"
