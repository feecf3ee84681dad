"""Object detection on a CPU with HMAX features.

>>> result = hmax.load("uiuc-car").detect("street.jpg")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hmax.client import AsyncClient, Client
    from hmax.errors import HmaxError
    from hmax.evaluation.api import evaluate
    from hmax.models.base import Model
    from hmax.models.store import load
    from hmax.results import Box, Detection, LabelScore, Result
    from hmax.threads import set_threads
    from hmax.training import train

__all__ = [
    "AsyncClient",
    "Box",
    "Client",
    "Detection",
    "HmaxError",
    "LabelScore",
    "Model",
    "Result",
    "evaluate",
    "load",
    "set_threads",
    "train",
]

# Each name is imported on first use, so that `import hmax` loads neither numpy nor numba.
_HOMES = {
    "AsyncClient": "client",
    "Box": "results",
    "Client": "client",
    "Detection": "results",
    "HmaxError": "errors",
    "LabelScore": "results",
    "Model": "models.base",
    "Result": "results",
    "evaluate": "evaluation.api",
    "load": "models.store",
    "set_threads": "threads",
    "train": "training",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hmax' has no attribute {name!r}")
    return getattr(import_module(f"hmax.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
