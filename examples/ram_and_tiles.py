"""Observations that are read from RAM, not pixels: `python examples/ram_and_tiles.py`."""

import gymnasium

env = gymnasium.make("mario:Mario-v0", skip=4, view="tiles")
tiles, _ = env.reset()
for _ in range(21):
    tiles, *_ = env.step(3)  # run right
for row in tiles:
    print("".join(".#oE+M"[tile] for tile in row))  # empty, block, coin, enemy, object, Mario

memory = env.unwrapped.ram  # under any view. view="ram" makes it the observation
print("x is", 256 * int(memory[0x6D]) + int(memory[0x86]))
