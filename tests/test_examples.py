"""The example scripts, run as commands from another folder."""

import csv
import re
import runpy
import sys
import warnings

import pytest
from support import ROOT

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


@pytest.mark.parametrize("script", ["convolution.py", "attention.py"])
def test_a_generated_task_is_learned(run, script):
    assert percentage(run(script)) > 90


def test_newton_beats_gradient_descent(run):
    descent, newton = map(int, re.findall(r"after (\d+) steps", run("newton.py")))
    assert newton < 10 and descent == 5000


def test_the_derivatives_of_tanh(run):
    at_zero = re.findall(r"(-?\d+) at 0", run("tanh_derivatives.py"))
    assert list(map(int, at_zero)) == [0, 1, 0, -2, 0, 16, 0]


def test_each_remedy_lowers_the_test_loss(run):
    plain, *remedies = (float(line[26:37]) for line in run("overfitting.py").splitlines()[1:5])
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
