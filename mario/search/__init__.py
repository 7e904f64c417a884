"""Go-Explore, which finds a route through a stage with save states and no network."""
