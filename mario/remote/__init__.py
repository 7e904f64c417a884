"""Training beyond one process: a Ray cluster, and a learner behind HTTP."""
