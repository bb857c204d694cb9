import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import saved_models
from numpy.testing import assert_allclose
from support import ROOT, assert_same_state, peak_megabytes, small_model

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
        (lambda path: rewrite_header(path, format=5), "format 5. Upgrade"),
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


@pytest.mark.parametrize("version", [1, 2, 3, 4])
@pytest.mark.parametrize("name", saved_models.MODELS)
def test_each_format_predicts_and_resumes_as_its_release_did(version, name):
    expected = json.loads((saved_models.FOLDER / f"format_{version}.json").read_text())[name]
    model, optimizer = saved_models.MODELS[name]()
    model.job = "values"
    names = tg.load(saved_models.FOLDER / f"format_{version}_{name}.npz", model, optimizer)
    assert names["class_names"] == saved_models.IRIS.class_names
    assert model.job == "classes"
    assert_allclose(saved_models.predictions(model), expected["saved"], rtol=1e-12)
    saved_models.train(model, optimizer)
    assert_allclose(saved_models.predictions(model), expected["resumed"], rtol=1e-9)


@pytest.mark.parametrize("version", [2, 3, 4])
@pytest.mark.parametrize("name", saved_models.RUNS)
def test_other_runs_go_on_as_in_their_release(version, name):
    expected = json.loads((saved_models.FOLDER / f"format_{version}.json").read_text())[name]
    model, optimizer, learn, outputs = saved_models.RUNS[name]()
    tg.load(saved_models.FOLDER / f"format_{version}_{name}.npz", model, optimizer)
    assert_allclose(outputs(), expected["saved"], rtol=1e-12)
    learn()
    assert_allclose(outputs(), expected["resumed"], rtol=1e-9)


@pytest.mark.parametrize("other", [[np.tanh], [], [lambda x: x], [ReLU(), ReLU()]])
def test_another_layer_or_none_is_refused(tmp_path, other):
    tg.save(tmp_path / "m.npz", Sequential(Linear(2, 2), ReLU()))
    with pytest.raises(ValueError, match=r"layer [12] was (a ReLU|nothing), not"):
        tg.load(tmp_path / "m.npz", Sequential(Linear(2, 2), *other))


@pytest.mark.skipif(os.name != "posix", reason="file modes")
def test_a_private_file_stays_private(tmp_path):
    (path := tmp_path / "m.npz").touch(0o600)
    tg.save(path, small_model())
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_file_that_unpacks_to_too_much_is_refused_first(tmp_path):
    tg.save(path := tmp_path / "m.npz", small_model())
    np.savez_compressed(path, **dict(np.load(path)))
    tg.load(path, small_model())
    np.savez_compressed(path, **dict(np.load(path)), padding=np.zeros(60_000_000, np.uint8))

    def load():
        with pytest.raises(ValueError, match="would unpack to 60,0"):
            tg.load(path, small_model())

    assert peak_megabytes(load) < 5


def test_an_optimizer_is_matched_by_path(iris, tmp_path):
    model, twin = small_model(), small_model(seed=1)
    optimizer, turned = tg.optim.Adam(model.parameters()), tg.optim.Adam(twin.parameters()[::-1])
    tg.fit(model, iris.x, iris.y, optimizer, epochs=1, verbose=False)
    tg.save(tmp_path / "m.npz", model, optimizer)
    tg.load(tmp_path / "m.npz", twin, turned)
    np.testing.assert_equal(turned.state_dict()["moments"][::-1], optimizer.state_dict()["moments"])
    with pytest.raises(ValueError, match=r"had trained \['0.weight', '0.bias'\]"):
        tg.load(tmp_path / "m.npz", twin, tg.optim.Adam(twin[3].parameters()))


def test_a_table_is_read_again_like_the_saved_one(tmp_path):
    (tmp_path / "a.csv").write_text("area,town,price\n1,Oslo,10\n2,Bergen,20\n")
    (tmp_path / "b.csv").write_text("price,town,area\n30,Oslo,3\n")
    table = tg.data.read_csv(tmp_path / "a.csv", target="price", features=["area", "town"])
    tg.save(tmp_path / "m.npz", Linear(3, 1), data=table)
    rows = tg.data.read_csv(tmp_path / "b.csv", like=tg.load(tmp_path / "m.npz"))
    assert (rows.x.tolist(), rows.y.tolist()) == ([[3, 0, 1]], [30])


def test_format_3_still_gives_back_the_array_that_a_function_used(monkeypatch):
    saved = saved_models.FREQUENCIES
    monkeypatch.setattr(saved_models, "FREQUENCIES", saved[::-1])
    with pytest.warns(UserWarning, match="`FREQUENCIES`, which differs") as caught:
        tg.load(saved_models.FOLDER / "format_3_function.npz", saved_models.function()[0])
    assert (eval(re.search(r"np\.load.*\]", str(caught[0].message))[0]) == saved).all()


def test_format_3_still_gives_back_its_text_and_checks_its_pooling():
    path = saved_models.FOLDER / "format_3_settings.npz"
    tg.load(path, model := saved_models.Settings(callers := {"unit": "m", "scale": 1}))
    assert (model.settings, callers) == ({"unit": "cm", "scale": 2}, {"unit": "m", "scale": 1})
    model.pool = tg.nn.MaxPool2d(2, stride=1)
    with pytest.raises(ValueError, match="had stride=2"):
        tg.load(path, model)
