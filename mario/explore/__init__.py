"""Finding routes with save states and no network."""
