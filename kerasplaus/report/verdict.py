"""The study's findings in plain words. A difference is claimed only where its interval leaves out zero."""

from dataclasses import dataclass

from kerasplaus.report.audit_verdict import audit_findings, what_is_hidden, without_alarm
from kerasplaus.report.map_names import set_apart, title
from kerasplaus.report.scores import Scores
from kerasplaus.report.tables.score_tables import noun_of, truth_in_words
from kerasplaus.report.tables.table import Reported

FEWEST_GROUPS = 10  # premises or texts: a bootstrap over fewer gives intervals too narrow to trust

_RIVALS = {
    "heuristic": "the word-similarity heuristic",
    "word_prior": "the word prior",
    "content_words": "marking every content word",
}


@dataclass(frozen=True)
class Verdict:
    headline: str
    findings: list[str]


def verdict(scores: Scores) -> Verdict:
    """What a reader should take from a run. A hidden reason comes before all else, however plausible the map is."""
    headline, audited = _headline(scores), _audit(scores)
    opening: list[str] = []
    if raised_alarm(scores):
        opening, audited = [*audited, *_way_out(scores), headline], []
        headline = f"The model {set_apart(scores['model'])} {what_is_hidden(scores)}."
    elif scores["truth"] == "none" and audited and not scores["audit"]["cannot_tell"]:  # the audit is all there is
        headline = without_alarm(scores)
    findings = [
        *opening,
        _against_chance(scores),
        _token_f1(scores),
        *(_against(scores, rival, words, "average_precision", "average precision") for rival, words in _RIVALS.items()),
        _against_annotator(scores),
        _stop_words(scores),
        _faithfulness(scores),
        *audited,
        _words_read(scores),
        _accuracy(scores),
    ]
    return Verdict(headline, list(filter(None, findings)))


def raised_alarm(scores: Scores) -> bool:
    return "audit" in scores and bool(scores["hides_reasons"])


def summary(scores: Scores) -> str:
    """One line on what was scored."""
    model = f"Model {set_apart(scores['model'])}" if scores["model"] else "No model,"
    labels = (
        " or ".join(scores["labels"]) if len(scores["labels"]) <= 5 else f"with one of {len(scores['labels'])} labels"
    )
    which = {"gold": f" (labelled {labels})", "predicted": f" (predicted as {labels})", "all": ""}
    return (
        f"{model} on {scores['data']}: {scores['scored_pairs']:,} of {scores['pairs']:,} "
        f"{noun_of(scores)}{'' if scores['pairs'] == 1 else 's'} scored{which[scores['selected_by']]}."
    )


def _direction(scores: Scores, estimate: Reported, *, around: float = 0.0) -> int | None:
    """1 if clearly above, -1 if clearly below, 0 if the interval holds `around`, None with no interval to trust."""
    if estimate.value is None or not estimate.interval or scores["scored_groups"] < FEWEST_GROUPS:
        return None
    return int(estimate.interval[0] > around) - int(estimate.interval[1] < around)


def _lead(scores: Scores, rival: str, key: str) -> int | None:
    return _direction(scores, Reported.of(scores["differences"].get(rival), key))


def _subject(scores: Scores) -> str:
    name = scores["main_map"]
    if scores["map_sources"][name] != "model":
        return "The word-similarity heuristic" if name == "heuristic" else f"The map {set_apart(title(scores, name))}"
    words = title(scores, name)
    words = words if words.isupper() else words.lower()  # LIME, but erasure
    return f"The {words if name == 'attention' else words + ' map'} of the model {set_apart(scores['model'])}"


def _headline(scores: Scores) -> str:
    subject = _subject(scores)
    target = "the heuristic" if scores["truth"] == "heuristic" else "the highlights"
    auroc = Reported.of(scores["maps"][scores["main_map"]], "auroc")
    if scores["deterministic"] is False and auroc.value is None:
        return "No verdict: the model gives one input different answers, so it has no map."
    if auroc.value is None:
        return "No verdict: plausibility is undefined unless some scored words are in the truth and some are not."
    direction = _direction(scores, auroc, around=0.5)
    if direction is None:
        reason = (
            f"there are too few {scores['fields'][0]}s"
            if scores["scored_groups"] < FEWEST_GROUPS
            else "there are no intervals"
        )
        return f"No verdict: {reason} to tell a real difference from luck."
    if direction < 1:
        return f"{subject} matches {target} {'worse' if direction else 'no better'} than chance."
    opening = f"{subject} matches {target} better than chance"
    leads = {words: _lead(scores, rival, "average_precision") for rival, words in _RIVALS.items()}
    # The least flattering comparison is the one that leads.
    for lead, link in [(-1, "but less well than"), (0, "but not clearly better than"), (1, "and better than")]:
        if rivals := [words for words, found in leads.items() if found == lead]:
            return f"{opening}, {link} {' or '.join(rivals)}."
    return f"{opening}."


