"""Adam with gradient clipping, on torch's own kernel and with the state of `torch.optim.Adam`.

That class takes over a second to create, since it imports the compiler, and its bookkeeping costs a
small network more than the step does.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from mario.models.graphs import recorded

MOMENTS = ("exp_avg", "exp_avg_sq")
CONSTANTS: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-5, "weight_decay": 0}
CONSTANTS |= {"amsgrad": False, "maximize": False}


def gradients_of(loss: Tensor, parameters: Sequence[Tensor]) -> list[Tensor]:
    for parameter in parameters:
        parameter.grad = None
    loss.backward()
    return [torch.zeros_like(each) if each.grad is None else each.grad for each in parameters]


class Adam:
    def __init__(self, *groups: Sequence[nn.Parameter]) -> None:
        """Each group has a learning rate of its own."""
        self.parameters: list[Tensor] = [parameter for group in groups for parameter in group]
        self._groups = [slice(*ends) for ends in pairwise([0, *accumulate(map(len, groups))])]
        device = self.parameters[0].device
        self._fused = device.type in ("cpu", "cuda")
        self._steps = torch.zeros(len(self.parameters), device=device if self._fused else "cpu")
        self._state = [
            {name: torch.zeros_like(parameter) for name in MOMENTS} | {"step": step}
            for parameter, step in zip(self.parameters, self._steps, strict=True)
        ]
        self.apply = recorded(self.step, device)

    @torch.no_grad()
    def step(self, gradients: list[Tensor], rates: Sequence[float], max_norm: float) -> Tensor:
        """Takes the gradients of `parameters`, and returns their norm before clipping.

        `apply` is the same, and on CUDA quicker.
        """
        norm = torch.stack(torch._foreach_norm(gradients)).norm()
        excess = (norm / max_norm).clamp(min=1)
        if len(set(rates)) == 1:
            self._step(slice(None), gradients, excess, rates[0])
        else:
            for group, rate in zip(self._groups, rates, strict=True):
                self._step(group, gradients[group], excess, rate)
        return norm

    def state_dict(self) -> dict[str, Any]:
        return {"state": dict(enumerate(self._state))}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        for number, stored in state_dict["state"].items():
            for name, tensor in self._state[number].items():
                tensor.copy_(stored[name])

    def _step(self, group: slice, gradients: list[Tensor], excess: Tensor, rate: float) -> None:
        """The gradients are divided by `excess`, which the fused kernel does as it reads them."""
        state = self._state[group]
        averages, squares, steps = ([each[name] for each in state] for name in (*MOMENTS, "step"))
        tensors = self.parameters[group], gradients, averages, squares, list[Tensor](), steps
        if self._fused:
            self._steps[group].add_(1)
            torch._fused_adam_(*tensors, lr=rate, grad_scale=excess, **CONSTANTS)
        else:
            torch._foreach_div_(gradients, excess)
            adam(*tensors, fused=False, lr=rate, **CONSTANTS)
