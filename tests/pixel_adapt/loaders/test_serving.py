import gc
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from pixel_adapt.loaders.serving import ServedAdapter


def test_all_calls_run_on_one_thread_that_ends_with_the_adapter():
    threads = set()

    def adapter(image, seed):
        threads.add(threading.current_thread())
        return image + seed

    served = ServedAdapter(adapter)
    callers = [served, pickle.loads(pickle.dumps(served))]
    with ThreadPoolExecutor(3) as workers:
        results = list(workers.map(lambda seed: int(callers[seed % 2](np.ones(()), seed)), range(12)))
    assert results == list(range(1, 13))
    (thread,) = threads
    assert thread.is_alive()
    callers.clear()
    del served
    gc.collect()
    thread.join(60)
    assert not thread.is_alive()
