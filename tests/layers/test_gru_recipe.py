"""The manual's GRU, run as it is printed, on the real reviews."""

import re
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs/keras.md"


@pytest.mark.slow
def test_the_manuals_gru_agrees_with_people_on_yelp_50(real_data):
    blocks = re.findall(r"^```python\n(.*?)^```", PAGE.read_text(encoding="utf-8"), re.S | re.M)
    [recipe] = [block for block in blocks if "network.fit(" in block]
    variables = {"files": [real_data / "yelp_hat" / name for name in ("train_votes.jsonl.gz", "ham_part1.csv.gz")]}
    exec(blocks[0], variables)  # the imports
    exec(recipe.replace("reviews[:90], reviews[90:]", "map(kerasplaus.read_pairs, files)"), variables)
    assert len(variables["test"]) == 300
    assert variables["scores"]["maps"]["attention"]["average_precision"] >= 0.62
