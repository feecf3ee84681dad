"""The stages that a file of format 1 holds: HOG templates, and a small network for each label."""
