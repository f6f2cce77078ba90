"""A tutorial is run once, and its tests then read its variables."""

import os
import runpy
import subprocess
import sys
import warnings
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

TUTORIALS = Path(__file__).parents[2] / "tutorials"


@pytest.fixture(scope="session")
def run_tutorial(tmp_path_factory):
    """`run_tutorial(script, *options)` runs a script with --quick, and gives its variables as attributes.

    The run must draw a figure, save its results, and show the reader no warning.
    """

    def run(script, *options):
        arguments = [script, "--quick", "--out", tmp_path_factory.mktemp("tutorials") / "out", *options]
        with (
            mock.patch.multiple(sys, argv=list(map(str, arguments)), excepthook=sys.excepthook),
            mock.patch.dict(os.environ),
            np.printoptions(),
            warnings.catch_warnings(record=True) as shown,
        ):
            warnings.simplefilter("ignore", DeprecationWarning)  # as Python does for those of libraries
            variables = SimpleNamespace(**runpy.run_path(str(TUTORIALS / script)))
        assert [str(warning.message) for warning in shown] == []
        assert list(variables.lesson.out.glob("*.png")) and (variables.lesson.out / "results.json").exists()
        return variables

    return run


@pytest.fixture(scope="session")
def start_tutorial(tmp_path_factory):
    """`start_tutorial(script, *options, then=code)` runs a script, and then `code`, in a process of their own."""

    def start(script, *options, then=""):
        folder = tmp_path_factory.mktemp("cwd")
        (folder / script).write_text((TUTORIALS / script).read_text(encoding="utf-8") + then, encoding="utf-8")
        return subprocess.run([sys.executable, script, *options], cwd=folder, capture_output=True, text=True)

    return start
