"""Which rows of a table are used: those of the chosen classes that have no missing value."""

import numpy as np

from advtv_cvx._arrays import Array, Bools
from advtv_cvx._text import listing
from advtv_cvx.frontends.readers import cells, labels
from advtv_cvx.frontends.readers.reading import Reading, split_names
from advtv_cvx.frontends.readers.tables import Table


def choose_classes(table: Table, reading: Reading, label: str) -> None:
    if reading.merge_labels and cells.is_text(table.columns[label]):
        table.columns[label] = labels.merged_spellings(table.columns[label])
    if not reading.classes:
        labels.refuse_doubtful_gaps(table, label)
        return
    chosen = in_classes(table.columns[label], reading.classes)
    if others := labels.spellings(table.columns[label][~chosen]):
        count = np.count_nonzero(~chosen)
        table.notes.append(f"Left out {count:,} rows of other classes: {listing(others)}.")
        table.keep(chosen)


def in_classes(column: Array, options: tuple[str, ...]) -> Bools:
    texts = labels.spellings(column[~labels.unlabelled(column)])
    wanted = {labels.find_label(name, texts, "--classes") for name in split_names(options, texts)}
    if not wanted:
        raise ValueError("--classes names no class.")
    return np.array([str(label) in wanted for label in column.tolist()])


def drop_incomplete_rows(table: Table, reading: Reading, label: str, numeric: list[str]) -> None:
    column = table.columns[label]
    gaps = {name: np.isnan(table.columns[name]) for name in numeric}
    gaps = {name: gap for name, gap in gaps.items() if gap.any()}
    unlabelled = labels.unlabelled(column)
    incomplete = np.any([unlabelled, *gaps.values()], axis=0)
    if not incomplete.any():
        return
    if incomplete.all() or not reading.drop_missing:
        _refuse_gaps(table, {label: unlabelled} | gaps, label, may_drop=not incomplete.all())
    kept = set(column[~incomplete].tolist())
    for row in np.flatnonzero(incomplete & ~unlabelled):
        if column[row] not in kept:
            _refuse_lost_class(table, gaps, column == column[row], str(column[row]))
    table.notes.append(f"Left out for missing values: {table.where(incomplete)}.")
    table.keep(~incomplete)


def _refuse_gaps(table: Table, gaps: dict[str, Bools], label: str, *, may_drop: bool) -> None:
    name = max(gaps, key=lambda name: gaps[name].sum())
    ways = ["--drop-missing to leave out such rows"] if may_drop else []
    if name == label:
        ways.append("--classes to name the classes")
    else:
        ways.append(f"--drop {name!r} to leave out the column")
    raise ValueError(
        f"Column {name!r} has missing values in {table.where(gaps[name])}. "
        f"Fill them, or pass {', or '.join(ways)}."
    )


def _refuse_lost_class(table: Table, gaps: dict[str, Bools], rows: Bools, text: str) -> None:
    name = max(gaps, key=lambda name: gaps[name][rows].sum())
    raise ValueError(
        f"--drop-missing would remove the whole class {text!r}: it has missing values in "
        f"{table.where(rows)}, most of them in column {name!r}. Fill them, pass --drop {name!r} "
        "to leave out the column, or name the other classes with --classes."
    )
