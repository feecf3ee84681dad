"""Labelled images in the formats that people have, read into one shape."""

from hmax.datasets.loading import load_dataset
from hmax.datasets.samples import Dataset, Sample, Skipped

__all__ = ["Dataset", "Sample", "Skipped", "load_dataset"]
