"""A run's settings, their presets, and the TOML file that changes them."""
