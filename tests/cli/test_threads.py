import os

import pytest

from kerasplaus.cli import threads


@pytest.mark.parametrize(
    ("cores", "given", "expected"), [(1, None, "1"), (2, None, "1"), (9, None, "4"), (8, "3", "3")]
)
def test_an_operation_gets_half_the_cores_unless_the_user_chose(monkeypatch, cores, given, expected):
    monkeypatch.setattr(os, "environ", {"TF_NUM_INTRAOP_THREADS": given} if given else {})
    monkeypatch.setattr(threads, "available_cores", lambda: cores)
    threads.share_cores()
    assert os.environ["TF_NUM_INTRAOP_THREADS"] == expected
