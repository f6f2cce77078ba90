"""What a tutorial uses with `--quick`, in place of anything that it would download."""

from pathlib import Path

import numpy as np

from kerasplaus.classifiers.huggingface.transformer_files import import_transformers
from kerasplaus.data.examples import Example, Text
from kerasplaus.data.task import LABELS
from kerasplaus.data.tokens import tokenize
from kerasplaus.reading.corpus import read_pairs

# Where dev and test start. Three pairs in a row share a premise, so these cuts keep premises apart.
_CUTS = {"sample": (135, 156), "sample:reviews": (80, 96)}
_CHAT = "{% for turn in messages %}<start>{{ turn.role }}\n{{ turn.content }}<end>\n{% endfor %}<start>assistant\n"


def split_of(sample: str, split: str) -> list[Example]:
    dev, test = _CUTS[sample]
    return read_pairs(sample)[{"train": slice(dev), "dev": slice(dev, test), "test": slice(test, None)}[split]]


def film_reviews(split: str) -> list[Example]:
    """Filler words, with one verdict somewhere among them."""
    rng = np.random.default_rng(list(split.encode()))
    filler = ["the", "film", "plot", "cast", "was", "is", "and", "a", "it", "i", "this", "of", ",", "."]
    verdicts = {"neg": ["awful", "dull", "boring"], "pos": ["wonderful", "superb", "moving"]}
    reviews: list[Example] = []
    for label in list(verdicts) * 300:
        words = [*rng.choice(filler, rng.integers(5, 20)), rng.choice(verdicts[label])]
        reviews.append(Text(" ".join(rng.permutation(words)), label))
    return reviews


def captions(count: int) -> list[tuple[list[str], list[str]]]:
    """A toy grammar. It keeps one thing that makes French interesting: the colour comes after the noun."""
    rng = np.random.default_rng(count)
    nouns = [("dog", "chien"), ("cat", "chat"), ("horse", "cheval"), ("bird", "oiseau"), ("rabbit", "lapin")]
    colours = [("black", "noir"), ("white", "blanc"), ("brown", "brun"), ("grey", "gris")]
    verbs = [("runs", "court"), ("sleeps", "dort"), ("jumps", "saute"), ("is eating", "mange")]
    pairs = []
    for _ in range(count):
        noun, colour, verb = (rng.choice(words) for words in (nouns, colours, verbs))
        pairs.append((f"a {colour[0]} {noun[0]} {verb[0]} .".split(), f"un {noun[1]} {colour[1]} {verb[1]} .".split()))
    return pairs


def transformer(folder: Path) -> Path:
    """A BERT with random weights, whose pieces are the words of `sample`."""
    transformers = import_transformers("This tutorial")
    words = {word for pair in read_pairs("sample") for text in pair.texts for word in tokenize(text)}
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(words)]
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2}
    config = transformers.BertConfig(
        vocab_size=len(pieces), id2label=dict(enumerate(LABELS)), initializer_range=0.3, **sizes
    )
    transformers.set_seed(0)
    transformers.BertForSequenceClassification(config).save_pretrained(folder)
    transformers.BertTokenizer(vocab={piece: number for number, piece in enumerate(pieces)}).save_pretrained(folder)
    return folder


def language_model(folder: Path) -> Path:
    """A tiny GPT-2 with random weights and a chat template. Its pieces are those of `sample:reviews`."""
    transformers = import_transformers("This tutorial")
    texts = [review.texts[0] for review in read_pairs("sample:reviews")]
    tokenizer = transformers.GPT2Tokenizer().train_new_from_iterator(
        [*texts, *["Negative", "Positive"] * 99], 600, new_special_tokens=["<start>", "<end>"], show_progress=False
    )
    tokenizer.chat_template = _CHAT
    tokenizer.save_pretrained(folder)
    config = transformers.GPT2Config(
        vocab_size=len(tokenizer), n_embd=16, n_layer=2, n_head=2, bos_token_id=0, eos_token_id=0
    )
    transformers.set_seed(0)
    transformers.GPT2LMHeadModel(config).save_pretrained(folder)
    return folder
