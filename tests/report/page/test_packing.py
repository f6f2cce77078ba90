import base64
import json
import zlib
from dataclasses import replace

import numpy as np

from kerasplaus.data.texts import TokenizedPairs
from kerasplaus.report.page.packing import BUDGET, pack_pairs


def test_past_the_budget_scored_pairs_are_kept_first(plain_study):
    budget = len(pack_pairs(plain_study)[0]) * 2 // 3
    packed, included = pack_pairs(plain_study, budget=budget)
    pairs = json.loads(zlib.decompress(base64.b64decode(packed)).split(b"\n")[0])["pairs"]
    assert len(packed) <= budget
    assert len(pairs) == included < len(plain_study.pairs)
    assert sum(pair["scored"] for pair in pairs) == plain_study.scored.sum()


def test_a_corpus_the_size_of_the_test_set_fits_with_ten_maps_of_noise(plain_study, full_report):
    pairs = plain_study.pairs * 66
    tokens = TokenizedPairs.of(pairs)
    assert len(pairs) > 9_824 and tokens.sentences.size > 232_334
    noise = np.random.default_rng(0).random((10, tokens.sentences.size))
    large = replace(
        plain_study,
        pairs=pairs,
        tokens=tokens,
        maps=dict(zip(["heuristic", *"abcdefghi"], noise, strict=True)),
        **{field: np.tile(getattr(plain_study, field), 66) for field in ("scored", "truth", "heuristic", "agreement")},
    )
    assert pack_pairs(large)[1] == len(pairs)
    assert BUDGET + full_report.stat().st_size < 10_000_000
