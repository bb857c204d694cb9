"""The example scripts, run as commands from another folder."""

import csv
import inspect
import re
import runpy
import sys
import warnings
from contextlib import redirect_stdout
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import tiny_engine
from background import in_background
from support import ROOT

import tinygrad_iris as tg
from tinygrad_iris.training.support.progress import Progress

TABLES = ROOT / "tinygrad_iris" / "data" / "tables"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def run(script, *args):
        monkeypatch.setattr(sys, "argv", [script, *map(str, args)])
        runpy.run_path(str(ROOT / "examples" / script), run_name="__main__")
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(warnings, "formatwarning", warnings.formatwarning)  # the scripts set it
    return run


def run_slow(script, *args):
    """What it prints, and the figures that it leaves. This is for the second process."""
    sys.argv = [script, *args]
    with open("printed.txt", "w", encoding="utf-8") as file, redirect_stdout(file):
        runpy.run_path(str(ROOT / "examples" / script), run_name="__main__")
    figures = {path.stem for path in Path().glob("out/*.png")}
    return SimpleNamespace(out=Path("printed.txt").read_text(encoding="utf-8"), figures=figures)


def percentage(text):
    return float(re.search(r"ccuracy.*?([\d.]+)%", text)[1])


def test_model_a_on_a_file(run, tmp_path):
    out = run("model_a.py", "--csv", TABLES / "iris.csv", "--seeds", 0, "--out", "a")
    assert re.search(r"test accuracy +1\.000 +1\.000", out)
    assert len(list((tmp_path / "a").glob("*.png"))) == 3


def test_model_b(run, tmp_path):
    assert "0.092934 (0.092934)" in run("model_b.py")
    assert (tmp_path / "out" / "b_curves.png").exists()


def test_model_c_on_a_file_in_the_articles_form(run, tmp_path, iris):
    rows = [f"{y == 0:d},{y == 1:d},{y == 2:d},{x[0]},{x[2]}" for x, y in zip(iris.x, iris.y)]
    rows += ["1,0,0,6,4.5"]  # so that no class can be told apart perfectly
    (tmp_path / "fish.csv").write_text("\n".join(["cod,=1+1,bream,length,weight", *rows]))
    assert ": converged" in run("model_c.py", "--csv", "fish.csv")
    assert "\n'=1+1," in (tmp_path / "out" / "c_parameters.csv").read_text(encoding="utf-8-sig")


@in_background(run_slow, "convolution.py")
def test_the_digits_are_read(result):
    assert percentage(result.out) >= 98
    assert result.figures == {"filters", "mistakes"}


@in_background(run_slow, "attention.py", "--epochs", "1")
def test_the_transformer_learns_and_writes(result):
    out = result.out
    ours, by_frequency = map(
        float, re.search(r"text: (.*); by frequency alone: (.*)", out).groups()
    )
    assert ours < by_frequency - 0.3 and re.search(r"\nthe gradient [a-z., ]{300}\n", out)


def test_a_gaussian_process_finds_the_noise(run):
    assert float(re.search(r"noise (\S+)", run("gaussian_process.py"))[1]) == pytest.approx(
        0.2, 0.1
    )


@in_background(run_slow, "physics.py")
def test_a_network_solves_its_equation(result):
    assert float(re.search(r"Largest error: (.*)", result.out)[1]) < 1e-3


def test_the_tiny_engine_has_the_librarys_gradients(run, iris):
    assert percentage(run("tiny_engine.py")) > 95
    rng = np.random.default_rng(0)
    arrays = [rng.normal(size=shape) for shape in [(4, 5), (1, 5), (5, 3), (3,)]]
    values = [*map(tiny_engine.Value, arrays)]
    loss = tiny_engine.cross_entropy(tiny_engine.network(iris.x, *values), iris.y)
    tiny_engine.backward(loss)
    value, gradients = tg.value_and_grad(
        lambda w: tg.cross_entropy(tg.relu(iris.x @ w[0] + w[1]) @ w[2] + w[3], iris.y)
    )(arrays)
    for ours, expected in zip([loss.data, *(v.grad for v in values)], [value, *gradients]):
        np.testing.assert_allclose(ours, expected, strict=True)


def test_chapter_0_builds_the_tiny_engine():
    chapter = (ROOT / "docs" / "course" / "0-engine.md").read_text(encoding="utf-8")
    parts = [p for p in vars(tiny_engine).values() if getattr(p, "__module__", "") == "tiny_engine"]
    assert len(parts) > 10 and all(inspect.getsource(part) in chapter for part in parts)


