import numpy as np
import pytest
import torch
from torch.nn import functional
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from mario import MarioError
from mario.agent.agent import Agent
from mario.config.classic import CLASSIC
from mario.models import device
from mario.recipes.guided import GUIDED_MARIO

ARRAYS = [
    np.arange(15, dtype=np.uint8).reshape(1, 3, 5),
    np.array([[-1, 2**40]]),
    np.array([[True, False, True]]),
    np.array([[0.5]], np.float32),
]


def test_packing_keeps_every_value_and_type():
    for tensor, array in zip(
        device._packed_transfer(ARRAYS, torch.device("cpu")), ARRAYS, strict=True
    ):
        np.testing.assert_array_equal(tensor.numpy(), array, strict=True)


def test_a_step_is_one_transfer():
    calls = []

    class Spy(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            calls.append(function)
            return function(*args, **kwargs or {})

    with Spy():
        tensors = device.to_device(ARRAYS, torch.device("meta"))
    assert all(tensor.is_meta for tensor in tensors)
    assert calls.count(torch.ops.aten._to_copy.default) == 1


@pytest.mark.parametrize(
    ("cuda", "mps", "chosen"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_auto_prefers_cuda_then_mps(monkeypatch, cuda, mps, chosen):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    monkeypatch.setattr(device, "_fault_of", lambda name: None)
    assert device.choose_device().type == chosen
    if not cuda:
        with pytest.raises(
            MarioError, match=r"No cuda device was found\. Choose from: auto, .*cpu"
        ):
            device.choose_device("cuda")


@pytest.mark.skipif(torch.cuda.is_available(), reason="it needs a torch that can't use CUDA")
def test_a_gpu_that_this_torch_cannot_run_on_is_passed_over_or_refused(monkeypatch, capsys):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    assert device.choose_device().type == "cpu"
    assert "can't run on the cuda device" in capsys.readouterr().err
    with pytest.raises(MarioError, match=r"can't run on the cuda device .* Use --device cpu"):
        device.choose_device("cuda")


@pytest.mark.parametrize("settings", [GUIDED_MARIO, CLASSIC])
def test_off_the_cpu_every_layer_is_given_contiguous_weights(settings):
    agent, layouts = Agent(settings, device="cpu"), []
    observation, _ = agent.make_env(2).reset()
    policy = device.place(agent.policy, torch.device("meta"))

    class Spy(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            if function in (functional.linear, functional.conv2d, torch.Tensor.matmul):
                layouts.append(args[1].is_contiguous())
            return function(*args, **kwargs or {})

    with Spy():
        policy.peek(observation, policy.initial_state(2))
    assert layouts == [True] * 5
