"""The slowest work is done in a second process, while the other tests go on.

A test under `@in_background(work, *args)` gets what `work(*args)` returned as `result`.
"""

import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from multiprocessing import get_context

import pytest

import tinygrad_iris as tg

in_background = pytest.mark.in_background.with_args


def as_in_a_test(folder, warning_filters, work, *args):
    tg.manual_seed(0)
    warnings.filters[:] = warning_filters
    with chdir(folder):
        return work(*args)


@pytest.fixture(scope="session", autouse=True)
def started(request, tmp_path_factory):
    pool, futures = ProcessPoolExecutor(1, get_context("spawn")), {}
    for test in request.session.items:
        if mark := test.get_closest_marker("in_background"):
            folder = tmp_path_factory.mktemp("background")
            futures[test] = pool.submit(as_in_a_test, folder, [*warnings.filters], *mark.args)
    yield futures
    pool.shutdown(cancel_futures=True)


@pytest.fixture
def result(request, started):
    return started[request.node].result()
