"""Playing whole episodes and games, and showing them as videos and strips."""
