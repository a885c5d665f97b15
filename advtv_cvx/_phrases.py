"""Messages that know which arguments they name, which the command then calls by its options."""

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


def phrase_of(message: object) -> Phrase:
    """The text of a note, an error or a warning, with the arguments that it names."""
    if isinstance(message, BaseException) and len(message.args) == 1:
        content = message.args[0]
    else:
        content = message
    return content if isinstance(content, Phrase) else Phrase(str(message))


def worded(message: object, rename: Callable[[str], str]) -> str:
    """The text of ``message``, with its arguments renamed."""
    parts = phrase_of(message).parts
    return "".join(rename(part) if isinstance(part, Argument) else part for part in parts)
