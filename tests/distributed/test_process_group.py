import pytest
from torch import distributed

import mario
from mario.distributed import process_group, workers
from mario.distributed.workers import WorkerLost


def test_gloos_own_error_is_shown():
    lost = pytest.raises(WorkerLost, match=r"says: [^/]*Unable to find address for: nowhere0")
    with lost, process_group.forming("nowhere0"):
        distributed.init_process_group("gloo", store=distributed.HashStore(), rank=0, world_size=1)


def test_workers_meet_after_a_group_has_failed_to_form(monkeypatch):
    monkeypatch.setattr(workers, "PATIENCE", 20)
    test_gloos_own_error_is_shown()
    result = mario.train("CartPole-v1", steps=1024, until="never", workers=2)
    assert result.updates > 0
