import os

import pytest

from tests.instances import no_shortcuts

# No refusal may depend on the machine that runs the tests, in child processes either.
os.environ["ADVTV_MEMORY_LIMIT"] = "3000"
# Tests are small, and would never reach the compiled kernels. test_jit.py covers the other way.
os.environ.setdefault("ADVTV_COMPILE", "always")


@pytest.fixture
def large_path():
    """Small problems take the path of large ones."""
    with no_shortcuts():
        yield


@pytest.fixture(params=["small path", "large path"])
def either_path(request):
    if request.param == "large path":
        request.getfixturevalue("large_path")
