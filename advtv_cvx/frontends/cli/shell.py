"""The running command, written so that it can be pasted into a shell."""

import os
import shlex
import shutil
import sys
from pathlib import Path

import click

WORDS = "advtv.words"  # a key in the context's meta
END_OF_OPTIONS = "--"


class RememberingGroup(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta[WORDS] = list(args)
        return super().parse_args(ctx, args)


def command_with(options: list[str]) -> str:
    """The command as it was typed, and then these options."""
    typed = click.get_current_context().meta[WORDS]
    end = typed.index(END_OF_OPTIONS) if END_OF_OPTIONS in typed else len(typed)
    return " ".join(map(_quoted, [*_program(), *typed[:end], *options, *typed[end:]]))


def _program() -> list[str]:
    script = Path(sys.argv[0])
    if script.parts[-2:] == ("advtv_cvx", "__main__.py"):
        return [sys.orig_argv[0], "-m", "advtv_cvx"]
    is_off_the_path = script.name == "advtv" and shutil.which("advtv") != sys.argv[0]
    return [sys.argv[0] if is_off_the_path else "advtv"]


def _quoted(word: str) -> str:
    """A terminal would act on a control character, so such a word is spelled in bytes."""
    if word.isprintable():
        return shlex.quote(word)
    return "$'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(word)) + "'"
