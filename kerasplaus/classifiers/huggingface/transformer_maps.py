"""The maps of a transformer, whether it has a classifier's head or answers a prompt.

Only inputs of equal length share a batch, so there is no padding to waste time on or to keep out of a map.
"""

import copy
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import numpy as np
import torch

from kerasplaus.arrays import Array
from kerasplaus.classifiers.classifier import Classifier
from kerasplaus.classifiers.huggingface.encoded import Encoded, has_pieces, lengths_of, links_of
from kerasplaus.classifiers.huggingface.transformer_files import Checkpoint
from kerasplaus.classifiers.huggingface.transformer_hooks import (
    AttentionSource,
    autograd,
    changed_vectors,
    finding_sources,
    remove_collecting_hooks,
    watched_attention,
)
from kerasplaus.data.batches import batches_by_length
from kerasplaus.data.texts import Texts
from kerasplaus.errors import KerasplausError, quoted
from kerasplaus.progress import progress

T = TypeVar("T")

OF_ATTENTION = ("attention", "rollout", "attention_gradients")
OF_VECTORS = ("gradients", "gradient_norms")
SENTENCE = "a dog runs in the park"  # any will do, to find out how a model is built
_GRADIENT_ROOM = 24_576  # pieces × layers whose states wait for the way back: 1.4 GB at BERT-base's width


