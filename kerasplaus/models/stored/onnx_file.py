"""What an exported file holds beside its graph, and opening it on ONNX Runtime. None of this needs TensorFlow."""

import base64
import hashlib
import json
import logging
import os
import tempfile
from dataclasses import asdict, dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from kerasplaus import __version__
from kerasplaus.arrays import Array
from kerasplaus.data.task import PAIR, SINGLE, Task, max_tokens
from kerasplaus.data.tokens import combining_marks, token_pattern
from kerasplaus.data.vocabulary import Vocabulary
from kerasplaus.data.word_pieces import WordPieces
from kerasplaus.errors import KerasplausError
from kerasplaus.models.ids import BUCKETS
from kerasplaus.models.network_inputs import Lexicon
from kerasplaus.models.stored.migrations import stored_settings
from kerasplaus.settings import Settings

FORMAT = 2  # of a file with a pretrained encoder. One with a BiLSTM is still of format 1
SUFFIX = ".onnx"
THRESHOLD = "threshold"  # the graph's input, in a spans-only model
RECORD, WORDS, HASHES, CHECKSUM = "kerasplaus", "vocabulary", "training_hashes", "sha256"  # the metadata's keys
PIECES = "tokenizer"  # in place of WORDS, with a pretrained encoder
_CHECKSUM_LENGTH = 64


@dataclass(frozen=True)
class Metadata:
    task: Task  # its labels are in the order of the graph's probabilities
    vocabulary: Lexicon
    settings: Settings
    threshold: float
    threshold_is_chosen: bool
    training_hashes: Array
    weights_sha256: str | None  # as `score` gives it for the model's folder; a changed file has its own
    is_exact: bool = True  # False if it was quantised, or changed after its export


def is_onnx_file(model: object) -> bool:
    return isinstance(model, str | Path) and Path(model).suffix.lower() == SUFFIX and not Path(model).is_dir()


def import_extra(name: str) -> Any:
    """A module of the `onnx` extra."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or ONNX Runtime reports to its maker, from its import on
    try:
        return import_module(name)
    except ImportError as error:
        raise KerasplausError(
            f'ONNX files need the onnx extra ({error}). In a clone of kerasplaus, run: pip install ".[onnx]"'
        ) from error


def quantised(model: Any, settings: Settings) -> Any:
    """An `onnx.ModelProto` whose LSTMs and products have their weights in 8 bits."""
    quantization = import_extra("onnxruntime.quantization")
    # Eight signed bits overflow on a processor that lacks VNNI. Seven are enough for the BiLSTM. A transformer's many
    # layers add up their errors, so it gets eight unsigned ones.
    bits = {"weight_type": quantization.QuantType.QUInt8} if settings.encoder else {"reduce_range": True}
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "model.onnx")
        logging.disable(logging.WARNING)  # it gives advice on the root logger
        try:
            quantization.quantize_dynamic(model, path, ["LSTM", "MatMul"], per_channel=True, **bits)
        finally:
            logging.disable(logging.NOTSET)
        return import_extra("onnx").load(path)


def write_file(model: Any, metadata: Metadata, path: Path) -> None:
    """Write an `onnx.ModelProto` with its metadata. The file ends in a checksum of all that comes before."""
    task, vocabulary = metadata.task, metadata.vocabulary
    record = {
        "format": FORMAT if metadata.settings.encoder else 1,
        "version": __version__,
        "fields": task.fields,
        "labels": task.labels,
        "threshold": metadata.threshold,
        "threshold_is_chosen": metadata.threshold_is_chosen,
        "token_pattern": token_pattern(combining_marks()).pattern,
        "max_tokens": max_tokens(task.fields, align=metadata.settings.align),
        "unknown_scale": vocabulary.unknown_scale,
        "unknown_buckets": BUCKETS if vocabulary.unknown_scale else 0,
        "weights_sha256": metadata.weights_sha256,
        "int8": not metadata.is_exact,
        "settings": asdict(metadata.settings),
    }
    model.metadata_props.add(key=RECORD, value=json.dumps(record))
    if isinstance(vocabulary, WordPieces):
        model.metadata_props.add(key=PIECES, value=vocabulary.definition)
    else:
        model.metadata_props.add(key=WORDS, value=json.dumps(vocabulary.words))
    model.metadata_props.add(key=HASHES, value=base64.b64encode(metadata.training_hashes.astype("<u8").tobytes()))
    # Two protocol buffers end to end read as one, so this entry is sure to come last.
    ending = type(model)(metadata_props=[{"key": CHECKSUM, "value": "0" * _CHECKSUM_LENGTH}])
    body = model.SerializeToString() + ending.SerializeToString()[:-_CHECKSUM_LENGTH]
    path.write_bytes(body + hashlib.sha256(body).hexdigest().encode())


def open_file(path: Path) -> tuple[Any, Metadata]:
    """An `onnxruntime.InferenceSession` that runs each call on one thread, and what the file says of the model."""
    if not path.is_file():
        raise KerasplausError(f"{path}: no such file. Make one with `kerasplaus export`.")
    runtime = import_extra("onnxruntime")
    checksum = _checksum(path)
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1  # a step of an LSTM is too small to share, so whole batches run side by side
    options.log_severity_level = 4  # a fault is raised too, and need not be printed
    try:
        session = runtime.InferenceSession(str(path), options, ["CPUExecutionProvider"], enable_fallback=False)
        stored = session.get_modelmeta().custom_metadata_map
    except Exception as error:  # ONNX Runtime's errors have no base class of their own
        raise _damaged(path, "ONNX Runtime cannot open it") from error
    if RECORD not in stored:
        raise KerasplausError(
            f"{path}: this ONNX file lacks the vocabulary and labels that `kerasplaus export` writes. Export the model "
            "with that, or give `kerasplaus.wrap` a function that runs this file."
        )
    try:
        metadata = _read_metadata(path, stored, checksum)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise _damaged(path, "its metadata cannot be read") from error
    _require_signature(path, session, metadata)
    return session, metadata


def _checksum(path: Path) -> str:
    """Of all but the file's ending. ONNX Runtime itself would run damaged weights without a word."""
    try:
        return hashlib.sha256(memoryview(path.read_bytes())[:-_CHECKSUM_LENGTH]).hexdigest()
    except OSError as error:
        raise KerasplausError(f"{path}: cannot read this file ({error.strerror}).") from error


