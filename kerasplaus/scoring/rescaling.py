"""The maps on the scored tokens alone, as they are measured."""

from dataclasses import dataclass

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.maps.methods import is_signed_method
from kerasplaus.metrics.scaling import min_max
from kerasplaus.scoring.mapping import Map
from kerasplaus.scoring.request import SIGNED
from kerasplaus.scoring.selection import Selection


@dataclass(frozen=True)
class Maps:
    by_name: dict[str, Map]  # in the order in which to show them
    raw: dict[str, Array]  # 0 where a map is undefined
    rescaled: dict[str, Array]  # from 0 to 1 in each sentence
    undefined: dict[str, Array]  # a flag for each scored example that has no such map
    judged: dict[str, Array]  # a flag for each token that counts in the map's numbers

    @classmethod
    def of(cls, by_name: dict[str, Map], selection: Selection, *, signed: str) -> "Maps":
        texts = selection.texts
        made = {name: each.weights[selection.places].astype(float) for name, each in by_name.items()}
        raw = {name: np.nan_to_num(weights) for name, weights in made.items()}
        rescaled = {name: min_max(SIGNED[signed](weights), texts.sentences) for name, weights in raw.items()}
        undefined = {name: texts.examples.max(np.isnan(weights)) for name, weights in made.items()}
        judged = {name: selection.judged & ~np.isnan(weights) for name, weights in made.items()}
        return cls(by_name, raw, rescaled, undefined, judged)

    @property
    def main(self) -> str:
        return next(iter(self.by_name))

    @property
    def sources(self) -> dict[str, str]:
        return {name: each.source for name, each in self.by_name.items()}

    @property
    def negative(self) -> list[str]:
        """The maps that have a weight below zero."""
        return [name for name, weights in self.raw.items() if (weights < 0).any()]

    @property
    def with_signs(self) -> list[str]:
        """The maps that lose something in rescaling: those of a signed method, and any other that is negative."""
        signed = [name for name, source in self.sources.items() if is_signed_method(name, source)]
        return [name for name in self.by_name if name in (*self.negative, *signed)]
