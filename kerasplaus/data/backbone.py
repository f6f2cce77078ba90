"""All that must be known of a pretrained transformer to build it again, but for its weights."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Backbone:
    rows: int  # of its table of pieces
    width: int
    depth: int
    heads: int
    inner_width: int  # of the feed-forward layers
    activation: str
    epsilon: float  # of the layer normalisations
    window: int  # how many pieces it reads at once
    markers: list[list[int]]  # the pieces before each field and after the last, such as [CLS] and [SEP]
