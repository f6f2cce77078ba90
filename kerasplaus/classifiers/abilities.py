"""What a model may have beyond probabilities. An ability is a method `compute_NAME`, and is stated nowhere else."""

from collections.abc import Callable
from typing import Any, TypeVar

# What a part of an answer may be: a row for each example, a number for each token, or numbers that are not checked.
PROBABILITIES, MAP, NUMBERS = "probabilities", "map", "numbers"

Method = TypeVar("Method", bound=Callable[..., Any])


def ability(*parts: str) -> Callable[[Method], Method]:
    """Mark a method as one that subclasses may write, and say what its answer is made of."""

    def mark(method: Method) -> Method:
        vars(method)["parts"] = parts
        return method

    return mark


def has_written(kind: type, name: str) -> bool:
    """Whether a class has a `compute_NAME` other than the marked one, which only describes it."""
    method = getattr(kind, f"compute_{name}", None)
    return method is not None and not hasattr(method, "parts")


def parts_of(kind: type, name: str) -> tuple[str, ...]:
    """What the answer of `compute_NAME` is made of. One that only a subclass knows, such as `rollout`, gives a map."""
    methods = (getattr(base, f"compute_{name}", None) for base in kind.__mro__)
    return next((vars(method)["parts"] for method in methods if hasattr(method, "parts")), (MAP,))
