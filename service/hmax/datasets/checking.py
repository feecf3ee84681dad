"""Hold a listing against its images, and keep what can be used."""

import numpy as np

from hmax.datasets.listing import Listing
from hmax.datasets.samples import Sample
from hmax.errors import ImageError
from hmax.images import image_size


def check_listing(listing: Listing, annotated: frozenset[str], source: str) -> list[Sample]:
    """A sample for each usable entry. What is left out is added to `listing.skipped`."""
    samples = []
    for entry in listing.entries:
        try:
            width, height = image_size(entry.image)
        except ImageError as error:
            listing.skip(entry.image, str(error).removeprefix(f"{entry.image} "))
            continue
        boxes = np.array([box.corners for box in entry.annotations], np.float32).reshape(-1, 4)
        if entry.relative:
            boxes *= (width, height, width, height)
        samples.append(
            Sample(
                path=entry.image,
                width=width,
                height=height,
                boxes=boxes,
                labels=tuple(box.label for box in entry.annotations),
                ignored=np.array([box.ignored for box in entry.annotations], np.bool_),
                truncated=np.array([box.truncated for box in entry.annotations], np.bool_),
                annotated=annotated,
                is_crop=entry.is_crop,
                source=source,
            )
        )
    return samples
