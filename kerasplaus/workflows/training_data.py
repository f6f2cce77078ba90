"""The pairs that `fit` trains on, and those that it measures on."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kerasplaus.data.examples import Pair
from kerasplaus.data.texts import TokenizedPairs
from kerasplaus.errors import KerasplausError
from kerasplaus.reading.corpus import content_hash, read_corpus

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
    if not items or not (
        all(isinstance(item, Pair) for item in items) or all(isinstance(i, str | Path) for i in items)
    ):
        raise KerasplausError("Give `fit` a file, a list of files, or a list of labelled `Pair`s.")
    if isinstance(items[0], Pair):
        inputs = [("pairs", content_hash(items[:limit]), items[:limit])]
    else:
        corpora = [read_corpus(bare_esnli if item == "esnli" else item, limit=limit, **options) for item in items]
        inputs = [(corpus.name, corpus.sha256, corpus.pairs) for corpus in corpora]
    for name, _, pairs in inputs:
        if any(pair.label is None for pair in pairs):
            raise KerasplausError(f"{name}: training needs labels. Add a `label` column, or name it with --columns.")
    return Split(
        [pair for *_, pairs in inputs for pair in pairs],
        [{"name": name, "sha256": sha256, "pairs": len(pairs)} for name, sha256, pairs in inputs],
    )


def _hold_out(split: Split, seed: int) -> tuple[Split, Split]:
    """By premise: pairs that share one are so alike that splitting them would flatter the dev figures."""
    groups = TokenizedPairs.of(split.pairs).premise_groups
    premises = groups.max() + 1
    if premises < 2:
        raise KerasplausError("All the pairs share one premise, so none can be held out. Add pairs, or pass --dev.")
    count = np.clip(round(_HELD_OUT_SHARE * premises), 1, _HELD_OUT_MOST)
    held = np.random.default_rng(seed).permutation(premises)[groups] < count
    log.info(f"No --dev, so {held.sum():,} pairs ({count:,} premises) are held out.")
    training, dev = ([split.pairs[i] for i in np.flatnonzero(part)] for part in (~held, held))
    return Split(training, split.sources), Split(dev, [{"name": "held out", "sha256": None, "pairs": len(dev)}])
