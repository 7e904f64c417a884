"""A file for each command: its flags, its result, and a few calls downwards.

Each imports its work only once it runs, so that `--help` starts without torch.
"""
