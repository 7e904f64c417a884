"""A network in two halves: an eye that draws a sketch from pixels, and a reader of sketches.

Rewards train only the reader. The eye learns from the sketches that RAM gives
(`algorithms/perception.py`), and once it has, nothing but pixels is needed to play.
"""

import math

import torch
from gymnasium import spaces
from torch import Tensor, nn
from torch.nn import functional

from mario.base.errors import MarioError
from mario.base.sketches import ACROSS, CELL, DOWN, GRID, ONE, STATUS, Layer, shares
from mario.models.encoders import Observation, PastActions, orthogonal
from mario.models.precision import heavy_products, product_type
from mario.models.settings import NetworkSettings

PIXELS = 60, 48, 4, 2  # the `wide` view's rows, columns and colours, in a stack of two
CHANNELS, SUMMARY = 64, 128  # of the eye's maps, and of what it makes of a whole picture
SHIFTS = 4, 6  # the most that a step moves the picture, across and down
AROUND_PLAYER = slice(3, 6), slice(2, 5)  # in the maps
MOST = 1.2  # that a cell can hold, of anything
AT_ONCE = 64  # pictures, whose maps then stay in the processor's cache


def correlations(profiles: Tensor, shifts: int) -> Tensor:
    """How well two frames' edges match at each shift, which shows how far the picture moved.

    From the frames' means along one axis [batch, length, colours, 2], to [batch, 2 * shifts + 1].
    """
    before, after = (profiles[:, 1:] - profiles[:, :-1]).unbind(-1)
    shifted = functional.pad(before, (0, 0, shifts, shifts)).unfold(1, before.shape[1], 1)
    power = (before.square() + after.square()).sum((1, 2)) / 2 + 1e-6
    return (shifted * after.mT[:, None]).sum((2, 3)) / power[:, None]


