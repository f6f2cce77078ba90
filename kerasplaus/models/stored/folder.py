"""What a model folder holds beside its SavedModel. Reading this much needs no TensorFlow."""

import hashlib
import json
from dataclasses import asdict, dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from kerasplaus import __version__
from kerasplaus.arrays import Array
from kerasplaus.data.backbone import Backbone
from kerasplaus.data.task import PAIR, SINGLE, Task
from kerasplaus.data.texts import Texts
from kerasplaus.data.tokens import combining_marks, token_pattern
from kerasplaus.data.vocabulary import Vocabulary
from kerasplaus.data.word_pieces import WordPieces
from kerasplaus.errors import KerasplausError, choices, listed
from kerasplaus.files import finish_publishing
from kerasplaus.models.network_inputs import Lexicon
from kerasplaus.models.stored.migrations import folder_record, stored_settings
from kerasplaus.settings import SHIPPED, Settings

FORMAT = 3  # format 2 had no spans-only models, and format 1 knew only NLI
RECORD, GRAPH, HASHES, WORDS = "kerasplaus.json", "saved_model.pb", "training_pairs.npy", "assets/vocabulary.txt"
PIECES = "assets/tokenizer.json"  # in place of WORDS, with a pretrained encoder
KEYS = (RECORD, GRAPH)
CURVE = "training_curve.png"
FILES = (
    *(RECORD, GRAPH, HASHES, WORDS, PIECES, CURVE),
    *("fingerprint.pb", "variables/variables.index", "variables/variables.data-00000-of-00001"),
)


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    settings: Settings
    vocabulary: Lexicon
    vector_size: int
    training_hashes: Array
    training: dict[str, Any]  # the data's names and hashes, the dev numbers, the history
    task: Task
    threshold: float  # above it, a token of a rescaled map is in a span
    shares_table: bool = False  # the two passes of a spans-only model have one word table, which is stored once
    has_weights: bool = True
    backbone: Backbone | None = None  # of a pretrained encoder

    @property
    def threshold_is_chosen(self) -> bool:
        """Whether dev data chose the threshold, or it is only the usual one."""
        return self.training.get("best", {}).get("threshold") is not None

    @property
    def table_shape(self) -> tuple[int, int]:
        return self.backbone.rows if self.backbone else len(self.vocabulary), self.vector_size

    def write(self) -> None:
        record = {
            "format": FORMAT,
            "version": __version__,
            "settings": asdict(self.settings),
            "fields": self.task.fields,
            "labels": self.task.labels,
            "vector_size": self.vector_size,
            "unknown_scale": self.vocabulary.unknown_scale,
            "threshold": self.threshold,
            "shares_table": self.shares_table,
            "training": self.training,
        }
        if self.backbone:  # its graph takes no strings, so a client must cut the tokens
            record |= {"backbone": asdict(self.backbone), "token_pattern": token_pattern(combining_marks()).pattern}
        (self.path / RECORD).write_text(json.dumps(record, indent=2, allow_nan=False) + "\n", encoding="utf-8")
        np.save(self.path / HASHES, np.unique(self.training_hashes))
        (self.path / WORDS).parent.mkdir(exist_ok=True)
        if isinstance(self.vocabulary, WordPieces):
            (self.path / PIECES).write_bytes(self.vocabulary.definition.encode())
        else:
            (self.path / WORDS).write_bytes("".join(f"{word}\n" for word in self.vocabulary.words).encode())


def holds_model(path: Path) -> bool:
    finish_publishing(path, keys=KEYS)
    return any((path / key).exists() for key in KEYS)


def shipped_path(name: str) -> Path:
    return Path(str(files("kerasplaus.saved_models"))) / name


def read_folder(model: str | Path) -> ModelFolder:
    """`model` is a folder, or as a string the name of a shipped model. Write `./paper` for a folder of that name."""
    shipped = isinstance(model, str) and model in SHIPPED
    path = shipped_path(str(model)) if shipped else Path(model)
    if not holds_model(path):
        cause = "there is no finished model in this folder" if path.is_dir() else "no such model folder"
        raise KerasplausError(f"{model}: {cause}. Give a folder made by `kerasplaus fit`, or {choices(SHIPPED)}.")
    try:
        record = json.loads((path / RECORD).read_text(encoding="utf-8-sig"))
        if record["format"] > FORMAT:
            raise KerasplausError(
                f"{model}: this model has format {record['format']}, and kerasplaus {__version__} reads up to "
                f"format {FORMAT}. Upgrade kerasplaus."
            )
        hashes = np.load(path / HASHES, allow_pickle=False)
        if unknown := sorted(record["settings"].keys() - asdict(Settings()).keys()):
            raise KerasplausError(f"{model}: this model has the unknown setting {listed(unknown)}. Upgrade kerasplaus.")
        record = folder_record(record)
        settings = stored_settings(record["settings"])
        task = Task({PAIR: PAIR, SINGLE: SINGLE}[tuple(record["fields"])], tuple(map(str, record["labels"])))
        return ModelFolder(
            path=path,
            settings=settings,
            vocabulary=_read_vocabulary(path, settings, record),
            vector_size=int(record["vector_size"]),
            training_hashes=hashes,
            training=record["training"],
            task=task,
            threshold=float(record["threshold"]),
            shares_table=bool(record["shares_table"]),
            backbone=Backbone(**record["backbone"]) if settings.encoder else None,
        )
    except OSError as error:
        raise broken(model, f"{Path(error.filename or path).name}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError, AttributeError, EOFError, RecursionError) as error:
        raise broken(model, f"{RECORD}, {HASHES} or the vocabulary in assets/ cannot be read") from error


def _read_vocabulary(path: Path, settings: Settings, record: dict[str, Any]) -> Lexicon:
    if settings.encoder:
        return WordPieces((path / PIECES).read_bytes().decode())
    return Vocabulary((path / WORDS).read_bytes().decode().splitlines(), float(record["unknown_scale"]))


def usual_threshold(settings: Settings) -> float:
    """Where no dev highlights chose one. A map that was taught by highlights falls off faster from its peak."""
    return 0.33 if settings.highlight_weight or settings.spans_only else 0.5


def broken(model: str | Path, cause: str) -> KerasplausError:
    return KerasplausError(f"{model}: the model folder is damaged ({cause}). Copy the whole folder again, or refit.")


def example_hashes(texts: Texts) -> Array:
    """Eight bytes an example, from its tokens, so that case and spacing do not hide one that was trained on."""
    lines = ("\t".join(map(" ".join, fields)) for fields in texts.token_lists())
    digests = (hashlib.blake2b(line.encode(errors="replace"), digest_size=8).digest() for line in lines)
    return np.frombuffer(b"".join(digests), "<u8")
