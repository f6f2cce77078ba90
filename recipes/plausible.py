"""Rebuild the shipped model `plausible`. recipes/README.md gives the commands.

Each step keeps its result in --work, so an interrupted run continues where it stopped.
"""

import argparse
import dataclasses
import gzip
import json
import logging
import random
import time
from collections.abc import Iterable
from itertools import zip_longest
from pathlib import Path
from typing import Any

from minimal_pairs import Maker

import kerasplaus
from kerasplaus import Pair, Settings
from kerasplaus.cli.threads import share_cores
from kerasplaus.files import replacing

CHUNK = 2000
LONGEST = 650  # characters of a pair; MultiNLI has a few broken rows of thousands of words
MOST_ANNOTATED = 20_000  # that the tagger learns from: their states are held in memory
RULE_MADE = {"roles": 9000, "negation": 3500, "numbers": 3000, "names": 3500, "near_words": 1500, "nonsense": 600}
FIRST_STAGE = dataclasses.replace(
    Settings.preset("plausible"),
    min_count=1,
    dropout=0.3,
    epochs=11,
    learning_rate=0.0025,
    dev_map_weight=0.0,
    highlight_weight=4.5,
)

log = logging.getLogger("kerasplaus.recipe")


def read(source: str) -> list[Pair]:
    if ".jsonl" not in source:
        return kerasplaus.read_pairs(source)
    with (gzip.open if source.endswith(".gz") else open)(source, "rt", encoding="utf-8") as file:
        rows = [json.loads(line) for line in file if line.strip()]
    keys = ("premise", "hypothesis", "sentence1", "sentence2")
    return kerasplaus.read_pairs([row for row in rows if sum(len(row.get(key, "")) for key in keys) < LONGEST])


def words_of(sentence: str) -> str:
    """Some copies of a corpus differ only in spacing or a last full stop."""
    return "".join(filter(str.isalnum, sentence.lower()))


