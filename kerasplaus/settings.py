"""Everything that decides what `fit` trains, and the named presets."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

from kerasplaus.errors import KerasplausError, choices

ATTENTION_SCORES = ("general", "dot", "cosine", "additive")
ACTIVATIONS = ("relu", "tanh")
STRATEGIES = ("auto", "mirrored", "multi-worker")
SEVERAL = 3  # a word in fewer distinct texts may be someone's secret, and a model folder lists its words


class Suggested(float):
    """A weight that a preset or an earlier model suggests. `fit` drops it if the data has nothing for it to act on."""


class Usual(int):
    """A number of epochs that nobody asked for. `fit` doubles it for a pretrained encoder with little data."""


class _ByEncoder:
    """Stands for a default that depends on the encoder."""

    def __repr__(self) -> str:
        return "<by encoder>"


_BY_ENCODER: Any = _ByEncoder()
_DEFAULTS = {  # with the BiLSTM, and with a pretrained encoder
    "saturate": (False, True),
    "train_vectors": (True, False),
    "dropout": (0.2, 0.1),
    "epochs": (5, Usual(3)),
    "batch_size": (128, 16),
    "dev_map_weight": (0.0, 1.0),
    "highlight_weight": (0.0, Suggested(2.0)),
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The model's shape and how it is trained. The defaults are the paper's model with the `general` score.

    An `encoder` brings other defaults for `saturate`, `train_vectors`, `dropout`, `epochs`, `batch_size`,
    `dev_map_weight` and `highlight_weight`. Give it when you make the settings, since `dataclasses.replace` keeps
    the old ones.

    Args:
        encoder: a pretrained transformer to use in place of the BiLSTM, as `hf:NAME` or `hf:FOLDER`.
        units: of the LSTM, in each direction.
        attention_score: `general`, `dot`, `cosine` or `additive`.
        attention_units: the width of the attention block's output.
        hidden_units: of the classifier.
        activation: of the classifier: `relu` or `tanh`.
        align: compare a pair's sentences word by word before attending.
        saturate: make attention from σ(s) in place of exp(s), so that many words can share the top weight.
        spans_only: train two passes: a selector marks words, and a reader gives the label from those alone.
        kept_share: for a spans-only model, set the threshold so that it reads this share of the dev tokens. By default
            that is the share that people highlighted, in the dev sentences that have a highlight.
        train_vectors: False freezes the word vectors.
        min_count: a training word stays unknown unless it is in this many distinct texts, or pairs with distinct
            premises. Whoever gets the model can read its words. A word that has a vector needs at most 3.
        dropout: on the word vectors and before the classifier.
        epochs: of each pass.
        batch_size: over all devices together.
        learning_rate: the peak. It warms up, and then falls along a cosine.
        encoder_learning_rate: the peak for a pretrained encoder's own weights, which must move far less.
        weight_decay: as in AdamW. The word table and a pretrained encoder are exempt.
        seed: for the first weights, the batches, dropout and any held-out examples.
        dev_map_weight: the epoch kept has the best dev macro F1 plus this times its attention's average precision.
        teacher_weight: a teacher's share of the target, where there is a gold label too.
        highlight_weight: how hard attention is pulled towards people's highlights. A map that is taught so can look
            right and hide the model's reason; `spans_only` prevents that.
        heuristic_weight: how hard it is pulled towards the word-similarity heuristic.
        entropy_weight: how hard it is pushed onto few words.
        diversity_weight: how hard a sentence's states are pushed apart.

    Examples:
        >>> Settings(units=64, highlight_weight=2.0, spans_only=True).epochs
        5
        >>> Settings(encoder="hf:sentence-transformers/all-MiniLM-L6-v2").batch_size
        16
    """

    encoder: str | None = None
    units: int = 300
    attention_score: str = "general"
    attention_units: int = 128
    hidden_units: int = 300
    activation: str = "relu"
    align: bool = False
    saturate: bool = _BY_ENCODER
    spans_only: bool = False
    kept_share: float | None = None
    train_vectors: bool = _BY_ENCODER
    min_count: int = SEVERAL
    dropout: float = _BY_ENCODER

    epochs: int = _BY_ENCODER
    batch_size: int = _BY_ENCODER
    learning_rate: float = 0.002
    encoder_learning_rate: float = 0.00005
    weight_decay: float = 0.05
    seed: int = 0
    dev_map_weight: float = _BY_ENCODER
    teacher_weight: float = 0.7

    highlight_weight: float = _BY_ENCODER
    heuristic_weight: float = 0.0
    entropy_weight: float = 0.0
    diversity_weight: float = 0.0

    def __post_init__(self) -> None:
        for name, (of_bilstm, of_pretrained) in _DEFAULTS.items():
            if getattr(self, name) is _BY_ENCODER:
                object.__setattr__(self, name, of_bilstm if self.encoder is None else of_pretrained)
        if self.encoder is not None:
            is_named = isinstance(self.encoder, str) and self.encoder.startswith("hf:") and self.encoder != "hf:"
            self._require("encoder", is_named, "hf:NAME, for a model on the Hugging Face hub, or hf:FOLDER")
            self._require("align", not self.align, "off with a pretrained encoder, which reads a pair as one input")
            self._require(
                "train_vectors", not self.train_vectors, "off with a pretrained encoder, whose table is frozen"
            )
        for name in ("units", "attention_units", "hidden_units", "epochs", "batch_size", "min_count"):
            value = getattr(self, name)
            self._require(name, isinstance(value, int) and value >= 1, "a whole number, 1 or more")
        for name in (
            "weight_decay",
            "highlight_weight",
            "heuristic_weight",
            "entropy_weight",
            "diversity_weight",
            "dev_map_weight",
        ):
            self._require(name, 0 <= getattr(self, name) < math.inf, "0 or more")
        for name in ("learning_rate", "encoder_learning_rate"):
            self._require(name, 0 < getattr(self, name) < math.inf, "above 0")
        self._require("teacher_weight", 0 <= self.teacher_weight <= 1, "from 0 to 1")
        if self.kept_share is not None:
            self._require("kept_share", 0 < self.kept_share < 1, "above 0 and below 1")
            self._require("kept_share", self.spans_only, "left out, unless the model is spans-only")
        self._require("dropout", 0 <= self.dropout < 1, "at least 0 and below 1")
        self._require("seed", isinstance(self.seed, int) and 0 <= self.seed < 2**32, "a whole number, 0 to 2^32 - 1")
        self._require("attention_score", self.attention_score in ATTENTION_SCORES, " or ".join(ATTENTION_SCORES))
        self._require("activation", self.activation in ACTIVATIONS, " or ".join(ACTIVATIONS))

    def _require(self, name: str, holds: bool, wanted: str) -> None:
        if not holds:
            raise KerasplausError(f"{name} is {getattr(self, name)!r}. It must be {wanted}.")

    def inherited(self) -> "Settings":
        """A trained model's settings, for a run on other data."""
        weight, min_count = Suggested(self.highlight_weight), max(self.min_count, SEVERAL)
        return dataclasses.replace(self, highlight_weight=weight, min_count=min_count)

    def continued(self) -> "Settings":
        """For adapting a trained model: a step small enough not to undo what it knows."""
        return dataclasses.replace(self.inherited(), learning_rate=min(self.learning_rate, 0.0005))

    @classmethod
    def preset(cls, name: str, **changes: Any) -> "Settings":
        """The settings of a shipped model, or those for `reviews`, with any changes.

        Examples:
            >>> Settings.preset("paper", units=64).attention_score
            'dot'
        """
        if name not in PRESETS:
            raise KerasplausError(f'Unknown preset "{name}". Use {choices(list(PRESETS))}.')
        return dataclasses.replace(PRESETS[name], **changes)


