"""A bank of prototypes that describes a whole window. EBIM and the classifier are built on them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Generic, Self, TypeVar

from numpy.typing import NDArray

from hmax.features.explanation import Explanation, Match
from hmax.features.pyramid import Pyramid, build_pyramid
from hmax.types import Array, Arrays, Floats, Indices, Pixels

# For `matches`, a window is this many blocks wide and high.
WINDOW_BLOCKS = 5

Image = TypeVar("Image")


class Bank(ABC, Generic[Image]):
    """What turns a window into features. Immutable."""

    spec: Any  # the engine's
    sees_colour = False

    @abstractmethod
    def prepare(self, pixels: Pixels) -> Image:
        """The pixels in the form that the other methods take."""

    @property
    @abstractmethod
    def feature_count(self) -> int: ...

    @abstractmethod
    def features(self, pyramid: Image, windows: Floats) -> Array:
        """(windows, features) of xyxy windows."""

    @abstractmethod
    def locate(self, pyramid: Image, window: Floats, features: Indices) -> list[Match]:
        """Where in the image each of these features, none of them NaN, took its value."""

    @abstractmethod
    def explanation(self, pyramid: Image, window: Floats, matches: Sequence[Match]) -> Explanation:
        """The matches, over C1 at the window's scale."""

    @abstractmethod
    def arrays(self, prefix: str) -> Arrays: ...


class PrototypeBank(Bank[Pyramid]):
    """Prototypes, with the C1 that they are matched on and the C2 that pools them."""

    features_per_prototype: int
    channels: int  # the length of the last axis of `matches`
    window_pixels: int  # the area to which a square window is resampled

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, chosen: Indices) -> Self: ...

    @abstractmethod
    def c1(self, pyramid: Pyramid, windows: Floats) -> NDArray[Any]:
        """C1 of each xyxy window, along the first axis. Banks with equal specs can share it."""

    @abstractmethod
    def c2(self, c1: NDArray[Any]) -> Array:
        """(windows, features), prototype by prototype. NaN where one has no match."""

    @abstractmethod
    def matches(self, pyramid: Pyramid, areas: Floats, rows: int, columns: int) -> Array:
        """(areas, rows, columns, channels) each prototype's best match in each block, 0 if poor.

        The blocks divide each xyxy area, and their size sets the scale: see `WINDOW_BLOCKS`.
        """

    def prepare(self, pixels: Pixels) -> Pyramid:
        return build_pyramid(pixels)

    @property
    def feature_count(self) -> int:
        return len(self) * self.features_per_prototype

    def features(self, pyramid: Pyramid, windows: Floats) -> Array:
        return self.c2(self.c1(pyramid, windows))
