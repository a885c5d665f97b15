"""A file's suffixes say how it is compressed, and which reader takes what is inside."""

import bz2
import csv
import gzip
import io
import lzma
import sys
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

from advtv_cvx._text import listing
from advtv_cvx.frontends.readers.arff import read_arff
from advtv_cvx.frontends.readers.delimited import read_text
from advtv_cvx.frontends.readers.libsvm import read_libsvm
from advtv_cvx.frontends.readers.parquet import read_parquet
from advtv_cvx.frontends.readers.reading import Reading
from advtv_cvx.frontends.readers.tables import Source, Table, require_size
from advtv_cvx.frontends.readers.workbook import read_workbook
from advtv_cvx.results.files.archive import read_members

READERS = {
    "text": read_text,
    "xlsx": read_workbook,
    "arff": read_arff,
    "libsvm": read_libsvm,
    "parquet": read_parquet,
}
SYNONYMS = {"xlsm": "xlsx", "svm": "libsvm", "svmlight": "libsvm", "pq": "parquet"}
OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".lzma": lzma.open}
NOT_READ = (
    "7z arrow avro bmp db doc docx dta feather gif h5 hdf hdf5 htm html jpeg jpg json jsonl joblib "
    "lz4 mat nc ndjson npy npz numbers ods orc pdf pickle pkl png pt pth rar rda rdata rds "
    "sas7bdat sav sqlite tar tgz tif tiff webp xls xlsb xml xpt yaml yml z zip zst"
)
# The options that only some formats take.
TAKEN_BY = {
    "--delimiter": ["text"],
    "--encoding": ["text", "arff"],
    "--no-header": ["text", "xlsx"],
    "--skip-rows": ["text", "xlsx"],
    "--sheet": ["xlsx"],
}


def read_table(path: Path, reading: Reading, max_bytes: float) -> Table:
    source = _unpacked(path, max_bytes)
    with source.file:
        suffix = Path(source.name).suffix.lower().removeprefix(".")
        if suffix in NOT_READ.split() and not reading.format:
            raise ValueError(
                f"{source.name} is a .{suffix} file, a format that advtv does not read. It reads "
                "delimited or aligned text, .xlsx, .arff, .libsvm and .parquet, which may be "
                "compressed as .gz, .bz2, .xz or .zip, and plain .npz. Save it as one of those, "
                "or if it is one already, pass --format."
            )
        kind = reading.format or SYNONYMS.get(suffix, suffix)
        kind = kind if kind in READERS else "text"
        try:
            return replace(READERS[kind](source, reading), format=kind)
        except csv.Error as error:
            raise ValueError(f"{source.name} is not delimited text: {error}.") from None
        except UnicodeError as error:
            raise ValueError(
                f"{source.name} is not {reading.encoding or 'utf-8'} text ({error}). Name its "
                "encoding, as in --encoding cp1252 or --encoding utf-16, or its --format."
            ) from None


def refuse_idle_options(reading: Reading, kind: str) -> None:
    for option in reading.options():
        if option in TAKEN_BY and kind not in TAKEN_BY[option]:
            kinds = " and ".join(TAKEN_BY[option])
            raise ValueError(f"{option} is for {kinds} files, and this is {kind}. Leave it out.")


def _unpacked(path: Path, max_bytes: float) -> Source:
    if path.suffix.lower() == ".zip":
        members = read_members(path, max_bytes)
        # macOS adds hidden files to every archive.
        names = [name for name in members if members[name] and not Path(name).name.startswith(".")]
        if len(names) != 1:
            raise ValueError(f"{path} holds {listing(names) or 'none'}, not one file. Unzip it.")
        return Source(io.BytesIO(members[names[0]]), names[0], max_bytes)
    if opener := OPENERS.get(path.suffix.lower()):
        try:
            with opener(path) as trial:  # measures the content, and keeps none of it
                size = trial.seek(int(min(max_bytes + 1, sys.maxsize)))
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise ValueError(f"{path} is damaged, or is another kind of file: {error}.") from None
        require_size(size, max_bytes)
        return Source(opener(path), path.stem, max_bytes)
    return Source(path.open("rb"), path.name, max_bytes)
