"""The kinds of model, their shared interface, their file format and the store."""
