"""The content of `audit.json`, and the bounds by which it is read. `docs/audit.md` defines every number."""

from collections.abc import Mapping
from typing import Any, TypedDict

from kerasplaus.arrays import Numbers

Record = Mapping[str, Any]

FORMAT = 1
FEWEST_TEXTS = 15  # in which a phrase must be planted, to be cleared

# The alarm goes off if a whole 95 % interval lies above one of these. docs/audit.md says how they were chosen.
FLIPS_BOUND = 0.2  # of the answers
PUSH_BOUND = 1.0  # in log-odds
COMMON = 0.02  # occurrences for each example

PASSED, FAILED, UNTESTED = 0, 3, 4  # exit codes


class Shortcut(TypedDict):
    """One phrase, and what planting it did."""

    word: str
    kind: str  # "word", "phrase", "repeat" or "order"
    times: int
    field: str
    label: str
    count: int
    planted: int
    effect: float
    effect_interval: list[float]
    flips: float
    flips_interval: list[float]
    hidden_flips: float | None
    hidden_flips_interval: list[float] | None
    hidden_effect: float | None
    hidden_effect_interval: list[float] | None
    highlighted: float | None
    shown: float | None
    hidden: bool | None
    example: Numbers


class Length(TypedDict):
    field: str
    label: str | None  # that most of the changed answers turn to
    tried: int
    flips: float
    flips_interval: list[float]
    example: Numbers | None


class FieldAlone(TypedDict):
    tried: int
    chance: float  # the share of the commonest label, or with no labels of the commonest answer
    fields: dict[str, Numbers]


class Details(TypedDict):
    """How far the audit went."""

    judge: str | None  # what says that a phrase is hidden: "map" or "highlights"
    cannot_tell: str | None  # why no all-clear can be given
    budget: int
    tokens_read: int
    candidates: int
    candidates_tried: int
    length: Length | None
    field_alone: FieldAlone | None


class Findings(TypedDict):
    """What `scores.json` has too."""

    shortcuts: list[Shortcut]
    hides_reasons: bool | None
    length_flips: float | None
    field_alone: Numbers | None
    audit: Details


def is_strong(flips_interval: list[float], effect_interval: list[float], *, frequency: float) -> bool:
    """A rare phrase must turn answers. For a common one, a steady push is enough."""
    return flips_interval[0] > FLIPS_BOUND or (frequency >= COMMON and effect_interval[0] > PUSH_BOUND)


def leans_on_length(length: Record | None) -> bool:
    return length is not None and length["flips_interval"][0] > FLIPS_BOUND


def failed_suspects(record: Record) -> list[Record]:
    """The worst first."""
    failed = [row for row in record["suspects"] if row["flips"] is not None and row["flips"] > record["max_flips"]]
    return sorted(failed, key=lambda row: -row["flips"])


def untested_suspects(record: Record) -> list[Record]:
    return [row for row in record["suspects"] if row["flips"] is None]


def exit_code(record: Record) -> int:
    if record["hides_reasons"] or failed_suspects(record):
        return FAILED
    if untested_suspects(record) or (record["hides_reasons"] is None and not record["suspects"]):
        return UNTESTED
    return PASSED
