"""Plumbing that knows nothing of Mario or of learning."""
