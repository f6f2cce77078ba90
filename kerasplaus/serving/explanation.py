"""One example's prediction with its attention."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from kerasplaus.arrays import Array
from kerasplaus.errors import printable
from kerasplaus.report.words import ansi_text, html_text, weighted_words

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PARTS = ("tokens", "weights", "offsets", "spans")


@dataclass(frozen=True, eq=False)
class Reading:
    """One field, as the model read it."""

    text: str  # as it was given
    tokens: list[str]
    weights: Array  # they sum to 1
    offsets: list[list[int]]  # each token's [start, end] in `text`
    spans: list[list[int]]  # the [start, end] of each run of tokens that pass the model's threshold


@dataclass(frozen=True, eq=False)
class Explanation:
    """`probabilities` are in the order of `labels`.

    For each field, such as `premise` or `text`, it also has the string under that name, and `FIELD_tokens`,
    `FIELD_weights`, `FIELD_offsets` and `FIELD_spans`.
    """

    label: str
    labels: tuple[str, ...]
    probabilities: Array
    unknown_words: list[str]
    readings: dict[str, Reading]  # by field

    def __getattr__(self, name: str) -> Any:
        field, _, part = name.partition("_")
        if field in vars(self).get("readings", {}) and (part in _PARTS or name == field):
            return getattr(self.readings[field], part or "text")
        raise AttributeError(f"An Explanation has no attribute {name!r}.")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._field_keys()]

    @property
    def verdict(self) -> str:
        return f"{self.label} ({self.probabilities.max():.0%})"

    def to_dict(self) -> dict[str, Any]:
        """Plain lists, ready for JSON."""
        values = {key: getattr(self, key) for key in ("label", "probabilities", *self._field_keys(), "unknown_words")}
        plain = {key: value.tolist() if hasattr(value, "tolist") else value for key, value in values.items()}
        return plain | {"labels": list(self.labels)}

    def as_text(self, *, colour: bool = False) -> str:
        """For a terminal. Without colour, each text is followed by its tokens' weights."""
        lines, width = [printable(self.verdict)], max(map(len, self.readings)) + 2
        for field, each in self.readings.items():
            lines.append(field.ljust(width) + ansi_text(each.text, each.offsets, each.weights, colour=colour))
            if not colour:
                lines.append(" " * width + weighted_words(each.tokens, each.weights))
        unknown = [f"Unknown words: {printable(', '.join(self.unknown_words))}"] if self.unknown_words else []
        return "\n".join(lines + unknown)

    def draw(self) -> "Figure":
        from kerasplaus.report.figures.heat_maps import draw_fields  # matplotlib is slow to import

        tokens = {field: each.tokens for field, each in self.readings.items()}
        return draw_fields(tokens, {"attention": [each.weights for each in self.readings.values()]}, title=self.verdict)

    def _repr_html_(self) -> str:
        return html_text(self.verdict, [(each.text, each.offsets, each.weights) for each in self.readings.values()])

    def _field_keys(self) -> list[str]:
        return [key for field in self.readings for key in (field, *(f"{field}_{part}" for part in _PARTS))]


class Explanations(list[Explanation]):
    """A list that draws its items in a notebook."""

    def _repr_html_(self) -> str:
        shown = "<br>".join(explanation._repr_html_() for explanation in self[:20])
        return shown + (f"<p>… and {len(self) - 20:,} more</p>" if len(self) > 20 else "")
