"""Part-of-speech tags for our tokens, from spaCy where it is installed."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from kerasplaus.data.tokens import TOKEN, normalise

HOW_TO_INSTALL = (
    "Parts of speech need spaCy and its English model. In the project's folder, run: "
    'pip install ".[pos]" && python -m spacy download en_core_web_sm'
)


def tag_sentences(sentences: Sequence[str]) -> list[list[str]] | None:
    """One universal tag, such as NOUN or ADP, for each token of each sentence. None without spaCy or its model."""
    tagger = _tagger()
    if tagger is None:
        return None
    from spacy.tokens import Doc

    distinct = list(dict.fromkeys(sentences))
    documents = (Doc(tagger.vocab, words=_cased_tokens(sentence)) for sentence in distinct)
    tags = {
        sentence: [token.pos_ or "X" for token in document]
        for sentence, document in zip(distinct, tagger.pipe(documents, batch_size=64), strict=True)
    }
    return [list(tags[sentence]) for sentence in sentences]


def _cased_tokens(sentence: str) -> list[str]:
    """Our tokens with their capitals, by which the tagger knows a name.

    >>> _cased_tokens("Ann isn’t here.")
    ['Ann', 'is', "n't", 'here', '.']
    """
    lowered = normalise(sentence)
    cased = sentence.replace("’", "'") if len(lowered) == len(sentence) else lowered
    return [cased[match.start() : match.end()] for match in TOKEN.finditer(lowered)]


@cache
def _tagger() -> Any:
    try:
        import spacy

        return spacy.load("en_core_web_sm", exclude=["parser", "senter", "ner", "lemmatizer"])
    except (ImportError, OSError):
        return None
