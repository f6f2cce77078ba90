"""The pairs that `fit` trains on, and those that it measures on."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kerasplaus.data.examples import Pair
from kerasplaus.data.texts import Texts
from kerasplaus.errors import KerasplausError
from kerasplaus.reading.corpus import read_corpus

log = logging.getLogger(__name__)

Data = str | Path | Sequence[str | Path] | Sequence[Pair]

_HELD_OUT_SHARE, _HELD_OUT_MOST = 0.1, 3000  # of premises


@dataclass(frozen=True)
class Split:
    pairs: list[Pair]
    sources: list[dict[str, Any]]  # the name, hash and size of each input


def read_splits(
    data: Data,
    dev: Data | None,
    *,
    limit: int | None,
    seed: int,
    columns: Mapping[str, str] | None,
    label_order: Sequence[str] | None,
) -> tuple[Split, Split]:
    """`limit` keeps the first pairs of each training input. Without `dev`, some premises are held out."""
    if dev is None and "esnli" in _as_list(data):
        dev = "esnli"
    options: dict[str, Any] = {"columns": columns, "label_order": label_order}
    training = _read(data, "esnli:train", limit, options)
    return _hold_out(training, seed) if dev is None else (training, _read(dev, "esnli:dev", None, options))


def _as_list(data: Data) -> list[Any]:
    return [data] if isinstance(data, str | Path) else list(data)


def _read(data: Data, bare_esnli: str, limit: int | None, options: dict[str, Any]) -> Split:
    items = _as_list(data)
    if items and all(isinstance(item, str | Path) for item in items):
        corpora = [read_corpus(bare_esnli if item == "esnli" else item, limit=limit, **options) for item in items]
    else:
        corpora = [read_corpus(items, limit=limit)]
    for corpus in corpora:
        if any(pair.label is None for pair in corpus.pairs):
            advice = "Add a `label` column, or name it with --columns."
            raise KerasplausError(f"{corpus.name}: training needs labels. {advice}")
    return Split(
        [pair for corpus in corpora for pair in corpus.pairs],
        [{"name": corpus.name, "sha256": corpus.sha256, "pairs": len(corpus.pairs)} for corpus in corpora],
    )


def _hold_out(split: Split, seed: int) -> tuple[Split, Split]:
    """By premise: pairs that share one are so alike that splitting them would flatter the dev figures."""
    groups = Texts.of(split.pairs).groups
    premises = groups.max() + 1
    if premises < 2:
        raise KerasplausError("All the pairs share one premise, so none can be held out. Add pairs, or pass --dev.")
    count = np.clip(round(_HELD_OUT_SHARE * premises), 1, _HELD_OUT_MOST)
    held = np.random.default_rng(seed).permutation(premises)[groups] < count
    log.info(f"No --dev, so {held.sum():,} pairs ({count:,} premises) are held out.")
    training, dev = ([split.pairs[i] for i in np.flatnonzero(part)] for part in (~held, held))
    return Split(training, split.sources), Split(dev, [{"name": "held out", "sha256": None, "pairs": len(dev)}])
