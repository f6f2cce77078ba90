"""Pairs a second, in training and in inference: ours beside the same model in stock Keras layers and in PyTorch.

    python benchmarks/speed.py --data FILE

Every row runs on the CPU with the same sizes and threads, and a training step includes the optimiser. Beforehand, each
row cuts the whole file into the batches that suit it: ours keeps a premise's pairs together, and the others sort by
both lengths. It is timed on a fixed sample of those batches, or with a large `--pairs` on all of them. Stock Keras has
our training step and optimiser, so it differs only in the encoder. After one warm-up round, the rows take turns in each
round, so that a slow spell of the machine falls on all of them.
"""

import argparse
import dataclasses
import importlib.util
import os
import sys
import time
from collections.abc import Callable, Sequence

import keras
import numpy as np
import tensorflow as tf
from speed_batches import length_sorted_batches, one_pair_a_premise, padding_share, sample_batches, tokens_a_pair
from tqdm import trange

from kerasplaus.data.corpus import read_pairs
from kerasplaus.data.pairs import Pair
from kerasplaus.data.segments import Array
from kerasplaus.data.tokenized import TokenizedPairs
from kerasplaus.data.vocabulary import Vocabulary
from kerasplaus.errors import KerasplausError
from kerasplaus.models.batching import plan_batches
from kerasplaus.models.inference import Runner
from kerasplaus.models.nli import build_nli_model
from kerasplaus.settings import Settings
from kerasplaus.training.examples import Batch, Examples
from kerasplaus.training.optimizer import LazyAdam
from kerasplaus.training.step import build_train_step

VECTOR_SIZE = 300
OURS, UNSHARED, STOCK = "kerasplaus", "kerasplaus, no shared premise", "Keras, stock layers"

Passes = tuple[Callable[[], None], Callable[[], None]]  # once over all batches: training, inference


@dataclasses.dataclass(frozen=True)
class Row:
    name: str
    pairs: int
    passes: Passes


def keras_passes(settings: Settings, vocabulary: Vocabulary, *, packed: bool) -> Callable[[list[Batch]], Passes]:
    """One traced model, and a function that makes its passes over any batches."""
    model = build_nli_model(settings, len(vocabulary), VECTOR_SIZE, packed=packed)
    optimizer = LazyAdam(settings.learning_rate)
    optimizer.build(model.trainable_weights)
    step, runner = build_train_step(model, optimizer, settings, tf.distribute.get_strategy()), Runner(model, vocabulary)

    def over(batches: list[Batch]) -> Passes:
        tensors = tf.nest.map_structure(tf.constant, batches)

        def train() -> None:
            for batch in tensors:
                step(batch)

        def infer() -> None:
            for batch in tensors:
                runner.step(batch.ids)

        return train, infer

    return over


