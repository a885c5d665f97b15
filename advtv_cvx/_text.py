"""Users' text, made safe for the places where we write it."""


def for_terminal(text: object) -> str:
    """Spell out control characters, which a terminal would act on."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def for_spreadsheet(value: object) -> object:
    """Quote text that a spreadsheet would run as a formula. Numbers pass unchanged."""
    if isinstance(value, str) and (
        value.startswith(("\t", "\r")) or value.lstrip().startswith(("=", "+", "-", "@"))
    ):
        return "'" + value
    return value
