"""The usable pairs of a file, with an account of the rows that were left out."""

import hashlib
import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from kerasplaus.data.examples import Pair, PairLike, as_pairs
from kerasplaus.data.task import NLI, Task
from kerasplaus.errors import KerasplausError, error_at
from kerasplaus.reading.rows import Row, read_rows
from kerasplaus.reading.sources import short_name, source_name

logger = logging.getLogger(__name__)

# A corpus is held in memory. SNLI, MultiNLI and ANLI together have 1.2 million rows.
MAX_ROWS = 2_000_000
MAX_CHARACTERS = 300_000_000


@dataclass(frozen=True)
class Corpus:
    """Pairs, and where they came from.

    `sha256` is a hash of the parsed pairs, so it is the same for any format of the same data. `pairs[i]` is row
    `row_numbers[i]`, from 0, of the `rows` data rows that were read. `skipped` counts the other rows by reason, and
    `unaligned` the pairs that lost their highlights.
    """

    name: str
    sha256: str
    pairs: list[Pair]
    row_numbers: list[int]
    rows: int
    skipped: dict[str, int]
    unaligned: int
    task: Task = NLI


def read_corpus(
    source: str | Path | Iterable[PairLike],
    *,
    columns: Mapping[str, str] | None = None,
    label_order: Sequence[str] | None = None,
    limit: int | None = None,
) -> Corpus:
    """Read a file, `-` (standard input), `sample` or `esnli[:train|dev|test]`, or take a list of pairs.

    `columns` maps our names (premise, hypothesis, label, id, premise_marked, hypothesis_marked) to the file's.
    `label_order` names the labels 0, 1 and 2. `limit` keeps the first so many usable pairs.

    A row with an empty sentence is skipped, and so is a row without a label if any other row has one. Both are
    counted in a warning.
    """
    if limit is not None and limit < 1:
        raise KerasplausError(f"The limit is {limit}. Use 1 or more.")
    if not isinstance(source, str | Path):
        if columns or label_order:
            raise KerasplausError("`columns` and `label_order` say how to read a file. Leave them out for a list.")
        if not (pairs := as_pairs(source)[:limit] if isinstance(source, Iterable) else []):
            raise KerasplausError("There are no pairs. Pass a file, or a list such as [(premise, hypothesis)].")
        return Corpus("pairs", content_hash(pairs), pairs, list(range(len(pairs))), len(pairs), {}, 0)
    name = source_name(source)
    rows, labelled = _gather(name, read_rows(source, columns=columns, label_order=label_order), limit)

    numbers: list[int] = []
    skipped_lines: dict[str, list[int]] = {}
    for number, row in enumerate(rows):
        if reason := row.problem or ("no label" if labelled and row.pair.label is None else None):
            skipped_lines.setdefault(reason, []).append(row.line)
        else:
            numbers.append(number)
            if len(numbers) == limit:
                break
    skipped = {reason: len(lines) for reason, lines in skipped_lines.items()}
    account = "; ".join(f"{len(lines):,} with {reason} ({_where(lines)})" for reason, lines in skipped_lines.items())
    if not numbers:
        raise KerasplausError(
            f"{name}: no usable pairs{f': {account}' if account else ''}. Each row needs a premise and a hypothesis."
        )
    count = len(numbers) + sum(skipped.values())
    if skipped:
        logger.warning("%s: skipped %s of %s rows: %s.", name, f"{count - len(numbers):,}", f"{count:,}", account)
    unaligned = [rows[number].line for number in numbers if rows[number].unaligned]
    if unaligned:
        logger.warning(
            "%s: the highlights of %s of %s rows could not be aligned with their sentences (%s). "
            "Those rows keep their labels and lose their highlights.",
            *(name, f"{len(unaligned):,}", f"{count:,}", _where(unaligned)),
        )
    pairs = [rows[number].pair for number in numbers]
    return Corpus(short_name(source), content_hash(pairs), pairs, numbers, count, skipped, len(unaligned))


def read_pairs(
    source: str | Path,
    *,
    columns: Mapping[str, str] | None = None,
    label_order: Sequence[str] | None = None,
    limit: int | None = None,
) -> list[Pair]:
    """The usable pairs of a file, `-` (standard input), `sample` or `esnli[:train|dev|test]`.

    `columns` maps our column names to the file's, `label_order` names the labels 0, 1 and 2, and `limit` keeps the
    first so many pairs. Rows that cannot be used are skipped, and counted in a warning.

    >>> [pair.label for pair in read_pairs("sample", limit=3)]
    ['entailment', 'neutral', 'contradiction']
    """
    return read_corpus(source, columns=columns, label_order=label_order, limit=limit).pairs


def _gather(name: str, stream: Iterable[Row], limit: int | None) -> tuple[list[Row], bool]:
    """Rows enough to fill `limit`, and whether any of them has a label."""
    rows: list[Row] = []
    usable = labelled = characters = 0
    for row in stream:
        pair = row.pair
        rows.append(row)
        characters += len(pair.premise) + len(pair.hypothesis) + len(str(pair.id))
        if len(rows) > MAX_ROWS or characters > MAX_CHARACTERS:
            raise error_at(
                name,
                row.line,
                f"the data is over the limit of {MAX_ROWS:,} rows or {MAX_CHARACTERS:,} characters. Use a part of it.",
            )
        if row.problem is None:
            usable += 1
            labelled += pair.label is not None
            # Under a label column, only a later row can tell whether the unlabelled ones are to be skipped.
            if (labelled if labelled or row.has_label_column else usable) == limit:
                break
    return rows, labelled > 0


def _where(lines: list[int]) -> str:
    return f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:3]))}{', …' * (len(lines) > 3)}"


def content_hash(pairs: list[Pair]) -> str:
    digest = hashlib.sha256()
    for pair in pairs:
        # Ids and spacing are left out: they vary between exports, and change no result.
        texts = [*(" ".join(text.split()) for text in pair.texts), pair.label or ""]
        flags = [bytes(annotator) for field in pair.highlights for annotator in field]
        digest.update(b"\t".join([*map(str.encode, texts), *flags]) + b"\n")
    return digest.hexdigest()
