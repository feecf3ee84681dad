"""Video files and live cameras."""
