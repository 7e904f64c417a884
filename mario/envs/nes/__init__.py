"""Any NES game as an environment and a task. A game file, or Stable Retro's, gives its rules."""
