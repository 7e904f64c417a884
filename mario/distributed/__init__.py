"""Training on several processes or machines, through Ray or HTTP."""
