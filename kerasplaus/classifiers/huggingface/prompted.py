"""A language model that classifies by answering a prompt.

A label's logit is the log-likelihood of its answer: the sum over the answer's pieces, with no end token.
"""

import inspect
import sys
from collections.abc import Iterator, Mapping
from itertools import permutations
from typing import Any

import numpy as np
import torch
from transformers.cache_utils import DynamicCache, DynamicLayer, DynamicSlidingWindowLayer

from kerasplaus.arrays import Array
from kerasplaus.classifiers.huggingface.encoded import Encoded, lengths_of
from kerasplaus.classifiers.huggingface.prompt import Prompt, prompt_fields
from kerasplaus.classifiers.huggingface.shared_prefixes import Past, batches_by_prefix
from kerasplaus.classifiers.huggingface.transformer_files import Checkpoint
from kerasplaus.classifiers.huggingface.transformer_hooks import autograd
from kerasplaus.classifiers.huggingface.transformer_maps import OF_ATTENTION, SENTENCE, Transformer
from kerasplaus.data.texts import Texts
from kerasplaus.errors import KerasplausError, listed, quoted

LITTLE = 0.1  # of the model's probability: if all the answers together get less, the user is warned
_TRIED = 8  # examples, to find that out
_ALONE = -1  # in place of a group, for an input that is run whole


