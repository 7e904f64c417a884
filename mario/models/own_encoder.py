"""A user's own encoder, held to what the rest of the policy expects."""

from gymnasium import spaces
from torch import Tensor, nn

from mario.base import plugins
from mario.models.encoders import Observation


class OwnEncoder(nn.Module):
    def __init__(self, name: str, space: spaces.Dict, features: int) -> None:
        super().__init__()
        self._name, self._keys, self._features = name, list(space.spaces), features
        make = plugins.find("encoder", name)
        with plugins.blaming("encoder", name):
            self.network = make(space, features)
        if not isinstance(self.network, nn.Module):
            raise self._fault(f"made a {type(self.network).__name__}, not a torch.nn.Module")
        self.network.eval()  # or dropout and batch norm would make PPO's ratios wrong

    def forward(self, observation: Observation) -> Tensor:
        """From [time, batch, ...] to [time, batch, features]. It is shown one flat batch."""
        time, batch = observation[self._keys[0]].shape[:2]
        with plugins.blaming("encoder", self._name):
            features = self.network({key: observation[key].flatten(0, 1) for key in self._keys})
        wanted = [time * batch, self._features]
        if not isinstance(features, Tensor) or not features.is_floating_point():
            raise self._fault("returned no tensor of floats")
        if list(features.shape) != wanted:
            raise self._fault(f"returned the shape {list(features.shape)}, not {wanted}")
        if not features.isfinite().all():
            raise self._fault("returned NaN or infinity")
        return features.float().unflatten(0, (time, batch))

    def _fault(self, problem: str) -> Exception:
        return plugins.fault("encoder", self._name, problem)
