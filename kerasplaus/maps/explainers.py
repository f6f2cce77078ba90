"""The maps that `--explainers` can ask for. Each takes a `Probe`, and gives a flat map and any figures of its own."""

from collections.abc import Callable

from kerasplaus.arrays import Array, Figures
from kerasplaus.maps import erasure, gradients
from kerasplaus.maps.probe import Probe

EXPLAINERS: dict[str, Callable[[Probe], tuple[Array, Figures]]] = {
    "gradient": gradients.gradient_map,
    "integrated_gradients": gradients.integrated_gradients_map,
    "erasure": erasure.erasure_map,
}
