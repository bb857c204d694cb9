"""PyTorch's spellings are refused with what to write here, which gives PyTorch's values."""

import json

import hint_cases
import numpy as np
import pytest
from hint_cases import ARRAYS, IMAGES, NOT_COMPARED, RECORD, outcome, x_for
from support import P

import tinygrad_iris as tg
import tinygrad_iris.nn.functional as F
from tinygrad_iris.engine.hints.pytorch_spellings import SPELLINGS

PYTORCH = json.loads(RECORD.read_text())


def names_for(theirs):
    model = tg.nn.Sequential(tg.nn.Linear(3, 3))
    names = {"np": np, "tg": tg, "torch": tg, "nn": tg.nn, "F": F, "init": tg.nn.init, **ARRAYS}
    names |= {"optim": tg.optim, "model": model, "optimizer": tg.optim.Adam(model.parameters())}
    names |= {"x": P(x_for(theirs)) * 1, "w": P(hint_cases.X), "images": tg.Tensor(IMAGES)}
    return names | {"rng": np.random.default_rng(0)}


def run(code):
    return hint_cases.run(code, names_for(code))


@pytest.mark.parametrize("theirs", SPELLINGS)
def test_a_spelling_gets_its_hint_which_gives_pytorchs_values(theirs):
    ours = SPELLINGS[theirs].partition("  # ")[0]
    if theirs.startswith(NOT_COMPARED):
        run(ours)
    else:
        for found, expected in zip(
            outcome(theirs, ours, names_for(theirs)), PYTORCH[theirs], strict=True
        ):
            assert np.shape(found) == np.shape(expected)
            np.testing.assert_allclose(found, expected, rtol=1e-10, atol=1e-12)
    if theirs.startswith("x.") and hasattr(tg.Tensor, theirs[2:].partition("(")[0]):
        return  # it came with `torch.name(x)`, but the method exists
    with pytest.raises(AttributeError) as caught:
        run(theirs)
    assert f"write `{ours}`" in str(caught.value)


@pytest.mark.parametrize("call", ["x.sin()", "torch.stack([x, x])", "torch.float32"])
def test_a_name_that_numpy_shares_points_there(call):
    with pytest.raises(AttributeError, match=r"attribute '(\w+)'.* see `np\.\1`"):
        run(call)


def test_the_hint_for_normalize_takes_a_row_of_zeros():
    x = P([[0.0, 0.0], [3.0, 4.0]])
    out = eval(SPELLINGS["F.normalize(x)"], {"np": np, "x": x})
    out.sum().backward()
    assert out.tolist() == [[0, 0], [0.6, 0.8]] and np.isfinite(x.grad).all()


@pytest.mark.parametrize(
    ("theirs", "gradient"),
    [
        ("x.mul_(2)", [6, 6]),
        ("x.add_(1)", [3, 3]),
        ("x.clamp_(0, 2)", [3, 0]),
        ("x.zero_()", [0, 0]),
    ],
)
def test_the_hint_for_a_write_keeps_the_gradient_and_serves_a_parameter_too(theirs, gradient):
    ours, w = SPELLINGS[theirs], P([0.5, 3.0])
    result = hint_cases.run(ours, {"x": w * 3})
    result.sum().backward()
    assert w.grad.tolist() == gradient and ".data" not in ours
    w.data *= 3
    with tg.no_grad():
        assert hint_cases.run(ours, {"x": w}) is w and w.tolist() == result.tolist()


@pytest.mark.parametrize(
    "call",
    [
        *(f"x.{name}(dim=1)" for name in ("softmax", "argmax", "max", "var", "squeeze", "any")),
        "x.detach().mean(dim=1)",
        "x.var(unbiased=True)",
        "x.logsumexp(1, keepdim=True)",
    ],
)
def test_a_methods_keywords_are_explained(call):
    with pytest.raises(TypeError, match=r"Write (axis|keepdims|ddof)="):
        run(call)


@pytest.mark.parametrize(
    "call", ["x.transpose(0, 1)", "x.transpose(-2, -1)", "x[None].transpose(1, 2)"]
)
def test_pytorchs_transpose_points_to_swapaxes(call):
    with pytest.raises(ValueError, match=r"swapaxes\(-?\d, -?\d\)"):
        run(call)
    assert P(np.ones((2, 3))).transpose(1, 0).shape == (3, 2)


def test_no_other_error_is_hidden():
    class Mine(tg.nn.Module):
        def __init__(self, dim):
            self.to = dim + 1

        cuda = size = property(lambda self: self.misspelt)

    assert Mine(dim=1).to == 2
    with pytest.raises(TypeError, match="unsupported operand"):
        Mine(dim=None)
    for name in "cuda", "size":
        with pytest.raises(AttributeError, match="'misspelt'"):
            getattr(Mine(1), name)
    with pytest.raises(AttributeError, match=r"no attribute 'nonsense'$"):
        _ = P(1.0).nonsense
    assert not (hasattr(P(1.0), "view") or hasattr(tg, "zeros") or "view" in dir(P(1.0)))


def test_a_later_base_class_still_answers_for_its_names():
    class Mixin:
        def __getattr__(self, name):
            return name

    assert type("Mine", (tg.nn.Module, Mixin), {})().colour == "colour"


def fit(model, x, y, **options):
    return tg.fit(model, x, y, epochs=1, verbose=False, **options)


X, Y, MODEL = np.ones((5, 3)), np.arange(5) % 3, tg.nn.Linear(3, 3)
OPTIMIZERS = [tg.optim.Adam([p]) for p in MODEL.parameters()]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: tg.data.batches(X, None, 2), "pass x twice"),
        (lambda _: tg.data.batches(X, 2), "pass x twice"),
        (lambda _: tg.plot.scatter(X, Y), r"Dataset\(x, y\)"),
        (lambda _: tg.plot.confusion(MODEL, data=X), r"Dataset\(x, y\)"),
        (lambda _: fit(MODEL, X, Y, optimizer=OPTIMIZERS), "one optimizer"),
        (lambda path: tg.save(path, MODEL, OPTIMIZERS), "one optimizer"),
        (lambda _: tg.optim.Adam([{"params": MODEL.parameters()}]), "parameter groups"),
        (lambda _: fit(MODEL, (X, X), Y), "tuple of 2 inputs"),
        (lambda _: tg.predict(MODEL, (X, Y)), "tuple of 2 inputs"),
        (lambda path: tg.load(path)(X), r"tg\.load\(path, model\)"),
        (lambda path: tg.load(path).eval(), r"tg\.load\(path, model\)"),
        (lambda path: tg.predict(tg.load(path), X), r"tg\.load\(path, model\)"),
        (lambda path: fit(tg.load(path), X, Y), r"tg\.load\(path, model\)"),
        (lambda path: MODEL.load_state_dict(tg.load(path)), r"tg\.load\(path, model\)"),
    ],
)
def test_other_slips_get_a_message_of_ours(tmp_path, call, message):
    tg.save(tmp_path / "m.npz", MODEL)
    with pytest.raises((TypeError, AttributeError), match=message):
        call(tmp_path / "m.npz")


@pytest.mark.parametrize("losses", [[3.0, 2.0], np.array([3.0, 2.0]), [P(3.0) * 1, P(2.0) * 1]])
def test_a_list_of_losses_is_drawn(losses):
    assert list(tg.plot.history(losses).axes[0].lines[0].get_ydata()) == [3, 2]
