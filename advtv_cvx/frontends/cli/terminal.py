"""Printing for the user."""

from collections.abc import Iterable

import click

from advtv_cvx._phrases import worded
from advtv_cvx._text import for_terminal, strict_json

CERTIFIED, NOT_CERTIFIED, BAD_INPUT, INCOMPLETE = 0, 1, 2, 3  # exit statuses


class BadInput(click.ClickException):
    exit_code = BAD_INPUT


def say(lines: Iterable[str], *, err: bool = False) -> None:
    click.echo("".join(f"{for_terminal(line)}\n" for line in lines), nl=False, err=err)


def say_json(value: object) -> None:
    click.echo(strict_json(value))


def in_command_words(message: object) -> str:
    """A message of the library, with its arguments called by the running command's options."""
    options = {each.name: each.opts[0] for each in click.get_current_context().command.params}

    def rename(name: str) -> str:
        return options.get(name.removeprefix("advtv_cvx."), name)

    return for_terminal(worded(message, rename))
