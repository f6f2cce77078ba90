"""Whether texts are English. The stop list is, and so are the parts of speech, so for other texts they mean nothing."""

from kerasplaus.data.texts import Texts
from kerasplaus.reading.pretrained_vectors import load_vectors

# Of English words, about half are stop words and 97 % or more are common. For French that is 12 % and 51 %.
_FEWEST_STOP_WORDS, _FEWEST_COMMON = 0.25, 0.7

NOT_ENGLISH = (
    "These texts do not look English, and the stop list is. So all that rests on it is left out: the content_words "
    "baseline, the word-similarity heuristic, and the shares of stop words and of parts of speech."
)


def looks_english(texts: Texts) -> bool:
    is_word = texts.per_token(str.isalpha)
    if not is_word.any() or (~texts.is_content)[is_word].mean() >= _FEWEST_STOP_WORDS:
        return True
    return bool(texts.per_token(load_vectors(words=texts.words).__contains__)[is_word].mean() >= _FEWEST_COMMON)
