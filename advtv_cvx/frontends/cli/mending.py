"""One message with all of a file's problems, and a command that gets past them.

Each problem's mend is tried on the file, which brings up the next. So the command has been tested.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from advtv_cvx._text import and_more, counted, for_terminal
from advtv_cvx.frontends.cli.shell import command_with
from advtv_cvx.frontends.cli.terminal import BadInput, in_command_words
from advtv_cvx.frontends.readers.datasets import Dataset, Opened, open_file
from advtv_cvx.frontends.readers.findings import Finding, MendableError, Placeholder
from advtv_cvx.frontends.readers.reading import Reading, option_name
from advtv_cvx.frontends.readers.uses import Uses

LISTED_PROBLEMS = 40

Options = TypeVar("Options", Reading, Uses)
Check = Callable[[Dataset, Uses | None], object]


def read_or_explain(
    path: Path,
    reading: Reading,
    max_bytes: float,
    uses: Uses | None = None,
    check: Check | None = None,
    *,
    implied: Sequence[str] = (),
) -> Dataset:
    """``check`` refuses a dataset that the command's other options do not fit.

    ``implied`` are the options of ``reading`` that were not typed, and that a mend would replace.
    """
    trial = _Trial(path, max_bytes, reading, uses)
    findings: list[Finding] = []
    try:
        dataset = trial.read_past(findings)
        is_provisional = _placeholders(findings) or any(each.needs_edit for each in findings)
        if check and not is_provisional:
            check(dataset, trial.uses)
    except ValueError as error:
        if not findings:
            raise
        findings.append(Finding(in_command_words(error), {}, needs_edit=True))
        ending = "The last of these may hide others."
        raise BadInput("\n".join([*_listed(path, findings), ending])) from None
    if findings:
        raise BadInput("\n".join([*_listed(path, findings), *_way_out(findings, implied)]))
    return dataset


@dataclass
class _Trial:
    path: Path
    max_bytes: float
    reading: Reading
    uses: Uses | None
    opened: Opened | None = None

    def read_past(self, findings: list[Finding]) -> Dataset:
        """Mend and read again until the file is read, and add what was mended to ``findings``."""
        while True:
            try:
                if self.opened is None:
                    self.opened = open_file(self.path, self.reading, self.max_bytes)
                    findings += self.opened.faults
                return self.opened.dataset(self.reading, self.uses)
            except MendableError as error:
                before = self.reading, self.uses
                for finding in error.findings:
                    self.reading = _mended(self.reading, finding.mend)
                    self.uses = self.uses and _mended(self.uses, finding.mend)
                if (self.reading, self.uses) == before:
                    raise
                findings += error.findings


def _mended(options: Options, mend: dict[str, Any]) -> Options:
    """Names are added to a list, and any other value replaces the old one."""
    changes = {name: value for name, value in mend.items() if hasattr(options, name)}
    for name, value in changes.items():
        if isinstance(value, tuple):
            changes[name] = tuple(dict.fromkeys(getattr(options, name) + value))
    return replace(options, **changes)


def _listed(path: Path, findings: list[Finding]) -> list[str]:
    texts = _texts(findings)
    lines = [f"{path} has {counted(len(texts), 'problem')}:"]
    lines += [f"  {at}. {text}" for at, text in enumerate(texts[:LISTED_PROBLEMS], 1)]
    lines += filter(None, [and_more(len(texts), LISTED_PROBLEMS)])
    return [for_terminal(line) for line in lines]


def _way_out(findings: list[Finding], implied: Sequence[str]) -> list[str]:
    lines = []
    texts = _texts(findings)
    if by_hand := _texts([finding for finding in findings if finding.needs_edit]):
        numbers = ", ".join(str(texts.index(text) + 1) for text in by_hand[:LISTED_PROBLEMS])
        lines.append(f"No added option mends number {numbers}, so mend the file or the attacker.")
    for option, value in _placeholders(findings):
        lines.append(f"Only you can choose {option}: put your choice in place of {value}.")
    if settings := _settings(finding for finding in findings if not finding.needs_edit):
        words = [*implied, *chain(*settings)]
        lines += ["Then run:" if lines else "This command mends that:", f"  {command_with(words)}"]
    return lines


def _texts(findings: list[Finding]) -> list[str]:
    return list(dict.fromkeys(finding.text for finding in findings))


def _placeholders(findings: list[Finding]) -> list[tuple[str, ...]]:
    return [setting for setting in _settings(findings) if isinstance(setting[-1], Placeholder)]


def _settings(findings: Iterable[Finding]) -> list[tuple[str, ...]]:
    """Each option that the mends ask for, once, and with its value if it takes one."""
    return list(dict.fromkeys(each for finding in findings for each in _options_of(finding)))


def _options_of(finding: Finding) -> Iterator[tuple[str, ...]]:
    for name, value in finding.mend.items():
        if value is True:
            yield (option_name(name),)
        else:
            values = value if isinstance(value, tuple) else [value]
            yield from ((option_name(name), each) for each in values)
