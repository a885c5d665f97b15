"""The outside of a solution file: a header, arrays, and a checksum of both."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from advtv_cvx._limits import TooLargeError
from advtv_cvx.results.files import archive
from advtv_cvx.results.files.archive import FilePath
from advtv_cvx.results.files.codecs.base import Arrays, Json

FORMAT = 2
HEADER, CHECKSUM = "advtv.json", "sha256"


def write_container(path: FilePath, header: Json, arrays: Arrays) -> None:
    text = json.dumps({"format": FORMAT} | header, indent=1, allow_nan=False)
    members = {HEADER: text.encode()}
    members |= {f"{name}.npy": archive.array_bytes(array) for name, array in arrays.items()}
    archive.write_members(path, members | {CHECKSUM: _checksum(members)})


def read_container(path: FilePath, max_bytes: float) -> tuple[Json, Arrays]:
    members = archive.read_members(path, max_bytes)
    if HEADER not in members:
        raise ValueError(f"{path} is damaged, or is not a solution file: it has no {HEADER}.")
    with refusing(path):
        header = json.loads(members[HEADER])
        version = header["format"]
        if type(version) is not int or version < 1:
            raise ValueError("The format has no valid number.")
    if version > FORMAT:
        raise ValueError(
            f"{path} has format {version}, which is newer than the format {FORMAT} that this "
            "version reads. Upgrade advtv_cvx."
        )
    arrays = Arrays()
    with refusing(path):
        if members.pop(CHECKSUM) != _checksum(members):
            raise ValueError("Its checksum does not match its contents.")
        del members[HEADER]
        for name, content in members.items():
            arrays[name.removesuffix(".npy")] = archive.parse_array(content, name)
    return header, arrays


@contextmanager
def refusing(path: FilePath) -> Iterator[None]:
    """Whatever the constructors make of a wrong entry, the user hears that the file is wrong."""
    try:
        yield
    except TooLargeError:
        raise
    except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError) as error:
        cause = f"The entry {error} is missing or unknown." if type(error) is KeyError else error
        raise ValueError(f"{path} is damaged or was altered. {cause}") from None


def _checksum(members: Mapping[str, bytes]) -> bytes:
    """The lines that sha256sum prints."""
    lines = [f"{hashlib.sha256(members[name]).hexdigest()}  {name}\n" for name in sorted(members)]
    return "".join(lines).encode()
