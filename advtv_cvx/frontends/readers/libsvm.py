"""A LIBSVM file as a table."""

import numpy as np

from advtv_cvx._extras import require
from advtv_cvx.frontends.readers.reading import Reading
from advtv_cvx.frontends.readers.tables import Source, Table, text_column


def read_libsvm(source: Source, reading: Reading) -> Table:
    """A column for each index that occurs, named by it, so that 0 or 1 may be the first."""
    load = require("sklearn.datasets", "sklearn").load_svmlight_file
    try:
        X, y = load(source.file, zero_based=True)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{source.name} is not LIBSVM, LABEL INDEX:VALUE ...: {error}") from None
    if reading.label not in (None, "label"):
        raise ValueError("In LIBSVM, the label is the first word of a line. Leave out --label.")
    indices, positions = np.unique(X.indices, return_inverse=True)
    source.require_room(len(y), len(indices))
    values = np.zeros((len(indices), len(y)))
    values[positions, X.tocoo().row] = X.data
    columns = dict(zip(map(str, indices), values, strict=True))
    labels = text_column(str(label).removesuffix(".0") for label in y + 0.0)  # -0 becomes 0
    return Table({"label": labels} | columns, np.arange(len(y)), label="label")
