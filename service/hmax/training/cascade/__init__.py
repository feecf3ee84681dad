"""Training the `default` window detector."""

from hmax.training.cascade.trainer import train_cascade

__all__ = ["train_cascade"]
