"""Cores: what a policy remembers from step to step.

Each takes features [time, batch, size], a state [batch, state_size] and `first` [time, batch],
which marks the steps that begin an episode. Each gives features and the next state.
"""

import torch
from torch import Tensor, nn


class NoMemory(nn.Module):
    state_size = 0

    def forward(self, features: Tensor, state: Tensor, first: Tensor) -> tuple[Tensor, Tensor]:
        return features, state


class LSTM(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.state_size = 2 * size
        self.cell = nn.LSTMCell(size, size)
        for parameter in self.cell.parameters():
            (nn.init.orthogonal_ if parameter.dim() == 2 else nn.init.zeros_)(parameter)

    def forward(self, features: Tensor, state: Tensor, first: Tensor) -> tuple[Tensor, Tensor]:
        hidden, cell = state.chunk(2, -1)
        outputs = []
        for step, kept in zip(features, ~first.unsqueeze(-1), strict=True):
            hidden, cell = self.cell(step, (hidden * kept, cell * kept))
            outputs.append(hidden)
        # Added to the features, so that what needs no memory is learned as fast as without one.
        return features + torch.stack(outputs), torch.cat([hidden, cell], -1)
