import pytest
from torch import distributed

from mario.distributed import process_group
from mario.distributed.workers import WorkerLost


def test_gloos_own_error_is_shown():
    lost = pytest.raises(WorkerLost, match=r"says: [^/]*Unable to find address for: nowhere0")
    with lost, process_group.forming("nowhere0"):
        distributed.init_process_group("gloo", store=distributed.HashStore(), rank=0, world_size=1)
