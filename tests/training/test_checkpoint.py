import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import ROOT, assert_same_state, small_model

import tinygrad_iris as tg
from tinygrad_iris.nn import Linear, ReLU, Sequential, Standardize, Tanh


def run_python(code, *args):
    prelude = "import os, sys, numpy as np, tinygrad_iris as tg\nfrom support import small_model\n"
    command = [sys.executable, "-c", prelude + code, *map(str, args)]
    return subprocess.run(command, cwd=ROOT / "tests", check=False).returncode


def test_scaling_and_names_come_back(iris, tmp_path):
    model = Sequential(Standardize(iris.x), Linear(4, 3))
    tg.save(tmp_path / "m.npz", model, class_names=["花", "=b", 3], feature_names="abcd")
    blank = Sequential(Standardize(n_features=4), Linear(4, 3))
    names = tg.load(tmp_path / "m.npz", blank)
    assert names == {"class_names": ["花", "=b", "3"], "feature_names": list("abcd")}
    assert_same_state(blank.state_dict(), model.state_dict())


RESUME = """
iris, model = tg.data.load_iris(), small_model(dropout=0.3, seed=99)
optimizer = tg.optim.AdamW(model.parameters())
tg.load(sys.argv[1], model, optimizer=optimizer)
tg.fit(model, iris.x, iris.y, optimizer, epochs=20, verbose=False)
tg.save(sys.argv[1], model)
"""


def test_resuming_in_a_new_process_equals_an_unbroken_run(iris, tmp_path):
    path, model = tmp_path / "m.npz", small_model(dropout=0.3)
    optimizer = tg.optim.AdamW(model.parameters(), lr=0.02, betas=(0.8, 0.99))
    tg.fit(model, iris.x, iris.y, optimizer, epochs=3, verbose=False)
    tg.save(path, model, optimizer=optimizer)
    tg.fit(model, iris.x, iris.y, optimizer, epochs=20, verbose=False)
    assert run_python(RESUME, path) == 0
    tg.load(path, resumed := small_model())
    assert_same_state(resumed.state_dict(), model.state_dict())


DIE_HALFWAY = """
def savez(file, **arrays):
    file.write(b"PK half a file")
    file.flush()
    os._exit(9)
np.savez = savez
tg.save(sys.argv[1], small_model(seed=1))
"""


def test_dying_during_save_leaves_the_earlier_file_whole(tmp_path):
    path = tmp_path / "m.npz"
    tg.save(path, small_model())
    before = path.read_bytes()
    assert run_python(DIE_HALFWAY, path) == 9
    assert path.read_bytes() == before


def test_format_1_still_opens():
    model = Sequential(Standardize(n_features=2), Linear(2, 2))
    optimizer = tg.optim.Adam(model.parameters())
    names = tg.load(Path(__file__).with_name("saved") / "format_1.npz", model, optimizer=optimizer)
    assert names == {"class_names": ["no", "yes"], "feature_names": ["a", "b"]}
    assert_allclose(model([3.0, 10.0]).numpy(), [-1.5, -2.5])
    state = optimizer.state_dict()
    assert (optimizer.lr, state["steps"]) == (0.5, [1, 1])
    assert_allclose(state["moments"][1], [[0.1, 0.1], [0.001, 0.001]])
    assert Linear(1, 1).weight.item() == (tg.manual_seed(7) or Linear(1, 1).weight.item())


def rewrite_header(path, **changes):
    arrays = dict(np.load(path))
    header = json.loads(arrays["tinygrad_iris"].item()) | changes
    np.savez(path, **arrays | {"tinygrad_iris": json.dumps(header)})


def save_with(path, model, kind=tg.optim.Adam):
    tg.save(path, model, optimizer=kind(model.parameters(), lr=0.5))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-300]), "damaged"),
        (lambda path: path.write_bytes(b""), "damaged"),
        (lambda path: path.write_text("a,b\n1,2\n"), "not written by tg.save"),
        (lambda path: np.savez(path, w=np.ones(3)), "not written by tg.save"),
        (lambda path: np.savez(path, tinygrad_iris=np.array({})), "not written by tg.save"),
        (lambda path: rewrite_header(path, format=2), "format 2. Upgrade"),
        (lambda path: save_with(path, Sequential(Linear(4, 9), ReLU())), r"\(4, 9\).*\(4, 8\)"),
        (lambda path: save_with(path, Sequential(Linear(4, 8), Tanh())), "Tanh, not a ReLU"),
        (lambda path: save_with(path, Sequential(Linear(4, 8), ReLU()), tg.optim.SGD), "for SGD"),
        (lambda path: tg.save(path, Sequential(Linear(4, 8), ReLU())), "without an optimizer"),
    ],
)
def test_a_bad_file_leaves_everything_untouched(tmp_path, spoil, message):
    path, model = tmp_path / "m.npz", Sequential(Linear(4, 8), ReLU())
    optimizer, before = tg.optim.Adam(model.parameters()), model.state_dict()
    save_with(path, Sequential(Linear(4, 8), ReLU()))
    spoil(path)
    with pytest.raises(ValueError, match=rf"m\.npz.*{message}"):
        tg.load(path, model, optimizer=optimizer)
    assert_same_state(model.state_dict(), before)
    assert optimizer.lr == 1e-3
