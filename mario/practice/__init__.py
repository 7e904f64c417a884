"""Training episodes that start along a stage's routes, and are paid for progress along them."""
