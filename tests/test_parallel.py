import multiprocessing
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from perpend import progress
from perpend.parallel import map_blocks, serial_blas, spans


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


def thread_of(_):
    time.sleep(0.01)
    return threading.get_ident()


def squares(count):
    return map_blocks(lambda i: i * i, range(count))


def test_spans_cover_the_range_once():
    assert spans(5, 2) == [slice(0, 2), slice(2, 4), slice(4, 5)]
    assert spans(0, 2) == []


def test_results_keep_block_order_when_calls_nest():
    assert map_blocks(squares, range(20)) == [[i * i for i in range(n)] for n in range(20)]


@pytest.mark.parametrize("limit", [1, 2])
def test_the_blas_thread_limit_is_the_pools(limit):
    squares(1)  # Loads every BLAS, so that the limit reaches them all.
    with threadpool_limits(limit):
        assert len(set(map_blocks(thread_of, range(20)))) == limit
        with serial_blas():
            assert blas_threads() <= {1}
        assert blas_threads() <= {limit}


def test_any_thread_can_hold_blas_and_give_it_back():
    def held():
        with serial_blas():
            return blas_threads()

    squares(1)
    with threadpool_limits(2), ThreadPoolExecutor(1) as other:
        assert other.submit(held).result() <= {1}
        assert blas_threads() <= {2}
        assert held() <= {1}


def test_a_failure_is_raised_and_stops_the_rest():
    started = []

    def work(block):
        started.append(block)
        time.sleep(0.001)
        return 1 / (block - 3)

    with pytest.raises(ZeroDivisionError):
        map_blocks(work, range(5000))
    assert len(started) < 5000


def test_the_earliest_blocks_failure_is_raised_even_if_it_comes_last():
    def work(block):
        time.sleep(0.05 if block == 1 else 0.01)
        if block:
            raise ValueError(f"block {block}")

    with pytest.raises(ValueError, match="block 1"):
        map_blocks(work, range(9))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_gets_a_working_pool():
    expected = squares(50)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(squares, [50]).get(timeout=60) == expected


def test_progress_reaches_the_listener():
    heard = []
    with progress.listening(lambda *report: heard.append(report)), threadpool_limits(1):
        map_blocks(abs, [1], task="Adding")
    assert heard == [("Adding", 1, 1)]
