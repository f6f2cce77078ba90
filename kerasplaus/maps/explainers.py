"""The maps that `--explainers` can ask for. Each takes a `Probe`, and gives a flat map and any figures of its own."""

from collections.abc import Callable

from kerasplaus.arrays import Array, Figures
from kerasplaus.maps import erasure, gradients, lime, shap
from kerasplaus.maps.probe import Probe

EXPLAINERS: dict[str, Callable[[Probe], tuple[Array, Figures]]] = {
    "attention_rollout": lambda probe: (probe.classifier.rollout(probe.texts, probe.merge), {}),
    "gradient": gradients.gradient_map,
    "integrated_gradients": gradients.integrated_gradients_map,
    "erasure": erasure.erasure_map,
    "lime": lime.lime_map,
    "shap": shap.shap_map,
}

# What a classifier must offer for those that need more than probabilities.
NEEDS = {"attention_rollout": "rollout", "gradient": "gradients", "integrated_gradients": "gradients"}
