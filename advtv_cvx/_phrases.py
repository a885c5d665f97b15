"""Messages that know which arguments they name, so that the command can call them by its options."""

from collections.abc import Callable


class Argument(str):
    """The name of a parameter, as a part of a ``Phrase``."""


class Phrase(str):
    """The text of its ``parts``, of which some are ``Argument``s."""

    parts: tuple[str, ...]

    def __new__(cls, *parts: str) -> "Phrase":
        phrase = super().__new__(cls, "".join(parts))
        phrase.parts = tuple(piece for part in parts for piece in getattr(part, "parts", [part]))
        return phrase

    @property
    def arguments(self) -> list[str]:
        return [str(part) for part in self.parts if isinstance(part, Argument)]


class ArgumentError(ValueError):
    """Bad input. Its message is a ``Phrase``, and ``argument`` is what it is about."""

    def __init__(self, *parts: str) -> None:
        super().__init__(Phrase(*parts))

    @property
    def argument(self) -> str | None:
        return next(iter(self.args[0].arguments), None)


def worded(message: object, rename: Callable[[str], str]) -> str:
    """The text of a note, an error or a warning, with its arguments renamed."""
    if isinstance(message, BaseException) and len(message.args) == 1:
        phrase = message.args[0] if isinstance(message.args[0], Phrase) else str(message)
    else:
        phrase = message if isinstance(message, Phrase) else str(message)
    parts = getattr(phrase, "parts", [phrase])
    return "".join(rename(part) if isinstance(part, Argument) else part for part in parts)
