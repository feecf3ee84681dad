"""The recipe of the dictionary that comes with the package."""
