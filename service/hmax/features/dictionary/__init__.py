"""The dictionary: layers of prototypes and pooling, learned once, for all models to share."""
