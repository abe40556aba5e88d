from threadpoolctl import threadpool_info, threadpool_limits

from pixel_adapt.runtime.threads import libraries_on_one_thread, map_in_threads


def thread_counts(_=None):
    return {library["num_threads"] for library in threadpool_info()}


def test_the_limit_on_libraries_reaches_each_new_thread_and_ends():
    with threadpool_limits(2):
        before = thread_counts()
        with libraries_on_one_thread():
            assert list(map_in_threads(thread_counts, range(4))) == [{1}] * 4
        assert thread_counts() == before
