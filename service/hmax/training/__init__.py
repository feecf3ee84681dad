"""Learning a model from labelled images."""

from hmax.training.entry import train

__all__ = ["train"]
