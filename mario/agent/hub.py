"""Talking to the Hub. Nothing else imports huggingface_hub, and this does only when it must."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from mario.base.errors import MarioError
from mario.base.extras import require_extra

POLICY = "policy.pt"
SCHEME = "hf:"
REPOSITORY = re.compile(r"\w[\w.-]{0,95}/\w[\w.-]{0,95}", re.ASCII)


def require_repository(name: str) -> None:
    if not REPOSITORY.fullmatch(name):
        raise MarioError(f"A repository on the Hub is named USER/REPO, not {name!r}.")


def localised(path: Path) -> Path:
    """`hf://USER/REPO`, or a file in it, is downloaded to the Hub's cache. Others stay as given."""
    if path.parts[:1] != (SCHEME,):  # Path has made one slash of the two
        return path
    repository, file = "/".join(path.parts[1:3]), "/".join(path.parts[3:]) or POLICY
    require_repository(repository)
    require_extra("hub", "Loading from hf://")
    from huggingface_hub import hf_hub_download

    with _explained(f"{file} can't be fetched from {repository}"):
        return Path(hf_hub_download(repository, file))


def upload(repository: str, files: Sequence[Path], message: str, private: bool = False) -> str:
    """These files and no others, in one commit. Returns the repository's address.

    Without `private`, a new repository is as public as its owner's default makes it.
    """
    from huggingface_hub import CommitOperationAdd, HfApi

    with _explained(f"Nothing was uploaded to {repository}"):
        api = HfApi()
        address = api.create_repo(repository, private=private or None, exist_ok=True)
        if private and not api.repo_info(address.repo_id).private:  # it was there already
            raise MarioError(
                "it is public, and --private was given. Make it private in its settings on the "
                "Hub, or choose another name."
            )
        additions = [CommitOperationAdd(file.name, file) for file in files]
        api.create_commit(address.repo_id, additions, commit_message=message)
    return str(address)


@contextmanager
def _explained(failure: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # of the client, or of whichever HTTP library its release uses
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status in (401, 403):
            cause = (
                "the Hub refused the token, or there is no such repository. Log in with "
                "`hf auth login`, or set HF_TOKEN."
            )
        elif status == 404:
            cause = "the Hub has no such repository or file."
        else:
            cause = " ".join(str(error).split()) or type(error).__name__
        raise MarioError(f"{failure}: {cause}") from None
