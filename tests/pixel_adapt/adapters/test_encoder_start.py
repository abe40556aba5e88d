import threading
from concurrent.futures import ThreadPoolExecutor

from pixel_adapt.adapters.stages.codec import first_call_alone


def test_threads_wait_for_an_encoders_first_call_and_later_calls_run_together():
    entered = threading.Event()

    def encode():
        with first_call_alone("new"):
            entered.set()

    with ThreadPoolExecutor(1) as pool:
        for is_first in (True, False):
            entered.clear()
            with first_call_alone("new"):
                other = pool.submit(encode)
                assert entered.wait(0.2 if is_first else 30) != is_first
            other.result()
