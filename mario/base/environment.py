"""Setting environment variables for a library that reads them only as it starts."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def with_variables(**values: str) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            os.environ.pop(name, None)
        os.environ.update(before)
