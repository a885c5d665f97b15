"""When compiled loops may use Numba's threads."""

import subprocess
import sys

import joblib
import pytest

# GNU OpenMP ends a forked child that uses the threads of its parent.
FORKING = """
import os
import numba

def print_granted():
    from advtv_cvx._threads import numba_threads

    with numba_threads(2) as count:
        print(count, flush=True)

{before}
if os.fork() == 0:
    print_granted()
    os._exit(0)
os.wait()
print_granted()
"""


@pytest.mark.skipif(sys.platform != "linux" or joblib.cpu_count() < 2, reason="Linux, two cores.")
@pytest.mark.parametrize(
    ("before", "granted"),
    [("", "2 2"), ("print_granted()", "2 1 2"), ("numba.get_num_threads()", "1 2")],
    ids=["unused", "used by us", "started by the user"],
)
def test_a_forked_child_leaves_its_parents_threads_alone(before, granted):
    command = [sys.executable, "-c", FORKING.format(before=before)]
    assert subprocess.check_output(command, text=True).split() == granted.split()
