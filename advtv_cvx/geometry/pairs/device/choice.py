"""Where the search for close pairs runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from advtv_cvx._extras import require
from advtv_cvx._phrases import Argument, ArgumentError

OWN_CPU = "cpu"  # this text means our own search; "cpu:0" and torch.device("cpu") are PyTorch's

_device: ContextVar[Any] = ContextVar("device", default=None)


@contextmanager
def searching_on(device: Any) -> Iterator[None]:
    """Run the enclosed searches there. A device that does not work is refused at once."""
    is_own = isinstance(device, str) and device == OWN_CPU
    token = _device.set(None if is_own else _working_device(device))
    try:
        yield
    finally:
        _device.reset(token)


def chosen_device() -> Any:
    """A ``torch.device``, or None for our own search."""
    return _device.get()


def _working_device(name: Any) -> Any:
    torch = require("torch", "torch")
    if not isinstance(name, str | torch.device):
        raise TypeError(f"device must be a name such as 'cuda', or a torch.device, not {name!r}.")
    try:
        device = torch.device(name)
        torch.ones(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:  # which one depends on the build
        cause = str(error).partition("\n")[0].partition(". ")[0].rstrip(".")
        raise ArgumentError(
            Argument("device"),
            f" is {str(name)!r}, which PyTorch {torch.__version__} cannot use here: {cause}. "
            "Leave it out to search on the CPU.",
        ) from None
    return device