def let_the_teacher_read(corpora: dict[str, list[Pair]], annotated: Iterable[str], work: Path, minutes: float) -> None:
    """The annotated corpora first, which the tagger needs, and then the others in turn until the time is up."""
    plans = {}
    for name, pairs in corpora.items():
        texts = random.Random(0).sample([pair.texts for pair in pairs], len(pairs))
        starts = range(0, len(texts), CHUNK)
        plans[name] = [(work / f"{name}-{start // CHUNK:03d}.npz", texts[start : start + CHUNK]) for start in starts]
    needed = [job for name in annotated for job in plans[name]][: MOST_ANNOTATED // CHUNK]
    others = [job for turn in zip_longest(*plans.values()) for job in turn if job]
    teacher, end = None, time.monotonic() + 60 * minutes
    for number, (chunk, texts) in enumerate(needed + others):
        if not chunk.exists() and (number < len(needed) or time.monotonic() < end):
            from teacher import Teacher

            log.info(f"The teacher reads {chunk.stem}.")
            teacher = teacher or Teacher()
            teacher.read(texts, chunk)


def write_lessons(annotated: dict[str, list[Pair]], work: Path) -> None:
    """Beside each chunk, the teacher's probabilities at temperature 2 and the tagger's maps, as `predict` would."""
    import torch
    from tagger import Tagger, load_readings, tag, train_tagger

    if not (weights := work / "tagger.pt").exists():
        chunks = [chunk for name in annotated for chunk in sorted(work.glob(f"{name}-*.npz"))][
            : MOST_ANNOTATED // CHUNK
        ]
        readings = [reading for chunk in chunks for reading in load_readings(chunk)]
        trained = train_tagger(readings, (pair for pairs in annotated.values() for pair in pairs), seed=0)
        with replacing(weights) as draft:
            torch.save(trained.state_dict(), draft)
    tagger = Tagger().eval()
    tagger.load_state_dict(torch.load(weights))
    for chunk in sorted(work.glob("*-*.npz")):
        if chunk.with_suffix(".jsonl").exists():
            continue
        readings = load_readings(chunk)
        with replacing(chunk.with_suffix(".jsonl")) as draft, draft.open("w", encoding="utf-8") as file:
            for reading, maps in zip(readings, tag(tagger, readings), strict=True):
                softened = reading.probabilities.astype(float) ** 0.5
                record = {"probabilities": (softened / softened.sum()).round(4).tolist()}
                for field, text, chances in zip(Pair.fields, reading.texts, maps, strict=True):
                    # Where nobody would highlight a word, as in a neutral premise, the map would be only noise.
                    kept = (chances.astype(float) * (chances.sum() >= 0.5)).round(3).tolist()
                    record |= {field: text, f"{field}_tokens": kerasplaus.tokenize(text), f"{field}_weights": kept}
                print(json.dumps(record), file=file)


def join_lessons(pairs: list[Pair], work: Path) -> Path:
    """Only the lessons on these pairs, so that none that was kept out comes back through the teacher."""
    wanted, path = {pair.texts for pair in pairs}, work / "teacher.jsonl"
    with path.open("w", encoding="utf-8") as file:
        for chunk in sorted(work.glob("*-*.jsonl")):
            for line in chunk.read_text(encoding="utf-8").splitlines():
                record = json.loads(line)
                if (record["premise"], record["hypothesis"]) in wanted:
                    print(line, file=file)
    return path


def rule_made(pairs: list[Pair]) -> list[Pair]:
    maker = Maker(held_out=False, seed=0, sentences=[pair.hypothesis for pair in pairs])
    return kerasplaus.read_pairs([record for kind, count in RULE_MADE.items() for record in maker.records(kind, count)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    named: dict[str, Any] = {
        "action": "append",
        "default": [],
        "metavar": "NAME=DATA",
        "type": lambda text: text.split("=", 1),
    }
    parser.add_argument("--annotated", required=True, help="captions with highlights", **named)
    parser.add_argument("--plain", help="more captions, without highlights", **named)
    parser.add_argument("--more", help="pairs of other kinds, for the second stage only", **named)
    parser.add_argument("--dev", required=True, help="chooses the epoch, the temperature and the threshold")
    parser.add_argument("--keep-out", action="append", default=[], help="data whose premises are never trained on")
    parser.add_argument("--minutes", type=float, default=120, help="for the teacher's reading (default: %(default)s)")
    parser.add_argument("--first-stage", help="a finished first stage, to skip training it")
    parser.add_argument("--work", type=Path, required=True, help="for the teacher's states: 90 kB a pair")
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("kerasplaus").setLevel(logging.INFO)
    share_cores()
    options.work.mkdir(parents=True, exist_ok=True)

    banned = {words_of(pair.premise) for source in [options.dev, *options.keep_out] for pair in read(source)}

    def allowed(pairs: list[Pair]) -> list[Pair]:
        return [pair for pair in pairs if words_of(pair.premise) not in banned]

    annotated, plain, more = (
        {name: allowed(read(source)) for name, source in group}
        for group in (options.annotated, options.plain, options.more)
    )
    corpora = annotated | plain | more
    let_the_teacher_read(corpora, annotated, options.work, options.minutes)
    write_lessons(annotated, options.work)
    real = [pair for pairs in corpora.values() for pair in pairs]
    teacher = join_lessons(real, options.work)

    # Where few pairs have people's highlights, those are seen twice an epoch.
    twice = list(annotated.values()) * (1 + bool(plain))
    captions, first = [*plain.values(), *twice], options.first_stage or options.work / "first_stage"
    if not options.first_stage:
        kerasplaus.fit(
            [pair for pairs in captions for pair in pairs], first, dev=options.dev, settings=FIRST_STAGE, resume=True
        )
    pairs = [pair for each in [*captions, *more.values(), allowed(rule_made(real))] for pair in each]
    log.info(", ".join(f"{name}: {len(each):,} pairs" for name, each in corpora.items()))
    kerasplaus.fit(
        pairs,
        options.out,
        dev=options.dev,
        settings=Settings.preset("plausible"),
        init=first,
        teacher=teacher,
        resume=True,
    )


if __name__ == "__main__":
    main()
