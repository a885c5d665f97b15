"""What a kernel's cache depends on. Numba notices a change in the kernel's own file only."""

import hashlib
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
# The files of each call one another, also through ``by_class``, which no import shows.
KERNEL_FOLDERS = (
    "geometry/conflicts",
    "geometry/pairs",
    "solvers/first_order",
    "solvers/flow",
    "solvers/smoothing",
    "studies/nearby",
)
COMPILING = ("_jit.py", "_kernels/bits.py", "_kernels/compiler.py", "_kernels/intrinsics.py")


@cache
def digest(file: str) -> str:
    """Of the source of a kernel in this file."""
    source = b"".join(map(_read, sources(Path(file))))
    return hashlib.sha256(source).hexdigest()[:10]


def sources(file: Path) -> list[Path]:
    """The file, its kernel folder, and the kernel folders that those import, in turn."""
    found, unread = {file}, [file]
    while unread:
        next_file = unread.pop()
        for folder in KERNEL_FOLDERS:
            imported = f"advtv_cvx.{folder.replace('/', '.')}".encode()
            if next_file in _files(folder) or imported in _read(next_file):
                unread += _files(folder) - found
                found |= _files(folder)
    return sorted(found | {PACKAGE / name for name in COMPILING})


@cache
def _files(folder: str) -> frozenset[Path]:
    return frozenset((PACKAGE / folder).rglob("*.py"))


@cache
def _read(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() else b""
