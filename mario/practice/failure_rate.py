"""How often the attempts at a stage, or at a section of one, have lately failed."""

from dataclasses import dataclass


@dataclass
class FailureRate:
    """A plain mean at first, so that a resumed run soon knows what is hard. Then it forgets."""

    memory: float  # the share of the value that outlasts an attempt
    attempts: int  # so far, with as many as the first value is worth
    value: float = 0.5
    untold: tuple[int, int] = (0, 0)  # failures and attempts that other workers have yet to hear of

    def record(self, failed: bool) -> None:
        self.take_in(failed, 1)
        self.untold = self.untold[0] + failed, self.untold[1] + 1

    def take_in(self, failures: int, attempts: int) -> None:
        """Several attempts at once, as if their failures were spread evenly among them."""
        if attempts:
            kept = min(self.memory**attempts, self.attempts / (self.attempts + attempts))
            self.value += (1 - kept) * (failures / attempts - self.value)
            self.attempts += attempts
