"""What earlier formats did not store. Each value gives what its release did, whatever today's default is.

A new setting, or a new key of a record, gets a line here.
"""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from kerasplaus.data.task import LABELS, PAIR
from kerasplaus.settings import Settings

IN_DEV = "the number of examples that --dev has too"

ADDED_SETTINGS = {
    "saturate": False,
    "min_count": 1,
    "dev_map_weight": 0.0,
    "teacher_weight": 0.7,
    "spans_only": False,
    "kept_share": None,
    "encoder": None,
    "encoder_learning_rate": 0.00005,
}
# Defaults that have changed, with the value that they had. A run that began with that value keeps it.
EARLIER_DEFAULTS = {"min_count": 1}


def stored_settings(stored: Mapping[str, Any]) -> Settings:
    """The settings in the record of a model folder, a checkpoint or an ONNX file. No default is used."""
    values = {**ADDED_SETTINGS, **stored}
    return Settings(**{field.name: values[field.name] for field in fields(Settings)})


def folder_record(stored: dict[str, Any]) -> dict[str, Any]:
    """`kerasplaus.json` with every key of today's format."""
    of_format_1 = {
        "fields": PAIR,
        "unknown_scale": 0.0,
        "threshold": 0.33 if stored["settings"]["highlight_weight"] else 0.5,
    }
    return of_format_1 | {"shares_table": False} | stored


def checkpoint_record(stored: dict[str, Any]) -> dict[str, Any]:
    """A checkpoint's record with every key of today's format. With no vocabulary, `earlier_runs.py` works it out."""
    return {"stopped": False, "vocabulary": None, "sizes": None} | stored


def run_record(stored: dict[str, Any]) -> dict[str, Any]:
    """What a resumed `fit` must repeat, with every key that it has today."""
    return ADDED_SETTINGS | {"the labels": ",".join(LABELS), IN_DEV: 0} | stored