class PromptedClassifier(Transformer):
    """A decoder, or an encoder-decoder, with a prompt and each label's answer."""

    tokens_at_once = 10_000

    def __init__(self, checkpoint: Checkpoint, prompt: str, answers: Mapping[str, str]) -> None:
        super().__init__(checkpoint, list(answers), prompt_fields(prompt))
        if not self.tokenizer.is_fast:
            raise KerasplausError(
                f"The tokeniser of {self.name} does not say where each piece stands, so a text cannot be told from "
                "its prompt. Give `kerasplaus.wrap` a function that prompts the model."
            )
        self._has_encoder = self.model.config.is_encoder_decoder
        self.prompt = Prompt(prompt, self.tokenizer, is_continued=not self._has_encoder)
        self.answers = list(answers.values())
        self._answer_ids = [self.prompt.answer_ids(answer) for answer in self.answers]
        self._check_answers()
        self._lead_ins = _lead_ins(self._answer_ids)
        self._passes = len(self._lead_ins)
        if not self._has_encoder:
            self._input_limit -= max(map(len, self._lead_ins))
        self.prompt.encode(("a",) * len(self.prompt.fields), self._input_limit)  # a prompt that is too long is refused

        self._cache_argument = None
        example = Encoded(self.prompt.answer_ids(SENTENCE)[: self.limit])
        if self._has_encoder:
            self._withhold(*OF_ATTENTION, because="its encoder and its decoder each attend to the input")
        else:
            self._cache_argument = self._find_cache_argument(example)
            if self.offers("attention"):
                self._find_attention(example)

    def record(self) -> dict[str, Any]:
        answers = dict(zip(self.own_labels, self.answers, strict=True))
        dated = {"prompt_date": self.prompt.chat.date} if self.prompt.chat.date else {}
        return super().record() | {"prompt": self.prompt.text, "answers": answers} | dated

    def compute_probabilities(self, texts: Texts) -> Array:
        return self._log_likelihoods(self._encode(texts)).softmax(-1).numpy()

    def cautions(self, texts: Texts) -> list[str]:
        cautions = super().cautions(texts)
        if len(texts):
            tried = texts.take(np.unique(np.linspace(0, len(texts) - 1, _TRIED).astype(int)))
            with self._turn:
                share = self._log_likelihoods(self._encode(tried)).exp().sum(-1).mean().item()
            if share < LITTLE:
                cautions.append(
                    f"The answers {listed(self.answers)} together get little of the probability of {self.name}: "
                    f"{share:.2%}, as the mean of {len(tried)} tried. It would rather write something else, so its "
                    "choice among them may mean little. Ask for these answers in the prompt, and try their capitals."
                )
        return cautions

    def _encode(self, texts: Texts, *, whole: bool = False) -> list[Encoded]:
        limit = sys.maxsize if whole else self._input_limit
        return [self.prompt.encode(strings, limit) for strings in texts.strings()]

    def _readers(self, ids: torch.Tensor) -> torch.Tensor:
        """The input's last piece gives the answer's first."""
        readers = torch.zeros_like(ids, dtype=torch.bool)
        readers[:, -1] = True
        return readers

    def _log_likelihoods(self, encoded: list[Encoded]) -> torch.Tensor:
        """(examples, labels), with no piece run twice where that can be helped."""
        found = np.empty((len(encoded), len(self.answers)), np.float32)
        groups = self._sharing_groups(lengths_of(encoded))
        for group in np.unique(groups):
            members = np.flatnonzero(groups == group)
            examples = [encoded[member] for member in members]
            answered = self._run(examples, self._logits) if group == _ALONE else self._run_sharing(examples)
            for batch, logits in answered:
                found[members[batch]] = logits.cpu().numpy()
        return torch.from_numpy(found)

    def _sharing_groups(self, lengths: Array) -> Array:
        """A number for each input. Those with the same may share a batch and the states of their start.

        With LongRoPE, a pass that is longer than some length gives every piece another position vector. So inputs on
        two sides of that length share nothing, and nor does one that its answer would carry across it.
        """
        if self._cache_argument is None:
            return np.full(len(lengths), _ALONE)
        switches = _longrope_lengths(self._config)
        side = np.searchsorted(switches, lengths)
        side_with_answer = np.searchsorted(switches, lengths + max(map(len, self._lead_ins)))
        return np.where(side == side_with_answer, side, _ALONE)

    def _run_sharing(self, encoded: list[Encoded]) -> Iterator[tuple[Array, torch.Tensor]]:
        past = Past()
        return self._run_batches(
            batches_by_prefix([example.ids for example in encoded], self.room),
            lengths_of(encoded),
            lambda batch: self._logits([encoded[example] for example in batch], past),
        )

    def _logits(self, batch: list[Encoded], past: Past | None = None, **options: Any) -> torch.Tensor:
        """With a `past`, the examples may differ in length."""
        states = self.model.get_encoder()(**self._inputs(batch)) if self._has_encoder else None
        likelihoods = {}
        for lead_in, labels in self._lead_ins.items():
            if self._has_encoder:
                rows = [[self.model.generation_config.decoder_start_token_id, *lead_in]] * len(batch)
                logits = self.model(encoder_outputs=states, decoder_input_ids=self._tensor(rows)).logits
            else:
                rows = [[*example.ids, *lead_in] for example in batch]
                logits = self._last_logits(rows, len(lead_in) + 1, past, **options)
            of_pieces = logits.float().log_softmax(-1)  # (batch, the answer's pieces, vocabulary)
            for label in labels:
                ids = self._answer_ids[label]
                likelihoods[label] = of_pieces[:, range(len(ids)), ids].sum(-1)
        return torch.stack([likelihoods[label] for label in range(len(self.answers))], dim=1)

    def _last_logits(self, rows: list[list[int]], count: int, past: Past | None, **options: Any) -> torch.Tensor:
        """(rows, count, vocabulary): what a decoder expects after each of the last `count` pieces of each row."""
        lengths = [len(row) for row in rows]
        # No piece sees what follows it, so padding at the end needs no mask, and may be any piece.
        ids = self._tensor([row + row[-1:] * (max(lengths) - len(row)) for row in rows])
        start, cache = 0, DynamicCache()
        if past is not None:
            start, layers = past.resume(rows, most=min(lengths) - count)
            for layer, (keys, values) in enumerate(layers):
                cache.update(keys, values, layer)
            options |= {str(self._cache_argument): cache, "use_cache": True}

        # The output layer is a large part of a small model, so it gets only the states that matter.
        places = torch.tensor([range(length - count - start, length - start) for length in lengths], device=ids.device)

        def choose(_module: Any, arguments: Any) -> torch.Tensor:
            return arguments[0].take_along_dim(places[..., None], dim=1)

        with self.model.get_output_embeddings().register_forward_pre_hook(choose):
            logits = self.model(input_ids=ids[:, start:], attention_mask=torch.ones_like(ids), **options).logits
        if past is not None:
            past.rows, past.layers = rows, [(layer.keys, layer.values) for layer in cache.layers]
        return logits

    def _find_cache_argument(self, example: Encoded) -> str | None:
        """What the model calls its cache of keys and values. None if it keeps more, as a recurrent layer does."""
        with autograd(False):
            output = self.model(**self._inputs([example]), use_cache=True)
        caches = [value for value in output.values() if type(value) is DynamicCache]
        if not caches or any(type(each) not in (DynamicLayer, DynamicSlidingWindowLayer) for each in caches[0].layers):
            return None
        return "cache" if "cache" in inspect.signature(self.model.forward).parameters else "past_key_values"

    def _check_answers(self) -> None:
        spelt = list(zip(self.answers, self._answer_ids, strict=True))
        for answer, ids in spelt:
            if not ids or self.tokenizer.unk_token_id in ids:
                raise KerasplausError(f"The model {self.name} has no pieces to spell {quoted(answer)}. Reword it.")
        for (short, start), (long, ids) in permutations(spelt, 2):
            if ids == start:
                raise KerasplausError(
                    f"To the model {self.name}, {quoted(short)} and {quoted(long)} are the same answer. "
                    "Give each label its own."
                )
            if ids[: len(start)] == start:
                raise KerasplausError(
                    f"To the model {self.name}, the answer {quoted(long)} starts with {quoted(short)}, and so could "
                    "never be the likelier. Reword one of them, as LABEL=ANSWER in --model-labels (in `load`, "
                    "labels={LABEL: ANSWER})."
                )


def _longrope_lengths(config: Any) -> list[int]:
    """The lengths past which a model changes its position vectors. Each kind of layer may have its own."""
    stated = getattr(config, "rope_parameters", None) or {}
    ropes = [rope for rope in (stated, *stated.values()) if isinstance(rope, dict)]
    return sorted(rope["original_max_position_embeddings"] for rope in ropes if rope.get("rope_type") == "longrope")


def _lead_ins(answers: list[list[int]]) -> dict[tuple[int, ...], list[int]]:
    """What the model must read after the prompt, in one pass each, and the answers that each pass scores.

    To score an answer it reads all of it but the last piece. So answers of one piece need no pass of their own.
    """
    passes: dict[tuple[int, ...], list[int]] = {}
    for label in sorted(range(len(answers)), key=lambda each: -len(answers[each])):
        needed = tuple(answers[label][:-1])
        lead_in = next((each for each in passes if each[: len(needed)] == needed), needed)
        passes.setdefault(lead_in, []).append(label)
    return passes
