"""Finding the way to feed a user's Keras model, by trying those that it may take on a few sentences."""

import string
from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import chain, zip_longest
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from kerasplaus.arrays import Array
from kerasplaus.classifiers.keras.encode_function import NOT_WORDS, FunctionEncoder
from kerasplaus.classifiers.keras.encoder import Encoder, Example
from kerasplaus.classifiers.keras.failures import cause_of
from kerasplaus.classifiers.keras.feeds import ArrayFeed, Feed, StringFeed
from kerasplaus.classifiers.keras.inputs import Form, Input, declared_forms, form_of, guessed_forms
from kerasplaus.classifiers.keras.passes import Passes, Seen, is_attention, is_embedding
from kerasplaus.classifiers.keras.preprocessor import PreprocessorEncoder
from kerasplaus.classifiers.keras.taps import layers_in
from kerasplaus.classifiers.keras.vectorizer import VectorizerEncoder
from kerasplaus.errors import KerasplausError, listed

OWN_INPUTS = (
    "For a mask, segment ids or other features, let `encode` return all of the model's inputs, in a list or a "
    "dictionary."
)
_WORDS = ["good", "it", "a", "was", "dog", "very", "runs", "bad", "in", "the", "park"]
_WIDTHS = [2**power for power in range(12)]  # tried in turn on a model that fails on one word


def find_feed(model: keras.Layer, name: str, encode: Any) -> tuple[Feed, Passes]:
    """The first feed on which the model runs, with its `shortest` set, and the passes for it."""
    failures = []
    for feed in _feeds(model, name, encode):
        passes = Passes(model, feed.form)
        try:
            _find_shortest(feed, passes)
            _run(feed, passes, trial_examples(feed))
            return feed, passes
        except KerasplausError:
            raise
        except Exception as error:  # the user's own `call` may raise anything
            failures.append((feed, error))

    feed, failure = failures[0]
    advice = "Check that it runs on such input, or wrap a function that runs it."
    if isinstance(feed, StringFeed) and not declared_forms(model):
        advice = "If it does not take strings, pass encode=. Or wrap a function that runs it."
    elif isinstance(feed, ArrayFeed) and feed.field_count > feed.encoders[0].field_count:
        advice = f"Its two inputs were taken for a premise and a hypothesis. {OWN_INPUTS}"
    raise KerasplausError(f"{name} failed on {feed.form} ({cause_of(failure)}). {advice}") from failure


def trial_examples(feed: Feed) -> list[Example]:
    """Examples that show how a model is wired. The sentences of a pair differ in their words and their length.

    They are: a plain one, the same again, its words backwards, an untidy one, and two in which a field is one word.
    """
    known = chain.from_iterable(zip_longest(*(encoder.known_words() for encoder in feed.encoders)))
    words = list(dict.fromkeys(filter(None, [*known, *_WORDS])))
    fields = [[*words[0:8:2], *words[8:11]], words[1:8:2]]
    plain = [" ".join(each) for each in fields]
    examples = [
        plain,
        plain,
        [" ".join(reversed(each)) for each in fields],
        [f"{text.title()}.<br /><br />It's 4," for text in plain],
        [plain[0], words[1]],
        [words[0], plain[1]],
    ]
    return [tuple(example[: feed.field_count]) for example in examples]


def study_hidden_vectorizer(feed: StringFeed, answer: Callable[[list[Example]], Array]) -> None:
    """Where the ids cannot be seen, as in a SavedModel, the answers tell whether padding and punctuation count.

    Args:
        feed: it is changed to suit.
        answer: a function from examples to the model's probabilities, run as one batch.
    """
    short, long = ((text,) * feed.field_count for text in (_WORDS[0], " ".join(_WORDS * 5)))
    [alone] = answer([short])
    if not np.allclose(answer([short, long])[0], alone, rtol=1e-5, atol=0):
        feed.room = 1
    if not feed.encoders and np.array_equal(answer([tuple(f"{text} . !" for text in short)])[0], alone):
        feed.blank += string.punctuation


