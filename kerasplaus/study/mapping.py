"""The study's third step: every map that is to be scored."""

from dataclasses import dataclass

from kerasplaus.arrays import Array, Figures
from kerasplaus.maps.baselines import blind_maps
from kerasplaus.maps.explainers import EXPLAINERS
from kerasplaus.maps.probe import Probe
from kerasplaus.maps.supplied import read_map
from kerasplaus.metrics.scaling import min_max
from kerasplaus.study.options import Options
from kerasplaus.study.selection import Selection


@dataclass(frozen=True)
class Maps:
    selection: Selection
    rescaled: dict[str, Array]  # of the scored tokens alone, in the order in which to show them
    given: dict[str, Array]  # the attention and the supplied maps, of all the tokens and not rescaled
    details: dict[str, Figures]  # what each explainer says of itself
    erasure: Array | None  # of the scored tokens; faithfulness needs it even where it is not scored itself
    probe: Probe | None

    @property
    def main(self) -> str:
        return next(iter(self.rescaled))


def gather_maps(selection: Selection, options: Options) -> Maps:
    prediction, places = selection.prediction, selection.places
    attention = {} if prediction.attention is None else {"attention": prediction.attention}
    supplied = {
        name: read_map(source, prediction.corpus, prediction.texts, needed=selection.scored, merge=options.merge)
        for name, source in options.maps.items()
    }
    explained: dict[str, Array] = {}
    details: dict[str, Figures] = {}
    probe = None
    if prediction.classifier is not None and prediction.probabilities is not None:
        probe = Probe(prediction.classifier, selection.texts, prediction.probabilities[selection.scored])
        for name in dict.fromkeys([*options.explainers, *["erasure"] * options.faithfulness]):
            explained[name], details[name] = EXPLAINERS[name](probe)

    raw = {name: weights[places] for name, weights in attention.items()}
    raw |= {name: explained[name] for name in options.explainers}
    raw |= {name: weights[places] for name, weights in (supplied | _baselines(selection, options)).items()}
    rescaled = {name: min_max(weights, selection.texts.sentences) for name, weights in raw.items()}
    return Maps(selection, rescaled, attention | supplied, details, explained.get("erasure"), probe)


def _baselines(selection: Selection, options: Options) -> dict[str, Array]:
    """Nothing is scored against a truth that contains it."""
    maps = {"heuristic": selection.similarity.heuristic} if selection.has_highlights else {}
    maps |= blind_maps(selection.prediction.texts, seed=options.seed)
    return maps if selection.other_annotator is None else maps | {"other_annotator": selection.other_annotator}