class Transformer(Classifier):
    """A subclass says how an example becomes pieces, how those become logits, and which piece gives the answer.

    Attributes:
        model, tokenizer: those of transformers.
        limit: how many pieces it reads.
        room: how many pieces make a batch.
    """

    tokens_at_once = 20_000
    _passes = 1  # of the model, for one example's logits

    def __init__(self, checkpoint: Checkpoint, labels: Iterable[object], fields: tuple[str, ...] = ()) -> None:
        super().__init__(labels, name=checkpoint.name, fields=fields)
        self.model, self.tokenizer = checkpoint.model, checkpoint.tokenizer
        self._origin = {"model_revision": checkpoint.revision, "model_sha256": checkpoint.weights_sha256}
        self.limit = _most_pieces(self.model, self.tokenizer)
        self._input_limit = self.limit  # less any pieces of an answer that it must read too
        self.room = 1024 if self.model.device.type == "cpu" else 16_384
        if self.model.dtype in (torch.float16, torch.bfloat16):
            self.rounding = 0.05
        self._config = self.model.config.get_text_config()
        self._depth = getattr(self._config, "num_hidden_layers", None) or 1
        self._embedding = _word_embedding(self.model)
        self._sources: list[AttentionSource] = []
        if self._embedding is None:
            self._withhold(*OF_ATTENTION, *OF_VECTORS, because="it has no table with one vector for each piece")
        if not self.tokenizer.is_fast:
            self._withhold(*OF_ATTENTION, *OF_VECTORS, because="its tokeniser does not say where each piece stands")

    def record(self) -> dict[str, Any]:
        return super().record() | self._origin

    def __getstate__(self) -> dict[str, Any]:
        """For pickle: a twin of its modules, on the same weights, without what transformers left in them."""
        shared = {id(weight): weight for weight in self.model.parameters()}
        parts = {name: vars(self)[name] for name in ("model", "_config", "_embedding", "_sources")}
        with self._turn, autograd(False):
            twins = copy.deepcopy(parts, shared)
        remove_collecting_hooks(twins["model"])
        return vars(self) | twins

    # What a subclass writes.

    @abstractmethod
    def _encode(self, texts: Texts, *, whole: bool = False) -> list[Encoded]:
        """Each example's pieces, cut to the model's length unless they are wanted `whole`."""

    @abstractmethod
    def _logits(self, batch: list[Encoded], **options: Any) -> torch.Tensor:
        """(batch, labels) in float32, for examples of one length. The model is called with the `options`."""

    @abstractmethod
    def _readers(self, ids: torch.Tensor) -> torch.Tensor:
        """(batch, pieces): true at the pieces whose last states give the answer."""

    # The maps.

    def compute_probabilities(self, texts: Texts) -> Array:
        probabilities = np.empty((len(texts), len(self.labels)))
        for batch, logits in self._run(self._encode(texts), self._logits):
            probabilities[batch] = _array(logits.softmax(-1))
        return probabilities

    def compute_attention(self, texts: Texts, merge: str = "max") -> tuple[Array, Array]:
        """The last layer's, as the mean over its heads, from the piece that gives the answer."""

        def last_layer(_so_far: Any, layer: torch.Tensor) -> torch.Tensor:
            return layer

        return self._attend(texts, merge, last_layer)

    def compute_rollout(self, texts: Texts, merge: str = "max") -> Array:
        """How much of each word reaches that piece: its row of the product of (A + I)/2 over the layers."""

        def roll_on(so_far: Any, layer: torch.Tensor) -> torch.Tensor:
            mixing = (layer + torch.eye(layer.shape[1], device=layer.device)) / 2
            return mixing if so_far is None else mixing @ so_far

        return self._attend(texts, merge, roll_on)[1]

    def compute_gradients(self, texts: Texts, classes: Array, scales: Array, shares: Array) -> tuple[Array, Array]:
        """A scale moves a piece's vector from that of the padding token, at 0, to its own, at 1.

        Only a model with no padding token starts from zero. That serves badly where a layer norm comes next, as in
        DeBERTa-v3, since the norm undoes any scaling. Special pieces, the prompt and the positions stay as they are.
        """
        encoded, blank = self._encode(texts), self._blank()
        links = links_of(encoded, texts)
        example_of, point_of = np.divmod(np.arange(len(texts) * len(scales)), len(scales))  # of each run

        def slopes_of(runs: Array) -> tuple[Array, Array]:
            batch = [encoded[example] for example in example_of[runs]]
            settings = np.ones((len(batch), len(batch[0].ids)), np.float32)
            for row, run in zip(settings, runs, strict=True):
                row[links[example_of[run]].pieces] = scales[point_of[run]]
            scale = torch.tensor(settings, device=self.model.device, requires_grad=True)

            def fade(vectors: torch.Tensor) -> torch.Tensor:
                return (blank + scale[..., None] * (vectors - blank)).to(vectors.dtype)

            confidence = self._confidence(batch, classes[example_of[runs]], fade)
            return _array(torch.autograd.grad(confidence.sum(), scale)[0]), _array(confidence)

        slopes, values = np.zeros(texts.sentences.size), np.zeros(len(texts))
        for runs, (rows, confidence) in self._run_backward(lengths_of(encoded)[example_of], slopes_of):
            np.add.at(values, example_of[runs], shares[point_of[runs]] * confidence)
            for run, row in zip(runs, rows, strict=True):
                links[example_of[run]].share(shares[point_of[run]] * row, out=slopes)
        return slopes, values

    def compute_gradient_norms(self, texts: Texts, classes: Array) -> Array:
        def norms(batch: list[Encoded], their_classes: Array) -> torch.Tensor:
            nudge = self._nudge(batch)
            confidence = self._confidence(batch, their_classes, nudge.add)
            return torch.autograd.grad(confidence.sum(), nudge)[0].float().norm(dim=-1)

        return self._summed_by_word(texts, classes, norms)

    def compute_attention_gradients(self, texts: Texts, classes: Array) -> Array:
        """Each head's attention in the last layer is multiplied by its own slope, and then the heads are averaged."""

        def products(batch: list[Encoded], their_classes: Array) -> torch.Tensor:
            last_layers = []  # one for each pass: answers of several pieces may take several

            def keep_last(layer: int, weights: torch.Tensor) -> None:
                if layer == len(self._sources) - 1:
                    last_layers.append(weights)

            with watched_attention(self._sources, keep_last):
                confidence = self._confidence(batch, their_classes, self._nudge(batch).add, output_attentions=True)
            slopes = torch.autograd.grad(confidence.sum(), last_layers)
            rows = [
                self._as_read(batch, (weights.float() * slope).mean(1))
                for weights, slope in zip(last_layers, slopes, strict=True)
            ]
            return torch.stack(rows).sum(0)

        return self._summed_by_word(texts, classes, products)

    def compute_cut_off(self, texts: Texts) -> Array:
        """A word counts as read if any of its pieces is."""
        cut_off = np.zeros(texts.sentences.size, bool)
        long = np.flatnonzero(lengths_of(self._encode(texts, whole=True)) > self._input_limit)
        if len(long):
            cut_off[texts.examples.tokens_of(long)] = self._lost_words(texts.take(long))
        return cut_off

    def _lost_words(self, texts: Texts) -> Array:
        """Of examples that are too long, a flag for each token that loses all its pieces."""
        return has_pieces(self._encode(texts, whole=True), texts) & ~has_pieces(self._encode(texts), texts)

    def _attend(self, texts: Texts, merge: str, fold: Callable[[Any, Any], Any]) -> tuple[Array, Array]:
        """`fold(so far, layer)` takes in each layer's mean over its heads as it comes, so that none is kept."""

        def attend(batch: list[Encoded]) -> tuple[Array, Array]:
            folded = None

            def see(layer: int, weights: torch.Tensor) -> None:
                nonlocal folded
                folded = fold(folded if layer else None, weights.float().mean(1))

            with watched_attention(self._sources, see):
                logits = self._logits(batch, output_attentions=True)
            return _array(logits.softmax(-1)), _array(self._as_read(batch, folded))

        encoded = self._encode(texts)
        links = links_of(encoded, texts)
        probabilities, weights = np.empty((len(texts), len(self.labels))), np.zeros(texts.sentences.size)
        for batch, (answers, rows) in self._run(encoded, attend):
            probabilities[batch] = answers
            for example, row in zip(batch, rows, strict=True):
                links[example].merge(row, merge, out=weights)
        return probabilities, weights

    def _as_read(self, batch: list[Encoded], matrices: Any) -> torch.Tensor:
        """(batch, pieces): the row of each matrix that belongs to the reader, or the mean row of several readers."""
        readers = self._readers(self._ids(batch)).float()
        pieces = readers.shape[1]
        shares = readers / readers.sum(-1, keepdim=True)
        return (shares[:, None] @ matrices[:, :pieces, :pieces])[:, 0]

    def _summed_by_word(self, texts: Texts, classes: Array, by_piece: Callable[[list[Encoded], Array], Any]) -> Array:
        encoded = self._encode(texts)
        links, weights = links_of(encoded, texts), np.zeros(texts.sentences.size)

        def work(batch: Array) -> Array:
            return _array(by_piece([encoded[example] for example in batch], classes[batch]))

        for batch, rows in self._run_backward(lengths_of(encoded), work):
            for example, row in zip(batch, rows, strict=True):
                links[example].merge(row, "sum", out=weights)
        return weights

    def _confidence(self, batch: list[Encoded], classes: Array, change: Any, **options: bool) -> torch.Tensor:
        """Each example's probability of its class, when `change` is applied to the word vectors."""
        with changed_vectors(self._embedding, self._ids(batch), change):
            return self._logits(batch, **options).softmax(-1)[range(len(batch)), classes.tolist()]

    def _nudge(self, batch: list[Encoded]) -> torch.Tensor:
        """Zeros to add to the word vectors. The gradient by these is the gradient by the vectors."""
        return torch.zeros_like(self._embedding(self._ids(batch)), requires_grad=True)

    def _blank(self) -> Any:
        """The padding token's vector, or 0 if it has none. The table is called, since Gemma's scales its rows."""
        padding = self.tokenizer.pad_token_id
        if padding is None or padding >= len(self._embedding.weight):
            return 0.0
        with autograd(False):
            return self._embedding(torch.tensor(padding, device=self.model.device))

    # Running the model.

    def _run(self, encoded: list[Encoded], work: Callable[[list[Encoded]], T]) -> Iterator[tuple[Array, T]]:
        lengths = lengths_of(encoded)
        batches = batches_by_length(lengths, self.room, equal=True)
        return self._run_batches(batches, lengths, lambda batch: work([encoded[example] for example in batch]))

    def _run_backward(self, lengths: Array, work: Callable[[Array], T]) -> Iterator[tuple[Array, T]]:
        """The way back needs every layer's states, so a deeper model gets a smaller batch."""
        room = min(self.room, _GRADIENT_ROOM // (self._depth * self._passes))
        batches = batches_by_length(lengths, room, equal=True)
        return self._run_batches(batches, lengths, work, gradients=True)

    def _run_batches(
        self, batches: Iterable[Array], lengths: Array, work: Callable[[Array], T], *, gradients: bool = False
    ) -> Iterator[tuple[Array, T]]:
        """Each batch, and what `work` gives for it. One that does not fit in the device's memory is halved."""
        waiting, too_many = list(batches)[::-1], np.inf
        with progress(self.name, len(lengths), "inputs") as advance:
            while waiting:
                batch = waiting.pop()
                pieces = lengths[batch].sum()
                if pieces >= too_many and len(batch) > 1:
                    waiting += np.array_split(batch, 2)[::-1]
                    continue
                try:
                    with autograd(gradients):
                        answer = work(batch)
                except RuntimeError as error:
                    if not _is_out_of_memory(error):
                        raise
                    if len(batch) == 1:
                        raise KerasplausError(
                            f"The model {self.name} ran out of memory on {self.model.device}, with one input of "
                            f"{pieces:,} pieces. Use shorter texts, a smaller model, or a map that needs no gradients."
                        ) from error
                    waiting.append(batch)
                    too_many = pieces
                else:
                    yield batch, answer
                    advance(len(batch))

    def _ids(self, batch: list[Encoded]) -> torch.Tensor:
        return self._tensor([example.ids for example in batch])

    def _tensor(self, rows: list[list[int]]) -> torch.Tensor:
        """Rows of ids on the model's device. An id with no vector would crash a GPU beyond recovery."""
        largest = max(map(max, rows))
        if self._embedding is not None and largest >= len(self._embedding.weight):
            raise KerasplausError(
                f"The model {self.name} has no vector for the token "
                f"{quoted(self.tokenizer.convert_ids_to_tokens(largest))}, which was added to its tokeniser. "
                "Call resize_token_embeddings on the model, or remove that token from the text."
            )
        return torch.tensor(rows, device=self.model.device)

    def _inputs(self, batch: list[Encoded]) -> dict[str, torch.Tensor]:
        ids = self._ids(batch)
        inputs = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
        if batch[0].type_ids is not None:
            inputs["token_type_ids"] = torch.tensor([example.type_ids for example in batch], device=ids.device)
        return inputs

    # Finding out how the model is built.

    def _find_attention(self, example: Encoded) -> Any:
        """Run one example to find each layer's attention, and withhold the maps that this model cannot give.

        Returns:
            The model's output, with its hidden states, ready for gradients.
        """
        with autograd(True), finding_sources(self.model) as source_of:
            inputs = self._inputs([example])
            with changed_vectors(self._embedding, inputs["input_ids"], self._nudge([example]).add):
                output = self.model(**inputs, output_attentions=True, output_hidden_states=True)
            logit = output.logits.flatten()[0]
        if not logit.requires_grad:
            self._withhold(*OF_ATTENTION, *OF_VECTORS, because="no gradient leads from its answer to its word vectors")
            return output

        layers = [layer for layer in getattr(output, "attentions", None) or () if layer is not None]
        self._sources = [source for source in map(source_of, layers) if source is not None]
        pieces = len(example.ids)
        if not layers:
            self._withhold(*OF_ATTENTION, because="its layers return no attention weights")
        elif any(layer.shape[2:] != (pieces, pieces) for layer in layers):
            self._withhold(*OF_ATTENTION, because="its layers attend to windows or to pooled pieces, not to each piece")
        elif len(self._sources) < len(layers):
            self._withhold(*OF_ATTENTION, because="its layers hold their attention in a layout of their own")
        else:
            if len(layers) < self._depth or "hybrid" in (getattr(self._config, "layer_types", None) or ()):
                self._withhold("rollout", because="some of its layers, such as linear attention, mix with no weights")
            if torch.autograd.grad(logit, layers[-1], allow_unused=True, retain_graph=True)[0] is None:
                self._withhold("attention_gradients", because="the attention that it returns is only a copy")
        return output


def _array(tensor: torch.Tensor) -> Array:
    return tensor.detach().float().cpu().numpy()


def _is_out_of_memory(error: RuntimeError) -> bool:
    """Only CUDA has a class for it. The two wordings are those of MPS and of the CPU."""
    message = str(error)
    return isinstance(error, torch.OutOfMemoryError) or "out of memory" in message or "allocate memory" in message


def _word_embedding(model: Any) -> Any:
    reader = model.get_encoder() if model.config.is_encoder_decoder and model.can_generate() else model
    try:
        table = reader.get_input_embeddings()
    except NotImplementedError:  # CANINE hashes characters
        return None
    is_table = isinstance(getattr(table, "get_base_layer", lambda: table)(), torch.nn.Embedding)  # LoRA wraps one
    return table if is_table else None


def _most_pieces(model: Any, tokenizer: Any) -> int:
    """RoBERTa's positions start after its padding index. A tokeniser that knows no limit states a huge one."""
    positions = getattr(model.config.get_text_config(), "max_position_embeddings", None) or -1
    for name, table in model.named_modules():
        if name.endswith("embeddings.position_embeddings") and getattr(table, "padding_idx", None) is not None:
            positions -= table.padding_idx + 1
            break
    return int(min(tokenizer.model_max_length, positions if positions > 0 else 2**20))
