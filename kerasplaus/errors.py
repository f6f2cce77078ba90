"""The one exception that the package raises for a fault that its user can mend."""


class KerasplausError(Exception):
    """Bad input or a failed resource. The message is one line: the place, the cause and the way out."""
