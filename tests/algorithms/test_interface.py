import threading

import numpy as np

from mario.algorithms.interface import FinishedEpisode


def test_a_plain_episode_keeps_its_numbers_and_words_as_pythons_own():
    scalars = {"x": np.int64(7), "drill": np.True_, "rate": np.float32(0.5), "end": "clear"}
    others = {"picture": np.zeros((2, 2)), "lock": threading.Lock()}
    plain = FinishedEpisode(1.5, 3, scalars | others).plain()
    assert plain == FinishedEpisode(1.5, 3, {"x": 7, "drill": True, "rate": 0.5, "end": "clear"})
    assert [*map(type, plain.info.values())] == [int, bool, float, str]
