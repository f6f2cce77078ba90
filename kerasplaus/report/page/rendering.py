"""`report.html`: the verdict, the tables, the figures and the pair browser, in one file that needs no network."""

import base64
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from string import Template

from kerasplaus.report.page.packing import pack_pairs
from kerasplaus.report.tables.scores import truth_in_words
from kerasplaus.report.tables.table import Table, escaped
from kerasplaus.report.verdict import summary, verdict
from kerasplaus.study.result import Scores, Study


@dataclass(frozen=True)
class Section:
    """`parts` are the names of tables, and of figures with `.png`. Those that a run lacks are left out."""

    anchor: str
    title: str
    introduction: str
    parts: tuple[str, ...]
    when_empty: str = "This run has no figure for this part."


_NEEDS_HIGHLIGHTS = "This part needs highlights, on sentences where some words are highlighted and some are not."

SECTIONS = (
    Section(
        "plausibility",
        "Plausibility",
        "A map gives a weight to each word. It is plausible if it picks the words that are highlighted.",
        ("plausibility", "average_precision.png", "roc.png", "precision_recall.png", "differences", "thresholds"),
    ),
    Section(
        "metrics",
        "Other metrics",
        "The same maps, scored one sentence at a time.",
        ("sentence_metrics", "undefined_sentences"),
    ),
    Section(
        "heuristic",
        "The heuristic as truth",
        "The heuristic scores a content word by its similarity to the content words of the other sentence. Here the "
        "words that it scores above ε stand as the truth.",
        ("against_heuristic", "against_heuristic.png"),
        "This part needs highlights, a model or a supplied map.",
    ),
    Section(
        "correlation",
        "Correlation",
        "Could the heuristic stand in for highlights? First over all tokens, then for each sentence alone.",
        ("correlation", "per_sentence", "per_sentence.png"),
        _NEEDS_HIGHLIGHTS,
    ),
    Section(
        "weight",
        "Where weight goes",
        "A map that spends its weight on stop words and punctuation has little left for the words with the meaning.",
        ("stop_words", "stop_words.png", "parts_of_speech.png", "parts_of_speech"),
    ),
    Section(
        "faithfulness",
        "Faithfulness",
        "A map is faithful if the prediction depends on its words. A plausible map need not be.",
        ("faithfulness", "plausibility_against_faithfulness.png", "attention_replaced", "completeness"),
        "Not measured in this run. Score a model with --faithfulness to add it.",
    ),
    Section(
        "classification",
        "Classification",
        "How often the model gives the right label.",
        ("classification", "confusion_matrix"),
        "This part needs a model and labelled pairs.",
    ),
    Section(
        "breakdowns",
        "Breakdowns",
        "Plausibility within each label, each side, and right and wrong predictions.",
        ("by_label", "by_side", "by_prediction"),
    ),
    Section(
        "example",
        "A typical pair",
        "Of the short pairs that were scored, this one has the median agreement. Below its maps is the similarity of "
        "each two words, from which the heuristic is made.",
        ("example_maps.png", "example_similarity.png"),
    ),
)

_FOLDED = {"thresholds", "undefined_sentences", "stop_words", "parts_of_speech", "by_label", "by_side", "by_prediction"}


def render_page(study: Study, tables: Mapping[str, Table], pictures: Mapping[str, bytes]) -> str:
    """The whole page. `pictures` holds each figure's PNG, by name."""
    scores, found = study.scores, verdict(study.scores)
    packed, included = pack_pairs(study)
    omitted = f"To keep this file small it holds {included:,} of the {len(study.pairs):,} pairs, scored ones first."
    script = _resource("browser.js")
    return Template(_resource("page.html")).substitute(
        style=_resource("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=escaped(scores["data"]),
        summary=escaped(summary(scores)),
        headline=escaped(found.headline),
        findings="".join(f"<li>{escaped(finding)}</li>\n" for finding in found.findings),
        cautions="".join(f"<li>{escaped(caution)}</li>\n" for caution in found.cautions),
        links="".join(f'<a href="#{section.anchor}">{section.title}</a>\n' for section in SECTIONS),
        sections="".join(_section(section, tables, pictures) for section in SECTIONS),
        main_map=escaped(scores["main_map"]),
        truth=escaped(truth_in_words(scores)),
        omitted=omitted if included < len(study.pairs) else "",
        pairs=packed,
        provenance=_provenance(scores),
    )


def _section(section: Section, tables: Mapping[str, Table], pictures: Mapping[str, bytes]) -> str:
    body = ""
    for part in section.parts:
        name = part.removesuffix(".png")
        if part in tables and part in _FOLDED:
            body += f"<details><summary>{escaped(tables[part].title)}</summary>\n{tables[part].as_html()}</details>\n"
        elif part in tables:
            body += tables[part].as_html()
        elif part != name and name in pictures:
            source = "data:image/png;base64," + base64.b64encode(pictures[name]).decode()
            alt = f"Figure: {name.replace('_', ' ')}. Its numbers are in the tables or the pair browser."
            body += f'<figure id="figure-{name}"><img src="{source}" alt="{alt}"></figure>'
    text = section.introduction if body else section.when_empty
    return f'<section id="{section.anchor}">\n<h2>{section.title}</h2>\n<p>{text}</p>\n{body}</section>\n'


def _provenance(scores: Scores) -> str:
    keys = ("model", "data", "data_sha256", "vectors", "truth", "threshold", "seed", "resamples", "version")
    return "".join(f"<dt>{key}</dt><dd>{escaped(str(scores[key]))}</dd>\n" for key in keys if scores[key] is not None)


def _resource(name: str) -> str:
    return files("kerasplaus.report.page").joinpath(name).read_text(encoding="utf-8")
