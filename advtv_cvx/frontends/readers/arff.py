"""An ARFF file as a table."""

import re

import numpy as np

from advtv_cvx._extras import require
from advtv_cvx.frontends.readers.reading import Reading
from advtv_cvx.frontends.readers.tables import Source, Table, text_column

WORD = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s,'"{}]+)"""
NOMINAL = rf"\{{\s*{WORD}(?:\s*,\s*{WORD})*\s*\}}"
TYPE = rf"(?P<number>numeric|real|integer)|(?P<nominal>{NOMINAL})"
ATTRIBUTE = re.compile(rf"(?i)@attribute\s*(?P<name>{WORD})\s*(?:{TYPE})?")


def read_arff(source: Source, reading: Reading) -> Table:
    arff = require("arff", "arff")
    lines = [line.strip() for line in source.text(reading.encoding)]
    attributes = []
    for at, line in enumerate(lines):
        if found := ATTRIBUTE.match(line):
            # Cells stay text: the library would cut an "integer" 1.5 to 1, and takes no dates.
            lines[at] = f"@attribute {at} {found['nominal'] or 'string'}"
            attributes.append(found)
        elif line.lower().startswith("@relation"):
            lines[at] = "@relation any"  # the library is strict about a name that we do not use
    source.require_room(len(lines), len(attributes))  # for sparse rows, once they are filled
    try:
        rows = arff.load(lines)["data"]
    except arff.ArffException as error:
        reason = error.message.replace("%d", str(error.line))  # str() fails on a cell with a %
        raise ValueError(f"{source.name} cannot be read as ARFF. {reason}") from None
    filled = [at for at, line in enumerate(lines, 1) if line and not line.startswith("%")]
    table = Table({}, np.array(filled[len(filled) - len(rows) :]), "line")
    for at, found in enumerate(attributes):
        name = found["name"].strip("'\" ")
        table.add(name, text_column(row[at] for row in rows))
        if not found["number"]:
            table.nominal.append(name)
    return table
