import os
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from hypothesis import HealthCheck, settings

import tinygrad_iris as tg

pytest_plugins = ["background"]

plt.switch_backend("Agg")
# The processes that tests start import the same code as the tests do, open no window, and leave
# the other cores free.
os.environ["PYTHONPATH"] = str(Path(tg.__file__).parent.parent)
os.environ.update(MPLBACKEND="Agg", OPENBLAS_NUM_THREADS="1")

COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("seeded", derandomize=True, max_examples=12, **COMMON)
# For a deeper search with new examples: pytest --hypothesis-profile=deep
# It spells out derandomize, because Hypothesis's default differs where CI is set.
settings.register_profile("deep", derandomize=False, max_examples=200, **COMMON)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def fresh_start():
    tg.manual_seed(0)
    yield
    plt.close("all")


@pytest.fixture(scope="session")
def iris():
    return tg.data.load_iris()