def _read_metadata(path: Path, stored: dict[str, str], checksum: str) -> Metadata:
    record = json.loads(stored[RECORD])
    if record["format"] > FORMAT:
        raise KerasplausError(
            f"{path}: this file has format {record['format']}, and kerasplaus {__version__} reads up to format "
            f"{FORMAT}. Upgrade kerasplaus."
        )
    if stored.get(CHECKSUM, checksum) != checksum:
        raise KerasplausError(
            f"{path}: the file is damaged, or was changed after its export. Copy or export it again. If you changed "
            f'it yourself, remove "{CHECKSUM}" from its metadata.'
        )
    if PIECES in stored:
        vocabulary: Lexicon = WordPieces(stored[PIECES])
    else:
        vocabulary = Vocabulary(json.loads(stored[WORDS]), float(record["unknown_scale"]))
    is_exact = CHECKSUM in stored and not record.get("int8")
    return Metadata(
        task=Task({PAIR: PAIR, SINGLE: SINGLE}[tuple(record["fields"])], tuple(map(str, record["labels"]))),
        vocabulary=vocabulary,
        settings=stored_settings(record["settings"]),  # the graph has any newer setting built in already
        threshold=float(record["threshold"]),
        threshold_is_chosen=bool(record["threshold_is_chosen"]),
        training_hashes=np.frombuffer(base64.b64decode(stored[HASHES]), "<u8"),
        weights_sha256=record["weights_sha256"] if is_exact else checksum,
        is_exact=is_exact,
    )


def _require_signature(path: Path, session: Any, metadata: Metadata) -> None:
    fields = metadata.task.fields
    inputs, outputs = ({tensor.name for tensor in side} for side in (session.get_inputs(), session.get_outputs()))
    if inputs != set(fields) or not outputs >= {"probabilities", *(f"{field}_attention" for field in fields)}:
        raise _damaged(path, "its graph does not fit its metadata")


def _damaged(path: Path, cause: str) -> KerasplausError:
    return KerasplausError(
        f"{path}: the file is damaged, or `kerasplaus export` did not write it ({cause}). Copy or export it again."
    )
