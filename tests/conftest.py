import gc
import os

import pytest

from tests.instances import no_shortcuts

# No refusal may depend on the machine that runs the tests, in child processes either.
os.environ["ADVTV_MEMORY_LIMIT"] = "3000"
# Tests are small, and would never reach the compiled kernels. test_jit.py covers the other way.
os.environ.setdefault("ADVTV_COMPILE", "always")


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk thousands of tests and all that they import


@pytest.fixture
def large_path():
    """Small problems take the path of large ones."""
    with no_shortcuts():
        yield


@pytest.fixture(params=["by cuts alone", "from the attack"])
def either_start(request, monkeypatch):
    """How the optimal sets are found."""
    if request.param == "from the attack":
        monkeypatch.setattr("advtv_cvx.solvers.flow.extremes.SETTLED_FROM", 0)


@pytest.fixture(params=["small path", "large path"])
def either_path(request):
    if request.param == "large path":
        request.getfixturevalue("large_path")
