"""A model that `export` wrote, as a classifier that runs on ONNX Runtime."""

import copy
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.classifiers.ours.trained import Trained
from kerasplaus.data.task import max_tokens
from kerasplaus.data.texts import Texts
from kerasplaus.data.tokens import EMPTY
from kerasplaus.data.vocabulary import UNKNOWN
from kerasplaus.data.word_pieces import WordPieces
from kerasplaus.errors import KerasplausError
from kerasplaus.models.ids import BUCKETS, require_short_enough
from kerasplaus.models.network_inputs import PieceIds, WordIds
from kerasplaus.models.stored.folder import example_hashes
from kerasplaus.models.stored.onnx_file import THRESHOLD, import_extra, open_file
from kerasplaus.settings import Settings

BATCH_TOKENS = 1000  # few enough for a batch's states to stay in the processor's cache
MOST_THREADS = 4  # each holds a batch in memory
INT8_ROUNDING = 0.1  # a quantised file scales each batch by its own largest number
_KEEP_EVERY_WORD = -1.0  # a threshold below every rescaled weight


class Exported(Trained):
    """It gives the probabilities and the attention of the model that it was made from, and has no gradients.

    To `Classifier` it adds `settings` and `path`, and for a spans-only model `reader`.
    """

    def __init__(self, path: Path) -> None:
        self._file = _OpenFile(path)
        self._stored = self._file.stored
        self._fingerprint = import_extra("farmhash").Fingerprint64  # the hash of TensorFlow's to_hash_bucket_fast
        self._path, stored = path, self._stored
        super().__init__(stored.vocabulary, stored.task, name=path.name)
        self.threshold = stored.threshold
        self.threshold_is_chosen = stored.threshold_is_chosen
        if not stored.is_exact:
            self.rounding = INT8_ROUNDING
        self.is_spans_only = stored.settings.spans_only
        self.max_tokens = max_tokens(stored.task.fields, align=stored.settings.align)
        self._withhold(
            "gradients",
            "gradient_norms",
            "attention_gradients",
            because="an ONNX file only runs from the words to the answer, so use the model's folder for that",
        )

    @property
    def path(self) -> Path:
        """The file."""
        return self._path

    @property
    def settings(self) -> Settings:
        """How it was built and trained."""
        return self._stored.settings

    @property
    def reader(self) -> Self:
        """A spans-only model's second pass, which reads every word that it is given."""
        if not self.is_spans_only:
            raise AttributeError(f"{self.name} is not spans-only, so it has no reader.")
        reader = copy.copy(self)
        reader.name, reader.is_spans_only = f"the reader of {self.name}", False
        reader._withhold("attention", because="the file holds only the selector's")
        return reader

    def seen_in_training(self, texts: Texts) -> int:
        return int(np.isin(example_hashes(texts), self._stored.training_hashes).sum())

    def record(self) -> dict[str, Any]:
        return super().record() | {"model_sha256": self._stored.weights_sha256}

    def compute_probabilities(self, texts: Texts) -> Array:
        return self.compute_attention(texts)[0]

    def compute_attention(self, texts: Texts, merge: str = "max") -> tuple[Array, Array]:
        require_short_enough(texts, align=self.settings.align)
        ids, fields = self._ids_of(texts), self.task.fields
        outputs = ["probabilities", *(f"{field}_attention" for field in fields)]
        options = {}
        if self.settings.spans_only:
            options[THRESHOLD] = np.array(self.threshold if self.is_spans_only else _KEEP_EVERY_WORD)
        probabilities = np.empty((len(texts), len(self.labels)), np.float32)
        attention = np.empty(texts.sentences.size, np.float32)

        def run(batch: Array) -> None:
            inputs = dict(zip(fields, ids.pad(batch), strict=True))
            probabilities[batch], *weights = self._file.session.run(outputs, inputs | options)
            texts.unpad(weights, batch, out=attention)

        batches = ids.tight_batches(BATCH_TOKENS)
        if len(batches) == 1:  # starting a thread would take as long as a short sentence does
            run(batches[0])
        else:
            with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as threads:
                list(threads.map(run, batches))
        return probabilities, attention

    def _ids_of(self, texts: Texts) -> WordIds | PieceIds:
        """What `inputs_of` gives, with no TensorFlow."""
        if isinstance(self.vocabulary, WordPieces):
            return PieceIds(texts, self.vocabulary)
        ids = self.vocabulary.ids_of(texts.words)
        if self.vocabulary.unknown_scale:
            for place in np.flatnonzero(ids == UNKNOWN):
                if (word := texts.words[place]) != EMPTY:
                    ids[place] = len(self.vocabulary) + self._fingerprint(word.encode(errors="replace")) % BUCKETS
        return WordIds(texts, ids[texts.codes])


class _OpenFile:
    """An ONNX Runtime session, which cannot be pickled. So a pickle holds the file, and needs nothing beside itself."""

    def __init__(self, path: Path) -> None:
        self.session, self.stored = open_file(path)
        self._path, self._stamp = path.resolve(), _stamp_of(path)
        self._content: bytes | None = None  # kept only by one that came from a pickle, and so has no file

    def __getstate__(self) -> bytes:
        if self._content is not None:
            return self._content
        if not self._path.is_file() or _stamp_of(self._path) != self._stamp:
            raise KerasplausError(
                f"{self._path}: this file was changed or moved since the model was loaded, and a pickle must hold it. "
                "Load the model again."
            )
        return self._path.read_bytes()

    def __setstate__(self, content: bytes) -> None:
        self._content = content
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.onnx")
            path.write_bytes(content)
            self.session, self.stored = open_file(path)


def _stamp_of(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
