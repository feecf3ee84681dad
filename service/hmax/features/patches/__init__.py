"""Sets of prototypes that describe a whole window. EBIM and the classifier are built on them."""

from typing import Any

from numpy.typing import NDArray

from hmax.features.patches.base import Patches
from hmax.features.patches.edge import EdgePatches, EdgeSpec
from hmax.features.patches.gabor import GaborPatches, GaborSpec

__all__ = ["EdgePatches", "EdgeSpec", "GaborPatches", "GaborSpec", "Patches", "load_patches"]


def load_patches(spec: dict[str, Any], arrays: dict[str, NDArray[Any]], prefix: str) -> Patches:
    """The inverse of a set's `spec` and `arrays`. Raises ValueError or KeyError."""
    if spec["engine"] == "gabor":
        return GaborPatches.from_arrays(GaborSpec.model_validate(spec), arrays, prefix)
    return EdgePatches.from_arrays(EdgeSpec.model_validate(spec), arrays, prefix)
