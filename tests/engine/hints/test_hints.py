"""PyTorch's spellings are refused with what to write here, and what they offer runs."""

import numpy as np
import pytest
from support import P

import tinygrad_iris as tg
import tinygrad_iris.nn.functional as F
from tinygrad_iris.engine.hints.pytorch_spellings import KEYWORDS, SPELLINGS

KEYWORD_CALLS = [
    "tg.load(path, weights_only=True)",
    "x.sum(dim=1)",
    "x.sum(1, keepdim=True)",
    "x.var(unbiased=True)",
    "x.flatten(start_dim=1)",
    "x.backward(gradient=mask)",
    "x[0, 0].backward(retain_graph=True)",
    "x[0, 0].backward(create_graph=True)",
    "optimizer.zero_grad(set_to_none=True)",
    "nn.Linear(3, 3, device='cpu')",
    "tg.Tensor([1], dtype=np.float32)",
    "nn.ReLU(inplace=True)",
    "nn.GELU(approximate='tanh')",
    "nn.MaxPool2d(kernel_size=2)",
    "nn.Embedding(num_embeddings=9, embedding_dim=3)",
    "nn.GRU(input_size=3, hidden_size=4)",
    "nn.GRU(3, 4, batch_first=True)",
    "nn.GRU(3, 3, num_layers=2)",
    "tg.cross_entropy(x, y, weight=[1, 2, 1])",
    "tg.cross_entropy(x, y, ignore_index=-1)",
    "tg.cross_entropy(x, y, label_smoothing=0.1)",
]


def run(code):
    model = tg.nn.Sequential(tg.nn.Linear(3, 3))
    names = {"np": np, "tg": tg, "torch": tg, "nn": tg.nn, "F": F, "init": tg.nn.init}
    names |= {"optim": tg.optim, "model": model, "optimizer": tg.optim.Adam(model.parameters())}
    names |= {"x": P([[1.0, 2.0, 3.0], [6.0, 5.0, 4.0]]), "y": np.array([0, 2])}
    names |= {"mask": np.eye(2, 3, dtype=bool), "rng": np.random.default_rng(0)}
    names |= {"images": np.ones((1, 2, 2, 1)), "path": "m.npz"}
    if "path" in code:
        tg.save("m.npz", model)
    try:
        result = eval(code, names)
    except SyntaxError:
        return exec(code, names)
    if code.startswith("lambda"):  # a layer or a loss, which has to be called too
        result(*[P(np.full((1, 2, 2, 1), 0.5))] * result.__code__.co_argcount)


@pytest.mark.parametrize("theirs", SPELLINGS)
def test_a_spelling_gets_its_hint_and_the_hint_runs(theirs):
    ours = SPELLINGS[theirs].partition("  # ")[0]
    run(ours)
    name = theirs.split(".")[1].partition("(")[0]
    if theirs.startswith("x.") and hasattr(tg.Tensor, name) and name != "flatten":
        return  # it came with `torch.name(x)`, but the method exists
    with pytest.raises((AttributeError, TypeError)) as caught:
        run(theirs)
    assert f"write `{ours}`" in str(caught.value)


@pytest.mark.parametrize(("keyword", "call"), [*zip(KEYWORDS, KEYWORD_CALLS, strict=True)])
def test_a_keyword_gets_its_hint_and_the_hint_runs(keyword, call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ours = KEYWORDS[keyword][1]
    run(ours)
    with pytest.raises(TypeError) as caught:
        run(call)
    assert f"{keyword}=" in call and ours in str(caught.value)


@pytest.mark.parametrize(
    "call",
    [
        *(f"tg.{name}(x, dim=1)" for name in ("softmax", "log_softmax", "logsumexp")),
        *(f"x.{name}(dim=1)" for name in ("softmax", "argmax", "max", "var", "squeeze", "any")),
        "x.detach().mean(dim=1)",
        "x.detach().sort(dim=1)",
        "x.logsumexp(1, keepdim=True)",
        "nn.Softmax(dim=1)",
    ],
)
def test_dim_is_explained_everywhere(call):
    with pytest.raises(TypeError, match=r"Write (axis|keepdims)="):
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
