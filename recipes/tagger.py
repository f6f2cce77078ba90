"""A small tagger on the frozen teacher's states: for each word, the chance that a person highlights it."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from kerasplaus import Pair

WIDTH, EPOCHS, BATCH_SIZE, DROPOUT = 192, 7, 32, 0.2
FEATURES = 4 * 384  # four of the teacher's layers
LAST_POSITION = 63


@dataclass(frozen=True)
class Reading:
    """What the teacher made of one pair."""

    texts: tuple[str, str]
    probabilities: NDArray[np.float32]
    states: NDArray[np.float16]  # (the premise's words and then the hypothesis's, features)
    premise_length: int


def load_readings(chunk: Path) -> list[Reading]:
    with np.load(chunk) as stored:
        texts, lengths = json.loads(str(stored["texts"])), stored["lengths"]
        states = np.split(stored["states"], lengths.sum(axis=1).cumsum()[:-1])
        return list(map(Reading, map(tuple, texts), stored["probabilities"], states, lengths[:, 0]))


class Tagger(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Sequential(nn.LayerNorm(FEATURES), nn.Dropout(DROPOUT), nn.Linear(FEATURES, WIDTH))
        self.verdict = nn.Linear(3, WIDTH)
        self.places = nn.Embedding(2 * (LAST_POSITION + 1), WIDTH)
        nn.init.normal_(self.places.weight, std=0.1)
        layer = nn.TransformerEncoderLayer(WIDTH, 4, 2 * WIDTH, DROPOUT / 2, "gelu", batch_first=True, norm_first=True)
        self.layers = nn.TransformerEncoder(layer, 2, nn.LayerNorm(WIDTH), enable_nested_tensor=False)
        self.logit = nn.Linear(WIDTH, 1)

    def forward(self, batch: Sequence[Reading]) -> Tensor:
        """One logit for each word of the batch, end to end."""
        lengths = torch.tensor([len(reading.states) for reading in batch])
        premise_lengths = torch.tensor([reading.premise_length for reading in batch])[:, None]
        position = torch.arange(int(lengths.max()))
        real, second = position < lengths[:, None], position >= premise_lengths
        place = (position - second * premise_lengths).clamp(max=LAST_POSITION) + second * (LAST_POSITION + 1)
        verdicts = self.verdict(torch.tensor(np.array([reading.probabilities for reading in batch])))
        hidden = self.places(place) + verdicts[:, None]
        hidden[real] += self.words(torch.tensor(np.concatenate([reading.states for reading in batch])).float())
        return self.logit(self.layers(hidden, src_key_padding_mask=~real))[real][:, 0]


def train_tagger(readings: Sequence[Reading], pairs: Iterable[Pair], *, seed: int) -> Tagger:
    """Per-word cross-entropy against the annotators' mean."""
    torch.manual_seed(seed)
    shares = {(pair.premise, pair.hypothesis): _flags(pair).mean(axis=0) for pair in pairs if pair.premise_highlights}
    readings = [reading for reading in readings if reading.texts in shares]
    tagger, rng = Tagger(), np.random.default_rng(seed)
    optimizer = torch.optim.AdamW(tagger.parameters(), weight_decay=0.1, fused=True)
    steps = EPOCHS * -(-len(readings) // BATCH_SIZE)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-3, total_steps=steps, pct_start=0.1)
    for _ in range(EPOCHS):
        batches = list(_batches(readings, rng.normal(0, 1.5, len(readings))))
        for number in rng.permutation(len(batches)):
            batch = [readings[i] for i in batches[number]]
            target = torch.tensor(np.concatenate([shares[reading.texts] for reading in batch]))
            optimizer.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(tagger(batch), target).backward()
            optimizer.step()
            schedule.step()
    return tagger.eval()


@torch.inference_mode()
def tag(tagger: Tagger, readings: Sequence[Reading]) -> list[list[NDArray[np.float32]]]:
    """For each pair, the chances over its premise and over its hypothesis."""
    maps = {}
    for numbers in _batches(readings, np.zeros(len(readings))):
        batch = [readings[i] for i in numbers]
        chances = tagger(batch).sigmoid()
        for number, both in zip(numbers, chances.split([len(reading.states) for reading in batch]), strict=True):
            maps[number] = np.split(both.numpy(), [readings[number].premise_length])
    return [maps[number] for number in range(len(readings))]


def _flags(pair: Pair) -> NDArray[np.float32]:
    return np.hstack([pair.premise_highlights, pair.hypothesis_highlights]).astype(np.float32)


def _batches(readings: Sequence[Reading], jitter: NDArray[np.float64]) -> Iterator[list[int]]:
    order = np.argsort(jitter + [len(reading.states) for reading in readings], kind="stable").tolist()
    return (order[start : start + BATCH_SIZE] for start in range(0, len(order), BATCH_SIZE))
