"""Tutorials are run as a reader runs them: as scripts, each in a process of its own."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

TUTORIALS = Path(__file__).parents[2] / "tutorials"


@pytest.fixture(scope="session")
def tutorials_folder():
    return TUTORIALS


@pytest.fixture(scope="session")
def start_tutorial(tmp_path_factory):
    """`start_tutorial(script, *options)` runs a script in an empty folder and returns the finished process."""

    def start(script, *options):
        command = [sys.executable, TUTORIALS / script, *options]
        return subprocess.run(command, cwd=tmp_path_factory.mktemp("cwd"), capture_output=True, text=True, timeout=900)

    return start


@pytest.fixture(scope="session")
def run_tutorial(start_tutorial, tmp_path_factory):
    """`run_tutorial(script, *options)` runs a script with --quick and returns its results.json.

    The run must succeed, draw a figure, and keep warnings and TensorFlow's log off the reader's screen.
    """

    def run(script, *options):
        out = tmp_path_factory.mktemp("out")
        process = start_tutorial(script, "--quick", "--out", out, *options)
        assert process.returncode == 0, process.stderr
        assert "warning" not in process.stderr.lower(), process.stderr
        assert list(out.glob("*.png"))
        return json.loads((out / "results.json").read_text())

    return run
