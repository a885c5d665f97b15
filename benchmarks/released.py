"""Running a side of a row on the released commit, which git supplies."""

import subprocess
import sys
import tarfile
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

COMMIT = "1c1941c"
ROOT = Path(__file__).parents[1]
FOLDER = ROOT / "build" / f"released-{COMMIT}"  # it stays, and with it the compiled kernels


@contextmanager
def on_path():
    """A process that is spawned meanwhile imports the released package in place of this one."""
    if not (FOLDER / "advtv_cvx").is_dir():
        command = ["git", "-C", ROOT, "archive", COMMIT, "advtv_cvx"]
        archive = subprocess.run(command, capture_output=True)
        if archive.returncode:
            raise OSError(f"git has no commit {COMMIT} here")
        with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
            files.extractall(FOLDER, filter="data")
    sys.path.insert(0, str(FOLDER))
    try:
        yield
    finally:
        sys.path.remove(str(FOLDER))
