import pytest

from tests.instances import no_shortcuts


@pytest.fixture
def large_path():
    """Small problems take the path of large ones."""
    with no_shortcuts():
        yield


@pytest.fixture(params=["small path", "large path"])
def either_path(request):
    if request.param == "large path":
        request.getfixturevalue("large_path")
