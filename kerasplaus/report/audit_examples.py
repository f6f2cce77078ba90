"""A text before and after a phrase was planted in it, cut down to what a reader needs."""

from dataclasses import dataclass

from kerasplaus.report.audit_record import Record


@dataclass(frozen=True)
class Moment:
    """The changed field, in three parts. Before the change, the middle one is empty."""

    name: str
    answer: str
    left: str
    added: str
    right: str


@dataclass(frozen=True)
class BeforeAndAfter:
    unchanged: dict[str, str]  # the other field of a pair, by its name
    field: str
    moments: tuple[Moment, Moment]


def before_and_after(record: Record, finding: Record, *, reach: int) -> BeforeAndAfter:
    """Of a phrase's row, or of the test of length. About `reach` characters are kept on each side of the change."""
    example, fields, field = finding["example"], record["fields"], finding["field"]
    before, after = (
        dict(zip(fields, [each] if isinstance(each, str) else each, strict=True))
        for each in (example["before"], example["after"])
    )
    start, end = example["span"]

    def moment(name: str, left: str, added: str, right: str) -> Moment:
        answer = f"{example[f'label_{name}']} ({example[f'probability_{name}']:.0%})"
        return Moment(name, answer, _end_of(left, reach), _start_of(added, 2 * reach), _start_of(right, reach))

    old, new = before.pop(field), after[field]
    moments = moment("before", old[:start], "", old[start:]), moment("after", new[:start], new[start:end], new[end:])
    return BeforeAndAfter({name: _start_of(text, 2 * reach) for name, text in before.items()}, field, moments)


def _start_of(text: str, most: int) -> str:
    return text if len(text) <= most else (text[:most].rpartition(" ")[0] or text[:most]) + " …"


def _end_of(text: str, most: int) -> str:
    return text if len(text) <= most else "… " + (text[-most:].partition(" ")[2] or text[-most:])
