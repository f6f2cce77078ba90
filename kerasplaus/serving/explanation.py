"""One pair's prediction with its attention."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from kerasplaus.arrays import Array
from kerasplaus.report.words import ansi_words, html_words

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Explanation:
    """`probabilities` are in the order of the model's labels. Each side's weights sum to 1."""

    label: str
    probabilities: Array
    premise_tokens: list[str]
    premise_weights: Array
    hypothesis_tokens: list[str]
    hypothesis_weights: Array

    @property
    def verdict(self) -> str:
        return f"{self.label} ({self.probabilities.max():.0%})"

    def to_dict(self) -> dict[str, Any]:
        """Plain lists, ready for JSON."""
        return {name: value.tolist() if hasattr(value, "tolist") else value for name, value in vars(self).items()}

    def as_text(self, *, colour: bool = False) -> str:
        premise = ansi_words(self.premise_tokens, self.premise_weights, colour=colour)
        hypothesis = ansi_words(self.hypothesis_tokens, self.hypothesis_weights, colour=colour)
        return f"{self.verdict}\npremise     {premise}\nhypothesis  {hypothesis}"

    def draw(self) -> "Figure":
        from kerasplaus.report.figures.heat_maps import draw_maps  # matplotlib is slow to import

        maps = {"attention": (self.premise_weights, self.hypothesis_weights)}
        return draw_maps(self.premise_tokens, self.hypothesis_tokens, maps, title=self.verdict)

    def _repr_html_(self) -> str:
        premise = html_words(self.premise_tokens, self.premise_weights)
        hypothesis = html_words(self.hypothesis_tokens, self.hypothesis_weights)
        return f"<div><b>{self.verdict}</b><div>{premise}</div><div>{hypothesis}</div></div>"


class Explanations(list[Explanation]):
    """A list that draws its items in a notebook."""

    def _repr_html_(self) -> str:
        shown = "<br>".join(explanation._repr_html_() for explanation in self[:20])
        return shown + (f"<p>… and {len(self) - 20:,} more</p>" if len(self) > 20 else "")
