"""What a reader is told that each map is."""

from kerasplaus.study.result import Scores

# Each built-in map's readable name, and what it is.
_MAPS = {
    "attention": ("Attention", "the model's attention weights"),
    "attention_rollout": ("Attention rollout", "attention, multiplied through the layers"),
    "gradient": ("Gradient × input", "the slope of the prediction along each word"),
    "integrated_gradients": ("Integrated gradients", "that slope, summed from a blank input"),
    "erasure": ("Erasure", "the effect of deleting each word"),
    "lime": ("LIME", "a linear fit to random deletions"),
    "shap": ("SHAP", "Shapley values of deletions"),
    "heuristic": ("Word similarity", "similarity to the other sentence; no model"),
    "word_prior": ("Word prior", "how often each word is highlighted elsewhere"),
    "content_words": ("Content words", "all but stop words and punctuation"),
    "random": ("Random", "noise"),
    "uniform": ("Uniform", "the same weight everywhere: chance"),
    "other_annotator": ("Second annotator", "another person's highlights"),
}
TRUTH = "Highlights (truth)"  # no supplied map can have brackets in its name


def readable(scores: Scores, name: str, *, with_model: bool = True) -> str:
    """A supplied map keeps the name that its user gave it."""
    source = scores["map_sources"].get(name, "supplied")
    words = name if source == "supplied" else _MAPS.get(name, (name.replace("_", " ").capitalize(),))[0]
    return f"{words}, {short_model(scores)}" if source == "model" and with_model else words


def short_model(scores: Scores) -> str:
    return (scores["model"] or "").rpartition("/")[2]


def glosses(scores: Scores) -> dict[str, str]:
    sources = scores["map_sources"].items()
    return {
        name: "a map that was supplied" if of == "supplied" else _MAPS.get(name, ("", ""))[1] for name, of in sources
    }
