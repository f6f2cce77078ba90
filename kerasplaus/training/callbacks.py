"""Keras's callbacks in our own loop: what they are told, and which cannot work in it."""

from collections.abc import Iterable

import keras

from kerasplaus.arrays import Numbers
from kerasplaus.errors import KerasplausError, choices, quoted

_LOGGED = ("loss", "dev_loss", "dev_accuracy", "dev_macro_f1")
_LOGGED_WITH_HIGHLIGHTS = ("dev_average_precision", "dev_token_f1")

_OWN_SCHEDULE = "the learning rate follows fit's own schedule. Set `learning_rate` in the settings"
_OWN_CHECKPOINTS = "fit keeps a checkpoint of its own after each epoch. Use resume=True"
_REFUSED = {
    "LearningRateScheduler": _OWN_SCHEDULE,
    "ReduceLROnPlateau": _OWN_SCHEDULE,
    "BackupAndRestore": _OWN_CHECKPOINTS,
    "OrbaxCheckpoint": _OWN_CHECKPOINTS,
    "SwapEMAWeights": "fit's optimiser keeps no moving average of the weights. Leave it out",
}


def logs_of(entry: Numbers) -> dict[str, float]:
    """An epoch's loss and dev results. Each `dev_NAME` is also there as `val_NAME`, which is what Keras calls it."""
    logs = {key: entry[key] for key in (*_LOGGED, *_LOGGED_WITH_HIGHLIGHTS) if entry.get(key) is not None}
    return logs | {_keras_name(key): value for key, value in logs.items()}


def checked_callbacks(callbacks: object, *, judges_attention: bool) -> list[keras.callbacks.Callback]:
    """Refuse any that would fail, or do nothing, before training starts."""
    logged = [*_LOGGED, *_LOGGED_WITH_HIGHLIGHTS] if judges_attention else list(_LOGGED)
    given = list(callbacks) if isinstance(callbacks, Iterable) else [callbacks]
    for callback in given:
        name = type(callback).__name__
        if not isinstance(callback, keras.callbacks.Callback):
            raise KerasplausError(f"A {name} is not a Keras callback. Pass a list of keras.callbacks.Callback objects.")
        for kind in type(callback).__mro__:
            if kind.__name__ in _REFUSED:
                raise KerasplausError(f"The callback {name} cannot be used: {_REFUSED[kind.__name__]}.")

        monitor = getattr(callback, "monitor", None)
        if not isinstance(monitor, str):
            continue
        if monitor not in (*logged, *map(_keras_name, logged)):
            raise KerasplausError(
                f"The callback {name} watches {quoted(monitor)}, which this run does not log. Use {choices(logged)}."
            )
        # Keras would ask the model's compiled metrics which way is better, and our loop has none.
        if getattr(callback, "mode", None) == "auto":
            callback.mode = "min" if monitor.endswith("loss") else "max"
    return given


def _keras_name(key: str) -> str:
    return key.replace("dev_", "val_")
