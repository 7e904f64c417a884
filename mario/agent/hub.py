"""Talking to the Hub. Nothing else imports huggingface_hub, and this does only when it must."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mario.base.errors import MarioError
from mario.base.extras import require_extra

POLICY = "policy.pt"
SCHEME = "hf:"
REPOSITORY = re.compile(r"\w[\w.-]{0,95}/\w[\w.-]{0,95}", re.ASCII)


def require_name(name: str) -> None:
    """Enough to make a folder of the name. It needs no client."""
    if not REPOSITORY.fullmatch(name):
        raise MarioError(f"A repository on the Hub is named USER/REPO, not {name!r}.")


def require_repository(name: str, needed_by: str = "--push") -> None:
    """Fail now, not after the work, if the client would refuse to upload to that name."""
    require_name(name)
    require_extra("hub", needed_by)
    from huggingface_hub.utils import validate_repo_id

    with _explained(f"{name} can't be a repository on the Hub"):
        validate_repo_id(name)


def localised(path: Path) -> Path:
    """`hf://USER/REPO[@REVISION][/FILE]` is downloaded to the Hub's cache. Others stay as given."""
    if path.parts[:1] != (SCHEME,):
        return path
    address = f"{SCHEME}//{'/'.join(path.parts[1:])}"  # Path has made one slash of the two
    require_extra("hub", "Loading from hf://")
    from huggingface_hub import hf_hub_download, parse_hf_uri

    with _explained("An address on the Hub is hf://USER/REPO, with any @REVISION and /FILE"):
        uri = parse_hf_uri(address)
    with _explained(f"{address} can't be fetched"):
        file = uri.path_in_repo or POLICY
        return Path(hf_hub_download(uri.id, file, repo_type=uri.type, revision=uri.revision))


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
        raise MarioError(f"{failure}: {_cause(error)}") from None


def _cause(error: BaseException) -> str:
    # A download that the Hub forbids comes as a fault of the connection, with the answer inside.
    answer: Any = error if hasattr(error, "response") else error.__cause__
    status = getattr(getattr(answer, "response", None), "status_code", None)
    if status == 401:
        return (
            "the Hub refused the token, or there is no such repository. Log in with "
            "`hf auth login`, or set HF_TOKEN."
        )
    if status == 403:  # a full quota, a token that only reads, a gated repository
        reason = getattr(answer, "server_message", None) or "Forbidden"
        return f"the Hub forbids it, and says: {' '.join(reason.split())}"
    if status == 404:
        return "the Hub has no such repository or file."
    return " ".join(str(error).split()) or type(error).__name__
