"""The attack as CSV, in the columns and units of the user's file."""

from pathlib import Path

import numpy as np
import pandas as pd

from advtv_cvx._arrays import Ints
from advtv_cvx._text import for_spreadsheet
from advtv_cvx.frontends.readers.datasets import Dataset
from advtv_cvx.frontends.readers.features import Units
from advtv_cvx.model.adversaries.bounds import Corners
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.data.samples import Samples


def write_attack(attack: Attack, dataset: Dataset, bounds: Corners | None, path: Path) -> None:
    """The first column says where a line starts: at a place in the file, or at a grid's node."""
    frame, data = attack.to_frame(), dataset.data
    if dataset.places and isinstance(data, Samples):
        rows = frame.index.to_numpy()
        if dataset.units:
            frame = _unscaled(frame, rows, data, dataset.units, bounds)
        heading, places = dataset.places
        while heading in frame.columns:
            heading += "_"
        frame.index = pd.Index(places[rows], name=heading)
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        frame[name] = frame[name].map(for_spreadsheet)
    # With both characters in the line end, a cell that holds either one is quoted.
    frame.rename(columns=for_spreadsheet).to_csv(path, lineterminator="\r\n")


def _unscaled(
    frame: pd.DataFrame, rows: Ints, data: Samples, units: Units, bounds: Corners | None
) -> pd.DataFrame:
    """Multiplying back rounds, so a cell that stays is copied, and one that moves is clipped."""
    columns, meeting = dict(frame.items()), frame.iloc[:, -1].array
    for at, name in enumerate(frame.columns[: data.dimension]):
        if at in data.categories:
            continue
        scaled, original = frame[name].to_numpy(), units.columns[at][rows]
        moved = scaled * units.divisors[at]
        if bounds:
            moved = np.clip(moved, bounds.low[at], bounds.high[at])
        stays = scaled == data.X[rows, at]
        if stays.all():
            columns[name] = original
            continue
        # Lines that meet one that stays take its cell, to be equal to the last digit.
        kept = pd.Series(np.where(stays, original, np.nan))
        cells = kept.fillna(kept.groupby(meeting).transform("first")).to_numpy()
        columns[name] = np.where(np.isnan(cells), moved, cells)
    return pd.DataFrame(columns, frame.index)
