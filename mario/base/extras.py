"""Optional dependencies."""

from importlib.util import find_spec

from mario.base.errors import MarioError

MODULES = {
    "atari": ("ale_py",),
    "cluster": ("ray",),
    "server": ("fastapi", "httpx", "safetensors", "uvicorn"),
    "dashboard": ("gradio",),
    "datasets": ("h5py", "minari"),
    "export": ("onnx", "onnxscript"),
    "hub": ("huggingface_hub",),
    "tuning": ("optuna",),
    "wandb": ("wandb",),
}


def require_extra(extra: str, needed_by: str) -> None:
    if not all(map(find_spec, MODULES[extra])):
        raise MarioError(
            f"{needed_by} needs the {extra} extra. In the project's folder, run: "
            f'pip install ".[{extra}]" (with make: make extras EXTRAS={extra})'
        )
