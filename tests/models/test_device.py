import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from mario import MarioError
from mario.models import device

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
    assert device.choose_device().type == chosen
    if not cuda:
        with pytest.raises(
            MarioError, match=r"No cuda device was found\. Choose from: auto, .*cpu"
        ):
            device.choose_device("cuda")
