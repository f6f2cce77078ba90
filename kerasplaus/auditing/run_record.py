"""What a resumed `audit` or `score` must repeat."""

import hashlib
from collections.abc import Mapping
from typing import Any

from kerasplaus import __version__
from kerasplaus.classifiers.classifier import Classifier
from kerasplaus.reading.corpus import Corpus


def run_record(corpus: Corpus, model: Classifier, options: Mapping[str, object]) -> dict[str, Any]:
    """`corpus.sha256` would not do for the data: it ignores spacing, which some models see."""
    contents = hashlib.sha256()
    for example in corpus.examples:
        contents.update(repr(example).encode(errors="backslashreplace"))
    record = {
        "kerasplaus": __version__,
        "the data": contents.hexdigest()[:12],
        "the model's labels": model.own_labels,
        "the model's threshold": model.threshold,
    }
    return record | {f"--{name}": str(value) for name, value in options.items()}
