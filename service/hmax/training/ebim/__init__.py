"""Training an EBIM model."""

from hmax.training.ebim.recipe import BIM, DEFAULT, PAPER, Recipe
from hmax.training.ebim.trainer import train_ebim

__all__ = ["BIM", "DEFAULT", "PAPER", "Recipe", "train_ebim"]
