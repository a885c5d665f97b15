"""What is wrong with a file, together with the options that get past it."""

from collections.abc import Iterable
from typing import Any, NamedTuple


class Placeholder(str):
    """The value of an option that only the user can choose. Reading goes on, to find the rest."""


class Finding(NamedTuple):
    """``mend`` has values for options. If ``needs_edit``, they only let the reading go on."""

    text: str
    mend: dict[str, Any]
    needs_edit: bool = False


class MendableError(ValueError):
    def __init__(self, *findings: Finding) -> None:
        super().__init__(" ".join(finding.text for finding in findings))
        self.findings = findings


def refuse(findings: Iterable[Finding]) -> None:
    if found := list(findings):
        raise MendableError(*found)
