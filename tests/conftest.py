import os
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import pytest
from hypothesis import HealthCheck, settings

import tinygrad_iris as tg

matplotlib.use("Agg")
# So that the processes which tests start import the same code as the tests do.
os.environ["PYTHONPATH"] = str(Path(tg.__file__).parent.parent)

COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("seeded", derandomize=True, max_examples=12, **COMMON)
# For a deeper search with new examples: pytest --hypothesis-profile=deep
settings.register_profile("deep", max_examples=200, **COMMON)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def fresh_start():
    tg.manual_seed(0)
    yield
    plt.close("all")


@pytest.fixture(scope="session")
def iris():
    return tg.data.load_iris()
