"""Sweeps over seeds and settings, and comparisons of their runs."""
