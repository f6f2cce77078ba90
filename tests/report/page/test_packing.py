import base64
import json
import zlib

import numpy as np
import pytest

from kerasplaus import read_pairs
from kerasplaus.report.page.packing import BUDGET, pack_pairs

pytestmark = pytest.mark.slow


def test_past_the_budget_scored_pairs_are_kept_first(plain_study):
    budget = len(pack_pairs(plain_study)[0]) * 2 // 3
    packed, included = pack_pairs(plain_study, budget=budget)
    pairs = json.loads(zlib.decompress(base64.b64decode(packed)).split(b"\n")[0])["pairs"][:-1]
    assert len(packed) <= budget
    assert len(pairs) == included < plain_study.scores["pairs"]
    assert sum(pair["scored"] for pair in pairs) == plain_study.scored.sum()


def test_a_corpus_the_size_of_the_test_set_fits_with_ten_maps_of_noise(study_of, full_report):
    pairs = read_pairs("sample") * 66
    large = study_of(pairs)
    assert len(pairs) > 9_824 and len(large.truth) > 232_334
    large.shown.update(zip("abcdef", np.random.default_rng(0).random((6, len(large.truth))), strict=True))
    large.shown.update({name: np.roll(large.shown["a"], n) for n, name in enumerate(large.weights, 99)})
    assert pack_pairs(large)[1] == len(pairs)
    assert BUDGET + full_report.stat().st_size < 10_000_000