def build_rows(pairs: Sequence[Pair], count: int, settings: Settings) -> tuple[list[Row], str]:
    """The rows of the table, and a note on what they run."""
    whole = TokenizedPairs.of(pairs)
    vocabulary, size = Vocabulary(whole.words), settings.batch_size
    rng, wanted = np.random.default_rng(settings.seed), -(-count // size)
    shared, apart = Examples.of(pairs, whole, vocabulary), one_pair_a_premise(whole, rng)
    unshared = Examples.of([pairs[i] for i in apart], whole.take(apart), vocabulary)

    ours = keras_passes(settings, vocabulary, packed=True)
    rows, lengths = [], []
    for name, examples in ((OURS, shared), (UNSHARED, unshared)):
        plan = sample_batches(examples.tokens, plan_batches(examples.tokens, size, rng), wanted)
        rows.append(Row(name, sum(map(len, plan)), ours([examples.batch(batch) for batch in plan])))
        lengths.append(tokens_a_pair(examples.tokens, plan))

    plan = sample_batches(whole, length_sorted_batches(whole, size), wanted)
    batches, count = [shared.batch(batch) for batch in plan], sum(map(len, plan))
    rows.append(Row(STOCK, count, keras_passes(settings, vocabulary, packed=False)(batches)))
    threads = tf.config.threading.get_intra_op_parallelism_threads() or available_cores()
    versions = f"TensorFlow {tf.__version__}, Keras {keras.__version__}"
    if importlib.util.find_spec("torch"):
        import torch
        from speed_torch import torch_passes

        torch.set_num_threads(threads)
        versions += f", PyTorch {torch.__version__}"
        for name, packed in (("PyTorch, packed", True), ("PyTorch, unmasked", False)):
            rows.append(
                Row(name, count, torch_passes(settings, (len(vocabulary), VECTOR_SIZE), batches, packed=packed))
            )
    else:
        print("PyTorch is not installed, so its rows are left out. Install the benchmark extra.", file=sys.stderr)

    return rows, (
        f"{len(plan)} batches of {size} from {len(whole):,} pairs. "
        f"Tokens a pair: {2 * whole.sentences.lengths.mean():.1f} "
        f"in the file, {lengths[0]:.1f} and {lengths[1]:.1f} in our two rows, {tokens_a_pair(whole, plan):.1f} in the "
        f"others, whose batches are {padding_share(whole, plan):.0%} padding. "
        f"{settings.units} units, {len(vocabulary):,} words, {threads} threads. {versions}."
    )


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def measure(rows: list[Row], rounds: int) -> dict[str, Array]:
    """Each row's pairs a second, as (rounds, [training, inference])."""
    rates = {row.name: np.empty((1 + rounds, 2)) for row in rows}
    for turn in trange(1 + rounds, desc="rounds", leave=False, disable=None):
        for task in (0, 1):
            for row in rows[turn % len(rows) :] + rows[: turn % len(rows)]:
                start = time.perf_counter()
                row.passes[task]()
                rates[row.name][turn, task] = row.pairs / (time.perf_counter() - start)
    return {name: each[1:] for name, each in rates.items()}  # the first round traces, and fills the kernel caches


def tables(rates: dict[str, Array]) -> str:
    """Markdown: the median and range of each rate, then the ratios of the medians."""
    lines = ["| Pairs a second: median (range) | Training | Inference |", "|---|---:|---:|"]
    for name, rounds in rates.items():
        cells = (f"{np.median(task):,.0f} ({task.min():,.0f}–{task.max():,.0f})" for task in rounds.T)
        lines.append(f"| {name} | {' | '.join(cells)} |")

    medians = {name: np.median(rounds, axis=0) for name, rounds in rates.items()}
    peers = {"stock Keras": medians[STOCK]}
    if in_torch := [median for name, median in medians.items() if name.startswith("PyTorch")]:
        peers["the fastest PyTorch"] = np.max(in_torch, axis=0)
    lines += ["", "| Ratio | Training | Inference |", "|---|---:|---:|"]
    for name in (OURS, UNSHARED):
        for peer, median in peers.items():
            training, inference = medians[name] / median
            lines.append(f"| {name} ÷ {peer} | {training:.2f} | {inference:.2f} |")
    return "\n".join(lines)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", default="esnli:dev", help="labelled pairs (default: %(default)s)")
    parser.add_argument("--pairs", type=int, default=1536, help="about how many to time (default: %(default)s)")
    parser.add_argument("--rounds", type=int, default=5, help="timed rounds (default: %(default)s)")
    parser.add_argument("--units", type=int, default=Settings().units, help="of the LSTM (default: %(default)s)")
    options = parser.parse_args(arguments)
    if min(options.pairs, options.rounds, options.units) < 1:
        parser.error("--pairs, --rounds and --units must be 1 or more.")
    try:
        pairs = read_pairs(options.data)
    except KerasplausError as error:
        sys.exit(f"Error: {error}")
    if pairs[0].label is None:
        sys.exit(f"Error: {options.data} has no labels, and training needs them.")

    rows, note = build_rows(pairs, options.pairs, Settings(units=options.units))
    print(tables(measure(rows, options.rounds)), f"{note} {options.rounds} rounds.", sep="\n\n")


if __name__ == "__main__":
    tf.config.set_visible_devices([], "GPU")
    tf.config.threading.set_intra_op_parallelism_threads(available_cores())
    main()
