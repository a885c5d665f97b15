"""ZIP archives of NumPy arrays: written whole or not at all, and read without trusting them."""

import io
import math
import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError

import numpy as np
from numpy.lib import format as npy

from advtv_cvx._arrays import Array
from advtv_cvx._limits import TooLargeError
from advtv_cvx._phrases import Argument

FilePath = str | os.PathLike[str]

MAX_UNPACKED_BYTES = 2**31


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of ``path`` only once it is complete."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise ValueError(f"{path} is not a regular file. Give the name of a file to write.")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"The folder of {path} does not exist.")
    draft = target.with_name(f".advtv-{os.urandom(6).hex()}{Path(path).suffix}")
    try:
        draft.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        with open(draft, "r+b") as file:
            os.fsync(file.fileno())
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def write_members(path: FilePath, members: Mapping[str, bytes]) -> None:
    with (
        replacing(path) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for name, content in members.items():
            archive.writestr(name, content)


def read_members(path: FilePath, max_bytes: float = MAX_UNPACKED_BYTES) -> dict[str, bytes]:
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                entries = archive.infolist()
                size = sum(entry.file_size for entry in entries)
                if size > max_bytes:
                    raise TooLargeError(
                        f"{path} unpacks to {size:,} bytes, and the limit is {max_bytes:,.0f}. "
                        "If you trust it, raise ",
                        Argument("max_bytes"),
                        ".",
                    )
                if len(set(archive.namelist())) < len(entries):
                    raise zipfile.BadZipFile("two members have the same name")
                return {entry.filename: _unpack(archive, entry) for entry in entries}
        except TooLargeError:
            raise
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as e:
            raise ValueError(f"{path} is damaged, or is another kind of file: {e}.") from None


def _unpack(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    # zipfile stops at the declared size only for these two methods, and only if given a count.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile("a member is compressed by another method than deflate")
    with archive.open(entry) as member:
        return member.read(entry.file_size)


def array_bytes(array: Array) -> bytes:
    buffer = io.BytesIO()
    npy.write_array(buffer, np.asarray(array), allow_pickle=False)
    return buffer.getvalue()


def parse_array(content: bytes, name: str) -> Array:
    """A read-only view of an NPY file. Unlike ``np.load``, it allocates nothing on its word."""
    buffer = io.BytesIO(content)
    try:
        is_short = npy.read_magic(buffer) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_short else npy.read_array_header_2_0
        shape, is_fortran, dtype = read_header(buffer)
    except (ValueError, TypeError, SyntaxError, TokenError):
        raise ValueError(f"The array {name!r} has a damaged header.") from None
    if dtype.hasobject:
        raise ValueError(
            f"The array {name!r} holds pickled Python objects, which are never read. "
            "Save it as numbers, or as text with .astype(str)."
        )
    if math.prod(shape) * dtype.itemsize != len(content) - buffer.tell():
        raise ValueError(f"The array {name!r} does not have the size that it declares.")
    values = np.frombuffer(content, dtype, offset=buffer.tell())
    return values.reshape(shape, order="F" if is_fortran else "C")
