import importlib
from pathlib import Path

import pytest

from kerasplaus.tutorial import stand_ins

pytest.importorskip("captum", reason="needs the benchmark extra")
pytest.importorskip("transformers", reason="needs the benchmark extra")


@pytest.mark.slow
def test_captum_is_given_the_same_job_and_gets_the_same_map(tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    model = f"hf:{stand_ins.language_model(tmp_path)}"
    importlib.import_module("prompted").main(["--model", model, "--data", "sample:reviews", "--texts", "2"])
    out = capsys.readouterr().out
    assert "| By the clock |" in out
    assert float(out.split("short text: ")[1].rstrip(".\n")) < 1e-5
