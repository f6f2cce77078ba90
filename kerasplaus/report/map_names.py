"""What a reader is told that each map is."""

from kerasplaus.maps.methods import METHODS
from kerasplaus.report.scores import Scores

# Each baseline's title, and what it is. A model's maps have theirs in `METHODS`.
_BASELINES = {
    "heuristic": ("Word similarity", "similarity to the other sentence; no model"),
    "word_prior": ("Word prior", "how often each word is highlighted elsewhere"),
    "content_words": ("Content words", "all but stop words and punctuation"),
    "random": ("Random", "noise"),
    "uniform": ("Uniform", "the same weight everywhere: chance"),
    "other_annotator": ("Second annotator", "another person's highlights"),
}
TRUTH = "Highlights (truth)"  # no supplied map can have brackets in its name


def title(scores: Scores, name: str) -> str:
    """A map's one name in every table and figure. A supplied map keeps the name that its user gave it."""
    sources = scores.get("map_sources", {})  # the oldest saved scores have none
    if sources.get(name) != "supplied":
        return _built_in(name)[0]
    if name in (title(scores, other) for other, source in sources.items() if source != "supplied"):
        return f"{name} (supplied)"
    return name


def titles(scores: Scores) -> dict[str, str]:
    """The title of each row that a table of maps can have."""
    return {"highlights": TRUTH, "all tokens": "All tokens"} | {name: title(scores, name) for name in scores["maps"]}


def title_with_model(scores: Scores, name: str) -> str:
    """For a figure, which has no heading to name the model."""
    if scores["map_sources"][name] == "model":
        return f"{title(scores, name)} of {set_apart(short_model(scores))}"
    return title(scores, name)


def set_apart(name: str | None) -> str:
    """A user's name or word in a sentence of ours, where a model called plausible would read as an adjective."""
    return f"“{name}”"


def short_model(scores: Scores) -> str:
    return (scores["model"] or "").rpartition("/")[2]


def glosses(scores: Scores) -> dict[str, str]:
    sources = scores["map_sources"].items()
    return {name: "a map that was supplied" if of == "supplied" else _built_in(name)[1] for name, of in sources}


def _built_in(name: str) -> tuple[str, str]:
    if name in METHODS:
        return METHODS[name].title, METHODS[name].gloss
    return _BASELINES.get(name, (name, ""))
