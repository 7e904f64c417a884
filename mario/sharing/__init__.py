"""Sharing policies on the Hugging Face Hub."""
