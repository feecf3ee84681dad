"""EBIM (Huang et al., 2008): a verdict on the whole image, and boxes from the patches' votes."""

from hmax.models.ebim.model import EbimModel

__all__ = ["EbimModel"]
