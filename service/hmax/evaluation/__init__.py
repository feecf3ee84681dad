"""Measure a model against labelled images."""
