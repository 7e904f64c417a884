"""A run's metrics, mirrored to Weights & Biases under the names that TensorBoard has for them."""

import hashlib
from dataclasses import asdict
from typing import Any

from mario.base.errors import MarioError
from mario.config.settings import Settings
from mario.training.metrics import Row, figures_of
from mario.training.run_files import RunFiles


class WandbLog:
    def __init__(self, project: str, files: RunFiles, settings: Settings) -> None:
        self._project, self._files, self._settings = project, files, settings
        self._run: Any = None

    def write(self, row: Row) -> None:
        """The row must already be in the metrics file."""
        if self._run is None:
            self._run = self._begin()
        self._run.log(figures_of(row) | {"step": row["step"]})

    def close(self, outcome: str | None) -> None:
        """A run that crashed has no outcome."""
        if self._run is not None:
            self._run.summary["outcome"] = outcome or "failed"
            self._run.finish(exit_code=0 if outcome else 1)

    def _begin(self) -> Any:
        import wandb

        metrics = self._files.metrics.resolve()
        with metrics.open("rb") as rows:  # a resumed run has the same first row, and no other does
            identity = hashlib.sha256(bytes(metrics) + rows.readline()).hexdigest()[:16]
        try:
            run = wandb.init(
                project=self._project,
                name="/".join(self._files.metrics.with_suffix("").parts[-3:]),
                id=identity,
                resume="allow",
                reinit="create_new",
                dir=self._files.folder,
                config=asdict(self._settings),
                settings=wandb.Settings(console="off", quiet=True),
            )
        except (wandb.Error, ValueError) as error:
            raise MarioError(
                f"Weights & Biases can't be used: {str(error).rstrip('.')}. Run `wandb login`, or "
                "set WANDB_MODE=offline."
            ) from None
        # Our own axis, since W&B's can't go back to a checkpoint, and a check shares its step.
        run.define_metric("*", step_metric="step")
        return run
