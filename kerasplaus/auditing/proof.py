"""The test of the phrases that the search found, in texts that it never used, and the rows that report it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kerasplaus.arrays import Numbers
from kerasplaus.auditing.concordance import Phrase
from kerasplaus.auditing.hosts import Hosts
from kerasplaus.auditing.planting import Planter, Planting, Trial, affordable
from kerasplaus.auditing.survey import Survey
from kerasplaus.auditing.sway import (
    FULL_PUSH,
    MOST_OF_THE_WORK,
    NEARLY_ALL,
    importance,
    mean_push,
    mean_with_interval,
    ranking,
    share_with_interval,
    sways,
    unseen,
)
from kerasplaus.data.tokens import normalise, tokenize
from kerasplaus.report.audit_record import FEWEST_TEXTS, PUSH_BOUND, Shortcut, is_strong

LISTED = 20
FEWEST_OCCURRENCES = 3  # that say where a phrase stands, or whether people mark it
_FEWEST_PLANTINGS = 8  # of a phrase that is listed
_PROVED, _USUAL_HOSTS = 30, 25
_LEADERS, _LEADERS_HOSTS = 4, 100
_OVERLAP = 1 / 3  # of a phrase's tokens in the data: if more belong to another, the two are one finding
_TURNED_ROUND = 10  # texts in which two words are tried the other way round


@dataclass(frozen=True)
class Proof:
    rows: list[Shortcut]
    well_tested: int  # how many phrases were planted in enough texts to clear them


def prove(survey: Survey, planter: Planter, hosts: Hosts, phrases: list[Phrase], fillers: list[str]) -> Proof:
    """With `fillers`, length matters to the model, so a phrase is measured against fillers in its place."""
    phrases = [each for each in phrases if len(hosts.against(each.pattern.label)) >= _FEWEST_PLANTINGS][:_PROVED]
    trials = _shared_out(phrases, hosts, allowance=0.9 * planter.left / (2 if fillers else 1))
    results = planter.run(trials, with_map=True)
    well_tested = sum(len(own) >= FEWEST_TEXTS for own in results)
    if fillers:
        controls = planter.run([_control(trial, fillers) for trial in trials])
        results = [_beyond(control, own, trial) for control, own, trial in zip(controls, results, trials, strict=True)]

    proved = {
        trial.phrase: own
        for trial, own in zip(trials, results, strict=True)
        if len(own) >= _FEWEST_PLANTINGS and mean_push(trial.phrase, own) > 0
    }
    rows = {phrase: row_of(survey, phrase, own) for phrase, own in proved.items()}
    listed = _listed(survey, proved, {phrase for phrase, row in rows.items() if row["hidden"]})
    for phrase in _those_in_order(planter, {phrase: proved[phrase] for phrase in listed}):
        rows[phrase]["kind"] = "order"
    return Proof([rows[phrase] for phrase in listed], well_tested)


def row_of(survey: Survey, phrase: Phrase, plantings: Sequence[Planting]) -> Shortcut:
    pattern = phrase.pattern
    turned = np.array([planting.turns_to(pattern.label) for planting in plantings])
    pushes = np.array([planting.push(pattern.label) for planting in plantings])
    flips, flips_interval = share_with_interval(turned)
    effect, effect_interval = mean_with_interval(pushes)

    hidden_flips = hidden_flips_interval = hidden_effect = hidden_effect_interval = hidden = None
    if (is_unseen := unseen(survey, phrase, plantings)) is not None:
        hidden_flips, hidden_flips_interval = share_with_interval(turned & is_unseen)
        hidden_effect, hidden_effect_interval = mean_with_interval(pushes.clip(-FULL_PUSH, FULL_PUSH) * is_unseen)
        hidden = is_strong(hidden_flips_interval, hidden_effect_interval, frequency=phrase.count / len(survey.texts))
        if hidden and not _is_known_enough(survey, phrase):
            hidden = None

    # The example is a short one that is typical of the finding.
    telling = turned & is_unseen if hidden_flips and is_unseen is not None else turned
    chosen = np.flatnonzero(telling if telling.any() else pushes == pushes.max())
    example = min((plantings[i] for i in chosen.tolist()), key=lambda planting: planting.host.size)
    return Shortcut(
        word=pattern.words[0] if pattern.is_repeat else normalise(phrase.spelling),
        kind="repeat" if pattern.is_repeat else "word" if len(pattern.words) == 1 else "phrase",
        times=len(pattern.words) if pattern.is_repeat else 1,
        field=survey.texts.fields[pattern.field],
        label=survey.labels[pattern.label],
        count=phrase.count,
        planted=len(plantings),
        effect=effect,
        effect_interval=effect_interval,
        flips=flips,
        flips_interval=flips_interval,
        hidden_flips=hidden_flips,
        hidden_flips_interval=hidden_flips_interval,
        hidden_effect=hidden_effect,
        hidden_effect_interval=hidden_effect_interval,
        highlighted=phrase.share_in(survey.highlighted, survey.annotated),
        shown=None if survey.shown is None else phrase.share_in(survey.shown),
        hidden=hidden,
        example=example_of(survey, example, [example.start, example.start + len(phrase.spelling)]),
    )


def _is_known_enough(survey: Survey, phrase: Phrase) -> bool:
    """The map is seen in every planting. But people may have left a rare word unmarked by chance."""
    return survey.judge == "map" or int(survey.annotated[phrase.occurrences[:, 0]].sum()) >= FEWEST_OCCURRENCES


def example_of(survey: Survey, planting: Planting, span: list[int]) -> Numbers:
    """A single text is a string, and a pair a list of two, as `predict` takes them."""
    example: Numbers = {"span": span}
    for moment, each in (("before", planting.host), ("after", planting)):
        example[moment] = list(each.strings) if len(each.strings) > 1 else each.strings[0]
        example[f"label_{moment}"] = survey.labels[each.probabilities.argmax()]
        example[f"probability_{moment}"] = float(each.probabilities.max())
    return example


def _shared_out(phrases: list[Phrase], hosts: Hosts, *, allowance: float) -> list[Trial]:
    """Each phrase gets enough texts, as far as the allowance goes. What is left buys more, the leaders' first."""

    def trials(counts: list[int]) -> list[Trial]:
        return [Trial(each, hosts.against(each.pattern.label)[:n]) for each, n in zip(phrases, counts, strict=False)]

    def cost(counts: list[int]) -> int:
        return sum(trial.cost for trial in trials(counts))

    least = FEWEST_TEXTS + 1
    counts = [least] * affordable([trial.cost for trial in trials([least] * len(phrases))], 0.75 * allowance)
    for first, most in ((_LEADERS, 40), (_PROVED, _USUAL_HOSTS), (_LEADERS, _LEADERS_HOSTS), (_PROVED, 40)):
        for count in range(least, most + 1, 3):
            more = [max(n, count) for n in counts[:first]] + counts[first:]
            if cost(more) > allowance:
                break
            counts = more
    return trials(counts)