class Eye(nn.Module):
    """Convolutions mark what is in each cell of 8x8 pixels, and the cells are shared out."""

    down: Tensor
    across: Tensor
    scale: Tensor

    def __init__(self, space: spaces.Dict) -> None:
        super().__init__()
        if space["pixels"].shape != PIXELS or "previous_action" not in space.spaces:
            raise MarioError("network.eye is for Mario, with env.view=wide and env.stack=2.")
        self.first = orthogonal(nn.Conv2d(math.prod(PIXELS[2:]), 32, 4, 2, 1))
        self.second = orthogonal(nn.Conv2d(32, CHANNELS, 2, 2))
        self.context = orthogonal(nn.Conv2d(CHANNELS, CHANNELS, 3, 1, 1))
        self.mix = orthogonal(nn.Conv2d(CHANNELS, CHANNELS, 1), 0.5)
        self.hidden = orthogonal(nn.Conv2d(CHANNELS, CHANNELS, 1))
        self.cells = orthogonal(nn.Conv2d(CHANNELS, 4 * len(Layer), 1), 0.1)
        self.movement = orthogonal(nn.Linear(2 * sum(SHIFTS) + 2, SUMMARY), 4)
        self.previous_action = PastActions(space["previous_action"], SUMMARY)
        self.told = orthogonal(nn.Linear(SUMMARY, CHANNELS), 0.1)
        self.glance = orthogonal(nn.Linear((1 + 9) * CHANNELS, SUMMARY), 0.5)
        self.summary = orthogonal(nn.Linear(SUMMARY, SUMMARY))
        self.hint = orthogonal(nn.Linear(SUMMARY, CHANNELS), 0.1)
        self.status = orthogonal(nn.Linear(SUMMARY, STATUS), 0.1)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        assert self.cells.bias is not None
        self.cells.bias.data = torch.tensor([-1.0, -2, -5, -5, -5, 0]).repeat_interleave(4)  # rare

        down, across = (
            torch.from_numpy(shares(range(lines[0], lines[-1] + 1, CELL), lines))
            for lines in (DOWN, ACROSS)
        )
        scale = torch.ones(GRID)  # blocks are measured by their share, and sprites are counted
        scale[Layer.SOLID] /= down.sum(0)[:, None]
        scale[[Layer.SOLID, Layer.FLOOR]] /= across.sum(0)
        for name, tensor in {"down": down, "across": across, "scale": ONE * scale}.items():
            self.register_buffer(name, tensor, persistent=False)

    def forward(self, pixels: Tensor, actions: Tensor) -> Observation:
        """The `sketch` and the `status`, of pixels [batch, *PIXELS] and actions [batch, depth]."""
        levels = pixels.to(product_type()) / 128
        profiles = (levels.mean(axis)[:, :, :3].float() for axis in (1, 2))
        matches = torch.cat([*map(correlations, profiles, SHIFTS)], 1)
        with heavy_products():
            movement = (self.movement(matches) + self.previous_action(actions[None])[0]).relu()
            maps = self.second(self.first(levels.flatten(3).permute(0, 3, 1, 2)).relu_())
            maps = (maps + self.told(movement)[..., None, None]).relu_()
            maps = (maps + self.mix(self.context(maps).relu_())).relu_()
            places = maps.permute(0, 2, 3, 1)
            glance = torch.cat([places.mean((1, 2)), places[:, *AROUND_PLAYER].flatten(1)], 1)
            summary = self.summary(self.glance(glance).relu() + movement).relu()
            hidden = (self.hidden(maps) + self.hint(summary)[..., None, None]).relu_()
            cells, status = self.cells(hidden), self.status(summary)
        cells = functional.pixel_shuffle(cells.contiguous(), 2).float()
        amounts, motion = cells.split([Layer.MOTION, 1], 1)
        cells = torch.cat([MOST * amounts.sigmoid(), motion], 1)
        grid = ((cells @ self.across).mT.contiguous() @ self.down).mT
        return {"sketch": grid * self.scale, "status": status.float()}

    @torch.no_grad()
    def perceive(self, observation: Observation) -> Observation:
        """The observation [time, batch, ...], with a sketch in place of any pixels."""
        if "sketch" in observation:
            return observation
        rest = dict(observation)
        pixels, actions = rest.pop("pixels"), rest["previous_action"]
        size = AT_ONCE if pixels.is_cpu else math.prod(pixels.shape[:2])
        seen = [*map(self, *(each.flatten(0, 1).split(size) for each in (pixels, actions)))]
        return rest | {
            key: torch.cat([each[key] for each in seen]).unflatten(0, pixels.shape[:2])
            for key in seen[0]
        }


class SketchEncoder(nn.Module):
    """A dense layer over a sketch, which is the eye's unless the observation brings one."""

    def __init__(self, space: spaces.Dict, settings: NetworkSettings) -> None:
        super().__init__()
        if settings.normalise:
            raise MarioError("network.eye scales its own pixels: leave network.normalise off.")
        self.eye = Eye(space)
        # In three parts, since Shampoo's cost grows with the square of a matrix's width.
        self.dense = nn.ModuleList(
            orthogonal(nn.Linear(math.prod(GRID) // 3, settings.hidden, bias=False))
            for _ in range(3)
        )
        self.norm = nn.LayerNorm(settings.hidden, elementwise_affine=False)
        self.status = orthogonal(nn.Linear(STATUS, settings.hidden), 4)
        self.previous_action = PastActions(space["previous_action"], settings.hidden)

    def forward(self, seen: Observation) -> Tensor:
        """From what `Eye.perceive` gives, to [time, batch, hidden]."""
        parts = seen["sketch"].flatten(2).chunk(len(self.dense), -1)
        with heavy_products():
            first, *others = (
                dense(part.to(product_type()))
                for dense, part in zip(self.dense, parts, strict=True)
            )
        features = self.norm(sum(others, first).float()) + self.status(seen["status"])
        return (features + self.previous_action(seen["previous_action"])).relu()
