"""The recipe of `street`."""