# These fix which weights a model has and what they mean, so a model that is continued must keep them.
ARCHITECTURE = (
    "encoder",
    "units",
    "attention_score",
    "attention_units",
    "hidden_units",
    "activation",
    "align",
    "saturate",
)

PRESETS = {
    "paper": Settings(attention_score="dot", dropout=0.25),
    "plausible": Settings(
        units=160,
        align=True,
        train_vectors=False,
        min_count=20,
        dropout=0.2,
        epochs=5,
        learning_rate=0.0015,
        weight_decay=0.1,
        dev_map_weight=1.0,
        highlight_weight=Suggested(2.5),
    ),
    "faithful": Settings(
        units=160,
        align=True,
        spans_only=True,
        kept_share=0.39,
        train_vectors=False,
        min_count=1_000_000,  # no word is new, so the reader trains no row and the passes can share their table
        dropout=0.15,
        epochs=4,
        learning_rate=0.002,
        weight_decay=0.1,
        highlight_weight=Suggested(1.0),
    ),
    "reviews": Settings(
        units=64,
        saturate=True,
        train_vectors=False,
        dropout=0.35,
        epochs=4,
        batch_size=32,
        learning_rate=0.004,
        dev_map_weight=1.0,
        highlight_weight=Suggested(2.0),
    ),
}
SHIPPED = ("paper", "plausible", "faithful")
