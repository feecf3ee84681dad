"""At which object sizes a detector searches an image, and what that costs."""

import math
from typing import NamedTuple

from pydantic import Field

from hmax.errors import TooLargeError
from hmax.records import Spec
from hmax.results import Options
from hmax.settings import MAX_PIXELS


class SizeRange(NamedTuple):
    """The `min_size` and `max_size` of a search. None leaves that end to the model."""

    low: float | None = None
    high: float | None = None

    @property
    def is_given(self) -> bool:
        return bool(self.low or self.high)

    @property
    def limits(self) -> tuple[float, float]:
        return self.low or 0, self.high or math.inf

    def start(self, default: float, headroom: float = 1) -> float:
        """The size to search from: by default, at least `headroom` times below `high`."""
        return self.low or min(default, self.limits[1] / headroom)


class Growth(Spec):
    """A default smallest size that grows with the image, so that a large one needs few pixels.

    Attributes:
        min_size, area: At this area the default is this size, and it grows as a power of the area.
            No image is decoded smaller than this area.
        least_size: The default never falls below this.
        sharp_size: The smallest object keeps this size in the pixels that are decoded.
    """

    min_size: float = Field(ge=1)
    area: float = Field(ge=10_000)
    power: float = Field(ge=0, le=0.5)
    least_size: float = Field(ge=1)
    sharp_size: float = Field(ge=8)

    def smallest(self, options: Options, area: float) -> float:
        grown = max(self.min_size * (area / self.area) ** self.power, self.least_size)
        return SizeRange(options.min_size, options.max_size).start(grown, headroom=2)

    def sized(self, options: Options, area: float, step: float = 1) -> Options:
        """For a search of this area, with sizes in pixels that are `step` times as wide."""
        low, high = (
            self.smallest(options, area) / step,
            options.max_size and options.max_size / step,
        )
        return options.model_copy(update={"min_size": low, "max_size": high})

    def reduction(self, options: Options, area: float) -> int:
        """How many times smaller the image may be decoded."""
        most = self.smallest(options, area) / self.sharp_size, math.sqrt(area / self.area)
        return max(int(min(most)), 1)


class Scales(NamedTuple):
    """One label's search of one image.

    Attributes:
        sizes: Of the objects that each level looks for, smallest first. Empty if no window fits.
        native_size: The size that needs no resampling. A smaller one enlarges the image.
        max_pixels: The most to which the image may be enlarged.
    """

    sizes: list[float]
    native_size: float
    max_pixels: float = math.inf

    def pixels(self, width: int, height: int) -> float:
        """The area of the finest level."""
        return width * height * (self.native_size / min(self.sizes, default=math.inf)) ** 2

    def least_size(self, width: int, height: int) -> float:
        """The smallest size that keeps to `max_pixels`."""
        return self.native_size * math.sqrt(width * height / self.max_pixels)

    def check(self, width: int, height: int) -> None:
        if (pixels := self.pixels(width, height)) > self.max_pixels * (1 + 1e-9):
            least = math.ceil(self.least_size(width, height))
            raise TooLargeError(
                f"This search would take the {width}×{height} image at {pixels / 1e6:,.0f} "
                f"megapixels, and the model's limit is {self.max_pixels / 1e6:,.0f}; raise "
                f"min_size to {least} or more, or give a region."
            )


def pixel_limit(width: int, height: int, default_zoom: float) -> float:
    """For a search in tiles, which bound its memory: the time of the largest image's default."""
    return max(MAX_PIXELS, width * height) * max(default_zoom, 1) ** 2


def rising(smallest: float, largest: float, ratio: float) -> list[float]:
    """Sizes `ratio` apart, from the smallest to at most the largest."""
    count = math.floor(math.log(largest / smallest, ratio)) + 1
    return [smallest * ratio**step for step in range(count)]


def centred(smallest: float, largest: float, ratio: float) -> list[float]:
    """Sizes `ratio` apart, with equal room at both ends."""
    steps = math.log(largest / smallest, ratio)
    count = max(round(steps), 1)
    first = smallest * ratio ** ((steps - count + 1) / 2)
    return [first * ratio**step for step in range(count)]


def spanning(smallest: float, largest: float, ratio: float) -> list[float]:
    """Sizes in equal ratios of at most `ratio`, both ends included."""
    steps = math.ceil(math.log(largest / smallest, ratio) - 1e-9)
    return [smallest * (largest / smallest) ** (step / max(steps, 1)) for step in range(steps + 1)]
