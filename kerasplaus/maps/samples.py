"""How many copies of an example LIME and SHAP may run."""

from kerasplaus.arrays import Numbers
from kerasplaus.data.task import noun
from kerasplaus.errors import KerasplausError, whole_number
from kerasplaus.maps.probe import Probe

MAX_SAMPLES = 100_000


def checked_samples(samples: object) -> int:
    number = whole_number(samples, "number of samples", least=3)
    if number > MAX_SAMPLES:
        raise KerasplausError(f"The number of samples is over the limit of {MAX_SAMPLES:,}. Use fewer.")
    return number


def doubt_about_samples(probe: Probe, numbers: Numbers) -> str | None:
    texts = probe.texts
    if long := (2 * texts.examples.lengths > probe.samples).sum():
        some = f"{long:,} of {len(texts):,} {noun(texts.fields)}s"
        return f"{some} have under two samples a token: too few. Raise --samples."
    return None
