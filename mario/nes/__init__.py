"""The NES: one Console interface, two emulators that meet it, and the ROM."""