def _find_shortest(feed: Feed, passes: Passes) -> None:
    """The least padding with which the model can read one word. It must also run with more."""
    example = [(_WORDS[0],) * feed.field_count]

    def runs_at(width: int) -> bool:
        feed.shortest = width
        try:
            _run(feed, passes, example)
        except (ValueError, tf.errors.OpError):
            return False
        return True

    enough = next((width for width in _WIDTHS if runs_at(width)), 1)
    shortest = bisect_left(range(enough), True, lo=enough // 2 + 1, key=runs_at)
    feed.shortest = 2 * shortest + 1
    seen = _run(feed, passes, example)
    # A convolution that we cannot see may run on a text that is a little too short, and give nonsense. It keeps more.
    if seen.margins or shortest == 1:
        feed.shortest = shortest


def _run(feed: Feed, passes: Passes, examples: list[Example]) -> Seen:
    seen = passes.forward(feed.batch_of(examples).inputs)
    if any(margin < 0 for margin in seen.margins):
        raise ValueError("the text is too short for its kernels")
    return seen


def _feeds(model: keras.Layer, name: str, encode: Any) -> Iterator[Feed]:
    """The ways in which the model may be fed, the likeliest first. There is one at least, or an error."""
    layers, declared = layers_in(model), declared_forms(model)
    inside = [_encoder(layer, name) for layer in layers if isinstance(layer, keras.layers.TextVectorization)]
    given = None if encode is None else _encoder(encode, name)
    is_sealed = any(isinstance(layer, keras.layers.TFSMLayer) for layer in layers)

    of_strings = [form for form in declared if form.takes_strings]
    if not declared and (inside or (given is None and (model.built or is_sealed))):
        of_strings = guessed_forms(model, "string")
    for form in of_strings:
        if any(each.dtype != "string" or (each.shape not in ((), (1,)) and not inside) for each in form.inputs):
            raise KerasplausError(
                f"{name} takes {form}, which is more than a string for each text. Wrap a function that runs it."
            )
        yield StringFeed(form, inside or ([given] if given else []), _fields_of(form, name))

    encoder = given or next(iter(inside), None)  # a subclass may keep its vectoriser, and yet take ids
    if of_strings and (declared or encoder is None):
        return
    if encoder is None:
        raise KerasplausError(f"{name} takes ids. Pass encode=: a TextVectorization, or a function on token lists.")
    has_ids = is_sealed or any(is_embedding(layer) or is_attention(layer) for layer in layers)
    for form in declared or _forms_of_subclass(model, encoder):
        yield ArrayFeed(form, encoder, _sources(form, encoder, name), has_ids=has_ids)


def _encoder(encode: Any, name: str) -> Encoder:
    if isinstance(encode, keras.layers.TextVectorization):
        if not encode.get_vocabulary(include_special_tokens=False):
            raise KerasplausError(f"The TextVectorization of {name} has no vocabulary. Call its `adapt` first.")
        return VectorizerEncoder(encode)
    if isinstance(encode, keras.Layer) and not isinstance(encode, keras.layers.StringLookup | keras.layers.Hashing):
        return PreprocessorEncoder(encode)
    return FunctionEncoder(encode)


def _forms_of_subclass(model: keras.Layer, encoder: Encoder) -> list[Form]:
    """It gets what the encoder gives. One array for one field may also be meant for each sentence of a pair."""
    [parts] = encoder.encode([(" ".join(_WORDS),) * encoder.field_count])
    types = [{"b": "bool", "f": "float32"}.get(values.dtype.kind, "int32") for values in parts]
    if encoder.part_count == 1 and not encoder.part_names and parts[0].ndim == 1:
        return guessed_forms(model, "int32" if encoder.id_parts else types[0])
    names = encoder.part_names or [""] * len(parts)
    inputs = [Input(name, dtype, values.shape) for name, dtype, values in zip(names, types, parts, strict=True)]
    return [form_of(inputs, encoder.part_names).with_any_width()]


def _sources(form: Form, encoder: Encoder, name: str) -> list[tuple[tuple[int, ...], int]]:
    """For each input, the fields that the encoder is to read, and which of its parts goes there."""
    fields, names = tuple(range(encoder.field_count)), [each.name for each in form.inputs]
    if encoder.part_names and set(names) <= set(encoder.part_names):
        return [(fields, encoder.part_names.index(each)) for each in names]
    if encoder.part_count == len(names) and (not encoder.part_names or len(names) == 1):
        return [(fields, part) for part in range(len(names))]
    if encoder.part_count == encoder.field_count == 1:
        return [((field,), 0) for field in _fields_of(form, name)]
    gives = listed(encoder.part_names) if encoder.part_names else f"{encoder.part_count}"
    raise KerasplausError(
        f"{name} has {len(names)} inputs, {listed(names)}, and `encode` gives {gives}. Return one array for each. For "
        "a pair, write it with two parameters: encode(premise, hypothesis)."
    )


def _fields_of(form: Form, name: str) -> list[int]:
    """The field that each input takes: by their names, or else the premise first."""
    names = [each.name.lower() for each in form.inputs]
    if len(names) == 1:
        return [0]
    if len(names) > 2 or any(each.dtype == "bool" or NOT_WORDS.search(each.name) for each in form.inputs):
        raise KerasplausError(
            f"{name} has the inputs {listed([each.name for each in form.inputs])}, which are neither one text nor a "
            f"pair. {OWN_INPUTS}"
        )
    return [1, 0] if "hypo" in names[0] or "prem" in names[1] else [0, 1]
