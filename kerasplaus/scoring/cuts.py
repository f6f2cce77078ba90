"""Where a map is cut, for the numbers that count marked words."""

from dataclasses import dataclass

from kerasplaus.arrays import Array
from kerasplaus.data.segments import Segments
from kerasplaus.metrics.kept import kept_tokens
from kerasplaus.report.scores import USUAL_CUT


@dataclass(frozen=True)
class Cuts:
    """A model's maps are cut where `explain` cuts them, unless the user gives one threshold for all maps."""

    sources: dict[str, str]  # whether each map is the model's
    given: float | None
    own: float | None  # the model's threshold
    spans_only: bool = False

    def threshold(self, name: str) -> float:
        if self.given is not None:
            return self.given
        return self.own if self.own is not None and self.sources[name] == "model" else USUAL_CUT

    def picked(self, name: str, rescaled: Array, sentences: Segments) -> Array:
        """A flag for each token that the map marks. A spans-only model always reads a sentence's top word."""
        threshold = self.threshold(name)
        if self.spans_only and name == "attention" and threshold == self.own:
            return kept_tokens(rescaled, sentences, threshold)
        return rescaled > threshold