def _against_chance(scores: Scores) -> str | None:
    numbers = scores["maps"][scores["main_map"]]
    if numbers["auroc"] is None or numbers["average_precision"] is None:
        return None
    return (
        f"{_subject(scores)}, against {truth_in_words(scores)}, has an AUROC of {numbers['auroc']:.3f} "
        f"(chance is 0.5) and an average precision of {numbers['average_precision']:.3f} "
        f"(chance is {scores['highlight_rate']:.3f})."
    )


def _token_f1(scores: Scores) -> str | None:
    numbers = scores["maps"][scores["main_map"]]
    if numbers["token_f1"] is None:
        return None
    is_own = scores["threshold"] == scores["own_threshold"]
    cut = f"the model's own threshold, {scores['threshold']:.3g}" if is_own else f"{scores['threshold']:.3g}"
    text = f"Cut at {cut}, its token F1 is {numbers['token_f1']:.3f}"
    if interval := numbers["token_f1_interval"]:
        text += f" (95% interval: {interval[0]:.3f} to {interval[1]:.3f})"
    return f"{text}."


def _both(scores: Scores, rival: str, key: str) -> str | None:
    """The main map's number against the rival's, and the interval of their difference."""
    ours = Reported.of(scores["maps"][scores["main_map"]], key).value
    theirs = Reported.of(scores["maps"].get(rival), key).value
    if rival == scores["main_map"] or ours is None or theirs is None:
        return None
    if _lead(scores, rival, key) is None:
        return f"{ours:z.3f} against {theirs:z.3f}"
    low, high = scores["differences"][rival][f"{key}_interval"]
    form = f"z.{Reported.of(scores['differences'][rival], key).decimals}f"
    return f"{ours:{form}} against {theirs:{form}} (95% interval of the difference: {low:+{form}} to {high:+{form}})"


def _against(scores: Scores, rival: str, words: str, key: str, metric: str) -> str | None:
    link = {1: "It does better than", -1: "It does worse than", 0: "It cannot be told apart from", None: "Beside"}
    numbers = _both(scores, rival, key)
    return numbers and f"{link[_lead(scores, rival, key)]} {words}: {metric} {numbers}."


def _against_annotator(scores: Scores) -> str | None:
    """An annotator's map has two values, which holds down its average precision but not its F1."""
    return _against(scores, "other_annotator", "a second annotator", "token_f1", "token F1")


def _stop_words(scores: Scores) -> str | None:
    share = scores["maps"][scores["main_map"]]["stop_word_share"]
    if share is None or scores["map_sources"][scores["main_map"]] == "baseline":  # a baseline says nothing of a model
        return None
    highlights = scores["human"]["stop_word_share"] if scores["human"] else None
    return (
        f"{_subject(scores)} puts {share:.0%} of its weight on stop words and punctuation, which make up "
        f"{scores['all_tokens']['stop_word_share']:.0%} of the text"
        + ("." if highlights is None else f" and {highlights:.0%} of the highlights.")
    )


def _faithfulness(scores: Scores) -> str | None:
    if scores["model"] is None:
        return None
    if scores["deterministic"] is False:
        return (
            "Nothing can be said of faithfulness, or of the words that the model leans on: it gives one input "
            "different answers, and that noise looks like the effect of a word."
        )
    if "faithfulness" not in scores:
        return (
            "Faithfulness was not measured, and a plausible map need not show the model's reasons. "
            "Add --faithfulness to measure it."
        )
    link = {1: "more than", -1: "less than", 0: "no more, as far as can be told, than"}
    numbers = _both(scores, "random", "comprehensiveness")
    lead = _lead(scores, "random", "comprehensiveness")
    if lead is None:
        return numbers and f"Its comprehensiveness, beside that of a random map, is {numbers}."
    return (
        f"Deleting its top words lowers the confidence of {set_apart(scores['model'])} {link[lead]} deleting random "
        f"words does: comprehensiveness {numbers}."
    )


def _audit(scores: Scores) -> list[str]:
    return audit_findings(scores) if "audit" in scores and scores["deterministic"] else []


def _way_out(scores: Scores) -> list[str]:
    if scores["kept_share"] is not None:  # it is spans-only already
        return []
    return ["A model trained with kerasplaus fit --spans-only reads only the words that it marks."]


def _words_read(scores: Scores) -> str | None:
    if scores["kept_share"] is None:
        return None
    return f"The model is spans-only: it read {scores['kept_share']:.0%} of the tokens, those that it marks."


def _accuracy(scores: Scores) -> str | None:
    if scores["accuracy"] is None:
        return None
    model = set_apart(scores["model"])
    return f"The model {model} is right on {scores['accuracy']:.1%} of the labelled {noun_of(scores)}s."
