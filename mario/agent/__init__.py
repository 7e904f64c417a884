"""A policy with its preprocessing, and the files that it is stored in."""
