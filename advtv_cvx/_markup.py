"""Users' text, made safe for Markdown and for LaTeX."""

import re

from advtv_cvx._text import for_terminal

MARKDOWN_SPECIALS = re.compile(
    r"""[\\`*\[\]<>|&~$#@^]
    | (?<![a-z0-9])_ | _(?![a-z0-9])  # within a word, an underscore means nothing
    | :(?=\S) | (?<=www)\.            # a bare address would become a link
    """,
    re.VERBOSE | re.IGNORECASE,
)
LATEX_SPECIALS = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    # After a row break or a rule, these would be read as its arguments.
    | {mark: "{" + mark + "}" for mark in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "'": r"\textquotesingle{}",
        '"': r"\texttt{\char34}",  # the default encoding has it only in this font
    }
)
LATEX_LIGATURES = re.compile(r"([-,])(?=\1)")
NEGATIVE_NUMBER = re.compile(r"-(inf|[\d.]+(e[-+]\d+)?)")


def for_markdown(text: object) -> str:
    """For a table's cell, or for a paragraph anywhere but at its start."""
    return MARKDOWN_SPECIALS.sub(r"\\\g<0>", for_terminal(text))


def for_latex(text: object) -> str:
    """Characters beyond ASCII pass unchanged."""
    plain = for_terminal(text)
    if NEGATIVE_NUMBER.fullmatch(plain):
        return "$-$" + plain[1:]
    return LATEX_LIGATURES.sub(r"\1{}", plain.translate(LATEX_SPECIALS))
