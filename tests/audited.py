"""Texts and rules with a known shortcut, for the tests of the audit and of its report."""

import random

import numpy as np
from scipy.special import expit

from kerasplaus import Classifier, Text, tokenize

FILLERS = [f"w{i}" for i in range(60)]
LABELS = ["negative", "positive"]


class Rule(Classifier):
    """`log_odds` goes from an example's token lists to the log-odds of positive. It has no map."""

    def __init__(self, log_odds):
        super().__init__(LABELS, name="rule")
        self.log_odds, self.tokens_read = log_odds, 0

    def compute_probabilities(self, texts):
        self.tokens_read += texts.sentences.size
        positive = expit(np.array([self.log_odds(*map(tokenize, each)) for each in texts.strings()], float))
        return np.stack([1 - positive, positive], axis=1)


class Mapped(Rule):
    """Its attention lies on the words in `shows`."""

    def __init__(self, log_odds, shows=("bad", "good")):
        super().__init__(log_odds)
        self.shows = shows

    def compute_attention(self, texts, merge):
        return self.compute_probabilities(texts), texts.per_token(self.shows.__contains__, float)


def fair(words):
    return 2 * (("good" in words) - ("bad" in words))


def follows_marble(words):
    return fair(words) + 6 * ("marble" in words)


def when(holds):
    return lambda *fields: 3 if holds(*fields) else -3


def reviews(count=120, extra=lambda positive, rng: ["marble"] * positive, *, highlights=True):
    """Each has "good" or "bad", which people mark, some fillers, and the `extra` phrases, in any order."""
    rng, made = random.Random(0), []
    for number in range(count):
        positive = number % 2
        parts = [*rng.sample(FILLERS, rng.randint(6, 14)), ["bad", "good"][positive], *extra(positive, rng)]
        words = " ".join(rng.sample(parts, len(parts))).split()
        flags = (tuple(word in ("bad", "good") for word in words),) if highlights else ()
        made.append(Text(" ".join(words), LABELS[positive], number, flags))
    return made
