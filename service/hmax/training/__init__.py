"""Learning a model from labelled images."""

from hmax.training.api import train
from hmax.training.cascade.quick import QuickFit

__all__ = ["QuickFit", "train"]