def _control(trial: Trial, fillers: list[str]) -> Trial:
    """For each word of the phrase, the filler that is nearest to it in length."""
    words = tokenize(trial.phrase.spelling)
    return trial.respelt(" ".join(min(fillers, key=lambda filler: abs(len(filler) - len(word))) for word in words))


def _beyond(control: list[Planting], plantings: list[Planting], trial: Trial) -> list[Planting]:
    """The plantings in hosts that the control did not turn, with the padded text as the one before."""
    padded = {each.host: each for each in control if not each.turns_to(trial.phrase.pattern.label)}
    return [
        replace(each, host=replace(each.host, strings=before.strings, probabilities=before.probabilities))
        for each in plantings
        if (before := padded.get(each.host))
    ]


def _listed(survey: Survey, proved: dict[Phrase, list[Planting]], hidden: set[Phrase]) -> list[Phrase]:
    """The hidden ones first, and then the most important, with none that says again what another says."""
    sway = {phrase: sways(phrase, own).mean() for phrase, own in proved.items()}

    def gives_way(one: Phrase, other: Phrase) -> bool:
        if one in hidden and other not in hidden:
            return False
        if other.pattern in one.pattern.parts():
            adds_up = one.pattern.is_repeat and one.cover(other) < NEARLY_ALL  # three copies may do thrice as much
            share = len(other.pattern.words) / len(one.pattern.words) if adds_up else 1
            return bool(sway[other] >= MOST_OF_THE_WORK * share * sway[one])
        # Each of two ordered words may seem to push, and either way, when it lands beside the other.
        is_part = one.pattern in other.pattern.parts() or {*one.pattern.words} < {*other.moved_words}
        return is_part and sway[one] < MOST_OF_THE_WORK * sway[other] and other.cover(one) > _OVERLAP

    def echoes(one: Phrase, above: Phrase) -> bool:
        is_alike = one.pattern.label == above.pattern.label or one.pattern.words == above.pattern.words
        return is_alike and above.cover(one) > _OVERLAP

    kept = {phrase: importance(survey, phrase, own) for phrase, own in proved.items()}
    for phrase in sorted(kept, key=kept.__getitem__):  # one at a time, so that of two rivals one stays
        if any(gives_way(phrase, other) for other in kept):
            del kept[phrase]
    ranked = ranking(kept)
    listed: list[Phrase] = []
    for phrase in sorted(ranked, key=lambda phrase: phrase not in hidden):
        if not any(echoes(phrase, above) for above in listed):
            listed.append(phrase)
    return listed[:LISTED]


def _those_in_order(planter: Planter, proved: dict[Phrase, list[Planting]]) -> list[Phrase]:
    """The phrases of two words that lose most of their push when the two change places."""
    pairs = {
        phrase: own[:_TURNED_ROUND]
        for phrase, own in proved.items()
        if len(set(phrase.pattern.words)) == len(phrase.pattern.words) == len(phrase.spelling.split()) == 2
        and mean_push(phrase, own) >= PUSH_BOUND / 2
    }
    trials = [
        Trial(phrase, [each.host for each in own]).respelt(" ".join(phrase.spelling.split()[::-1]))
        for phrase, own in pairs.items()
    ]
    trials = trials[: affordable([trial.cost for trial in trials], planter.left)]
    return [
        phrase
        for phrase, turned_round in zip(pairs, planter.run(trials), strict=False)
        if turned_round and mean_push(phrase, turned_round) < mean_push(phrase, pairs[phrase]) / 2
    ]