def test_regress_csv(run, tmp_path):
    rows = [
        f"{a},{town},{1e5 + 2e3 * a + 5e4 * (town == 'Oslo')}"
        for a in range(30, 90)
        for town in ("Oslo", "Moss")
    ]
    (tmp_path / "flats.csv").write_text("\n".join(["area,town,price", *rows]))
    out = run("regress_csv.py", "flats.csv", "--target", "price", "--features", "area", "town")
    ours, plain = map(float, re.search(r"in price: (.*)\n.*the mean: (.*)", out).groups())
    assert ours < plain / 20 and (tmp_path / "out" / "predictions.png").exists()

    (tmp_path / "new.csv").write_text("town,area,price\nOslo,50,?\n")
    run("regress_csv.py", "new.csv", "--model", "out/model.npz")
    with open(tmp_path / "out" / "new_predictions.csv", encoding="utf-8-sig") as file:
        (row,) = csv.DictReader(file)
    assert float(row["predicted price"]) == pytest.approx(250_000, rel=0.02)
    with pytest.raises(SystemExit, match="not a model that classify_csv"):
        run("classify_csv.py", "new.csv", "--model", "out/model.npz")
    with pytest.raises(SystemExit, match="--target"):
        run("regress_csv.py", "flats.csv")


def test_ctrl_c_keeps_the_earlier_model(run, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Progress, "update", interrupt)
    with pytest.raises(SystemExit, match="130"):
        run("classify_csv.py", TABLES / "iris.csv")
    assert not (tmp_path / "out" / "model.npz").exists()


def test_newton_beats_gradient_descent(run):
    descent, newton = map(int, re.findall(r"after (\d+) steps", run("newton.py")))
    assert newton < 10 and descent == 5000


def test_the_derivatives_of_tanh(run):
    at_zero = re.findall(r"(-?\d+) at 0", run("tanh_derivatives.py"))
    assert list(map(int, at_zero)) == [0, 1, 0, -2, 0, 16, 0]


@in_background(run_slow, "overfitting.py")
def test_each_remedy_lowers_the_test_loss(result):
    plain, *remedies = (float(line[26:37]) for line in result.out.splitlines()[1:5])
    assert max(remedies) < 0.8 * plain


@pytest.mark.parametrize(
    ("table", "new_row", "expected"),
    [("iris", "5.1,3.5,1.4,0.2", "setosa"), ("penguins", "48,15,220,5500", "Gentoo")],
)
def test_classify_csv(run, tmp_path, table, new_row, expected):
    out = run("classify_csv.py", TABLES / f"{table}.csv")
    assert percentage(out) > 90 and "precision  recall" in out
    (tmp_path / "new.csv").write_text(new_row)
    with pytest.warns(UserWarning, match="no header"):
        run("classify_csv.py", "new.csv", "--model", "out/model.npz")
    with open(tmp_path / "out" / "new_predictions.csv", encoding="utf-8-sig") as file:
        assert [row["predicted class"] for row in csv.DictReader(file)] == [expected]


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "No such file"), ("x,kind\n1,a\n,b\n", "line 3.*--drop-missing")],
)
def test_a_bad_file_gets_one_line(run, tmp_path, content, message):
    if content:
        (tmp_path / "bad.csv").write_text(content)
    with pytest.raises(SystemExit, match=rf"^error: [^\n]*{message}[^\n]*$"):
        run("classify_csv.py", "bad.csv")


def test_a_list_of_features_is_spelled_as_the_commands_option(run, tmp_path):
    rows = [f"{'ab'[i % 2]},{'cde'[i % 3]},{'fg'[i % 2]}" for i in range(30)]
    (tmp_path / "text.csv").write_text("\n".join(["cap shape,odor,class", *rows]))
    with pytest.raises(SystemExit, match=r"pass --features 'cap shape' odor\. .*--label"):
        run("classify_csv.py", "text.csv")


def test_the_plain_loop_learns(run):
    assert percentage(run("train_loop.py").splitlines()[-1]) > 90


def test_the_gradient_check_passes_and_catches_a_wrong_rule(run):
    difference, report, caught = run("check_gradients.py").splitlines()
    assert float(difference.split()[-1]) < 1e-8 and "kinks=[]" in report
    assert re.match("wrong gradient in cube.*gives 4, .*give 12", caught)
