"""What the tutorials share, so that each can start with its lesson."""

from kerasplaus.tutorial.lesson import Lesson

__all__ = ["Lesson"]
