"""What limits many workers, from the costs of one: `python -m benchmarks.scaling`. Keep it idle."""

from contextlib import closing

import torch

from benchmarks.processes import hardware
from benchmarks.ship import SHIPPED
from benchmarks.timing import rate
from mario.agent import checkpoint
from mario.agent.agent import Agent
from mario.algorithms.experience import Batch, Experience
from mario.algorithms.ppo import PPO
from mario.algorithms.rollout import Collector
from mario.distributed import wire
from mario.distributed.batches import Layout, PushedBatch
from mario.envs.task import Emulation
from mario.practice.demonstrations import Demonstrations
from mario.practice.env import Practice

WORKERS = (1, 8, 64, 512)
LINK = 125e6  # bytes a second: one gigabit


def main() -> None:
    stored, generator = checkpoint.read(SHIPPED / "mario_1_1.pt"), torch.Generator().manual_seed(0)
    agent, route = Agent.restore(stored, device="cpu"), stored.guidance.route
    settings, threads = agent.settings, torch.get_num_threads()
    course = Demonstrations(agent.task, settings.env, Emulation(threads=1), [route])
    with closing(Practice([course], settings.num_envs, settings.practice)) as env:
        collector = Collector(env, agent.policy, 0, generator)
        layout = Layout(env.single_observation_space, env.single_action_space, goal="clear")

        def play() -> Experience:
            return Experience.of(collector.collect(settings.ppo.rollout_steps), settings.ppo)

        torch.set_num_threads(1)
        plays, experience = rate(play), play()
    torch.set_num_threads(threads)
    ppo, steps = PPO(agent.policy, settings.ppo, generator), experience.targets.numel()
    updates = rate(lambda: ppo.update(Batch(experience, []), 0))

    sizes: list[int] = []
    experience.map(lambda tensor: sizes.append(tensor.nbytes))
    weights = {name: tensor.numpy() for name, tensor in agent.policy.state_dict().items()}
    by_ray = sum(sizes), sum(array.nbytes for array in weights.values())
    by_http = (
        len(wire.encode(layout.pack(PushedBatch(0, experience, [])))),
        len(wire.encode(weights)),
    )

    print(f"On {hardware()}, for batches of {steps:,} steps of 1-1\n")
    print(f"Steps/s: a worker's {steps * plays:,.0f}, the learner's {steps * updates:,.0f}.")
    for name, (up, down) in {"Ray": by_ray, "HTTP": by_http}.items():
        print(f"{name}: {up / steps:,.0f} bytes a step up, and {down / steps:,.0f} down.")
    print("\n| workers | playing, s | on a gigabit link, s | updating, s | steps/s |")
    print("|---|---|---|---|---|")
    for workers in WORKERS:
        parts = 1 / plays, workers * sum(by_ray) / LINK, workers / updates
        speed = workers * steps / sum(parts)
        print(f"| {workers} |", *(f"{part:.2f} |" for part in parts), f"{speed:,.0f} |")


if __name__ == "__main__":
    main()
