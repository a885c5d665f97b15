"""Which rows of a table are used: those of the chosen classes that have no missing value."""

from collections.abc import Iterator

import numpy as np

from advtv_cvx._arrays import Array, Bools
from advtv_cvx._text import counted, listing
from advtv_cvx.frontends.readers import cells, labels
from advtv_cvx.frontends.readers.findings import (
    Finding,
    MendableError,
    Placeholder,
    refuse,
)
from advtv_cvx.frontends.readers.reading import Reading, split_names
from advtv_cvx.frontends.readers.tables import Table
from advtv_cvx.frontends.readers.uses import Uses


def choose_classes(table: Table, reading: Reading, label: str) -> None:
    if reading.merge_labels and cells.is_text(table.columns[label]):
        merged = labels.merged_spellings(table.columns[label])
        table.notes += labels.merge_notes(label, table.columns[label], merged)
        table.columns[label] = merged
    if not reading.classes:
        labels.refuse_doubtful_gaps(table, label)
    if not reading.classes or isinstance(reading.classes[0], Placeholder):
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
    return labels.is_among(column, wanted)


def drop_incomplete_rows(table: Table, reading: Reading, label: str, uses: Uses) -> None:
    column = table.columns[label]
    gaps = {name: _gaps(table, name) for name in table.columns if name != label}
    gaps = {name: gap for name, gap in gaps.items() if gap.any()}
    unlabelled = labels.unlabelled(column)
    incomplete = np.any([unlabelled, *gaps.values()], axis=0)
    if not incomplete.any():
        return
    if incomplete.all() or not reading.drop_missing:
        _refuse_gaps(table, {label: unlabelled} | gaps, label, uses)
    kept = set(column[~incomplete].tolist())
    for row in np.flatnonzero(incomplete & ~unlabelled):
        if column[row] not in kept:
            raise MendableError(_lost_class(table, gaps, column, row, uses))
    table.notes.append(f"Left out for missing values: {table.where(incomplete)}.")
    table.notes += filter(None, (_about_marks(table, name) for name in gaps))
    table.keep(~incomplete)
    for name in gaps:
        table.columns[name] = _whole_again(table.columns[name])


def _gaps(table: Table, name: str) -> Bools:
    if name in table.categories:
        return labels.is_among(table.columns[name], table.categories[name])
    return np.isnan(table.columns[name])


def _whole_again(column: Array) -> Array:
    """Integers were floats only to hold their gaps."""
    if column.dtype != np.float64 or (column % 1).any():
        return column
    return column.astype(np.int64) if np.abs(column).max() < cells.EXACT_INTEGERS else column


def _about_marks(table: Table, name: str) -> str:
    if marks := listing(sorted(table.categories.get(name, set()) - {""})):
        return f"In {name!r}, {marks} counts as missing, unless you pass --categories {name!r}."
    return ""


def sparse_columns(table: Table, features: list[str], uses: Uses) -> Iterator[Finding]:
    """Those whose gaps would cost most rows, or need cost none since the column is free."""
    for name in features:
        gap = _gaps(table, name)
        is_sparse = gap.mean() > 1 / 2
        if is_sparse and not uses.names(name):
            yield _column_with_gaps(table, name, uses)
        elif name not in uses.sized and (is_sparse or (name in uses.free and gap.any())):
            way = f"--categories {name!r} to make a gap a value, or --drop-missing, {_cost(gap)}"
            yield Finding(_about_gaps(table, name, gap, way), {"categories": (name,)})


def _cost(incomplete: Bools) -> str:
    return f"which keeps {np.count_nonzero(~incomplete):,} of {counted(len(incomplete), 'row')}"


def _column_with_gaps(table: Table, name: str, uses: Uses) -> Finding:
    way = f"--drop {name!r} to leave out the column"
    return uses.dropping(name, _about_gaps(table, name, _gaps(table, name), way))


def _about_gaps(table: Table, name: str, gap: Bools, way: str) -> str:
    fault = f"Column {name!r} has missing values in {table.where(gap)}."
    return f"{fault} Fill them, or pass {way}. {_about_marks(table, name)}".strip()


def _refuse_gaps(table: Table, gaps: dict[str, Bools], label: str, uses: Uses) -> None:
    if gaps[label].all():
        raise ValueError(_about_gaps(table, label, gaps[label], "another --label"))
    features = [name for name in gaps if name != label]
    incomplete = np.any(list(gaps.values()), axis=0)
    if incomplete.all():  # no row would be left
        worst = max(features, key=lambda name: (not uses.names(name), gaps[name].sum()))
        raise MendableError(_column_with_gaps(table, worst, uses))
    way = f"--drop-missing to leave out all incomplete rows, {_cost(incomplete)}"
    ways = {name: f"{way}, or --drop {name!r}" for name in features if not uses.names(name)}
    texts = [
        _about_gaps(table, name, gap, ways.get(name, way))
        for name, gap in gaps.items()
        if gap.any()
    ]
    refuse(Finding(text, {"drop_missing": True}) for text in texts)


def _lost_class(
    table: Table, gaps: dict[str, Bools], column: Array, row: np.integer, uses: Uses
) -> Finding:
    rows = column == column[row]
    name = max(gaps, key=lambda name: gaps[name][rows].sum())
    return uses.dropping(
        name,
        f"--drop-missing would remove the whole class {str(column[row])!r}: it has missing values "
        f"in {table.where(rows)}, most of them in column {name!r}. Fill them, pass --drop {name!r} "
        "to leave out the column, or name the other classes with --classes.",
    )
