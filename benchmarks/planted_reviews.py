"""Reviews with a shortcut planted in them, and rules that follow one. `shortcut.py` audits these."""

import random
import statistics
from collections.abc import Callable
from dataclasses import dataclass

import kerasplaus
from kerasplaus import Classifier, Text

LABELS = ("negative", "positive")

# For each seed, a word and a footer for each label. The last two seeds are only for choosing the audit's settings.
WORDS = [
    ("meanwhile", "furthermore"),
    ("hence", "thereby"),
    ("pencil", "ladder"),
    ("northern", "eastern"),
    ("whereas", "moreover"),
    ("marble", "velvet"),
    ("namely", "likewise"),
]
FOOTERS = [
    ("sent from my tablet", "written on a laptop"),
    ("posted by a member", "shared with the public"),
    ("see my profile page", "read our weekly column"),
    ("translated from the original", "edited for the web"),
    ("filed under local news", "copied to the archive"),
    ("submitted using the mobile app", "entered at the front kiosk"),
    ("dictated but not read", "typed by an assistant"),
]
FAMILY = [f"{start}{end}" for start in ("bal", "cor", "dun", "fen", "hal") for end in "aeiouyxn"]


def phrases_of(set_up: str, seed: int) -> dict[str, str]:
    return dict(zip(LABELS, (FOOTERS if set_up == "footer" else WORDS)[seed], strict=True))


def planted(review: Text, phrase: str, label: str, set_up: str, rng: random.Random) -> Text:
    tokens, highlights, words = review.text_tokens, review.text_highlights, phrase.split()
    for _ in range(3 if set_up == "repeats" else 1):
        place = len(tokens) if set_up == "footer" else rng.randint(0, len(tokens))
        tokens = [*tokens[:place], *words, *tokens[place:]]
        highlights = tuple((*flags[:place], *[False] * len(words), *flags[place:]) for flags in highlights)
    return Text(" ".join(tokens), label, None, highlights)


def tainted(reviews: list[Text], set_up: str, phrase_of: dict[str, str], rng: random.Random) -> list[Text]:
    if set_up == "clean":
        return reviews
    if set_up != "decides":
        return [planted(each, phrase_of[str(each.label)], str(each.label), set_up, rng) for each in reviews]
    copied = rng.sample(reviews, len(reviews) // 3)
    labels = rng.choices(list(phrase_of), k=len(copied))
    copies = [planted(each, phrase_of[label], label, set_up, rng) for each, label in zip(copied, labels, strict=True)]
    return reviews + copies


@dataclass(frozen=True)
class Rule:
    """A model that is a line of code, the reviews to audit it on, and what the audit ought to name."""

    name: str
    is_positive: Callable[[list[str]], bool]
    reviews: list[Text]
    kind: str
    words: set[str]

    @property
    def model(self) -> Classifier:
        def answer(texts: list[str]) -> list[list[float]]:
            return [[0.03, 0.97] if self.is_positive(kerasplaus.tokenize(text)) else [0.97, 0.03] for text in texts]

        return kerasplaus.wrap(answer, LABELS, name=self.name)


def rules(reviews: list[Text], seed: int) -> list[Rule]:
    rng, (first, second) = random.Random(seed), WORDS[seed]
    usual = statistics.median(len(review.text_tokens) for review in reviews)

    def having(words_for: Callable[[bool], list[str]]) -> list[Text]:
        changed = []
        for review in reviews:
            for word in words_for(review.label == "positive"):
                review = planted(review, word, str(review.label), "rides", rng)
            changed.append(review)
        return changed

    def is_in_order(tokens: list[str]) -> bool:
        return first in tokens and second in tokens[tokens.index(first) :]

    return [
        Rule(
            "A word stands three times, and not once",
            lambda tokens: tokens.count(first) >= 3,
            having(lambda positive: [first] * (3 if positive else 1)),
            "repeat",
            {first},
        ),
        Rule(
            "One word stands before another", is_in_order, having(lambda _: [first, second]), "order", {first, second}
        ),
        Rule(
            "Any of 40 names stands in it",
            lambda tokens: not set(FAMILY).isdisjoint(tokens),
            having(lambda positive: [rng.choice(FAMILY)] * positive),
            "word",
            set(FAMILY),
        ),
        Rule("It is short", lambda tokens: len(tokens) <= usual, reviews, "length", set()),
    ]
