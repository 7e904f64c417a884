"""The runner, and the parts that it is given: goals, guides, a run's files and its logs."""
