"""The layers for depth, images and sequences, against PyTorch and against finite differences."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from layer_cases import CASES, CLASS_WEIGHTS, LABELS, RECORD, Cross, numbers, prepared
from numpy.testing import assert_allclose, assert_array_equal
from support import COMPILED_OR_NOT, P, assert_same_state, times

import tinygrad_iris as tg
from tinygrad_iris import nn

PYTORCH = json.loads(RECORD.read_text())


def assert_as_recorded(name, found):
    assert found.keys() == PYTORCH[name].keys()
    for key, value in found.items():
        assert_allclose(value, PYTORCH[name][key], rtol=1e-10, atol=1e-12, strict=True, err_msg=key)


@pytest.mark.parametrize("name", CASES)
def test_values_gradients_and_statistics_match_pytorch(name):
    layer, x = prepared(name)
    x = P(x) if x.dtype.kind == "f" else x
    out = layer(x)
    out.backward(numbers(out.shape, 9))
    found = {"out": out.numpy(), "then": layer.eval()(x).numpy(), **layer.state_dict()}
    found |= {path: p.grad for path, p in layer.named_parameters()}
    assert_as_recorded(name, found | ({"x": x.grad} if isinstance(x, tg.Tensor) else {}))


@pytest.mark.parametrize("form", LABELS)
@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
def test_weighted_cross_entropy_matches_pytorch(form, reduction):
    scores = P(numbers((4, 3), 0))
    loss = tg.cross_entropy(scores, LABELS[form], weights=CLASS_WEIGHTS, reduction=reduction)
    loss.backward(numbers(loss.shape, 9))
    assert_as_recorded(f"{form}, {reduction}", {"loss": loss.numpy(), "scores": scores.grad})


@pytest.mark.parametrize("loss", [tg.mse_loss, tg.binary_cross_entropy])
def test_each_reduction_matches_pytorch(loss):
    x, y = numbers((2, 3), 0), numbers((2, 3), 1) ** 2
    found = {each: loss(x, y, reduction=each).numpy() for each in ("mean", "sum", "none")}
    assert_as_recorded(loss.__name__, found)


def test_clipping_matches_pytorch():
    params = [P(np.zeros((2, 3))), P(np.zeros(3))]
    for seed, p in enumerate(params):
        p.grad = numbers(p.shape, seed)
    norm = tg.optim.clip_grad_norm(params, 0.5)
    grads = np.concatenate([p.grad for p in params], None)
    assert_as_recorded("clipping", {"norm": norm, "grads": grads})


few, flag = st.integers(1, 2), st.booleans()
images, sequences = (
    st.tuples(few, st.integers(2, 4), st.integers(2, 3), st.just(2)),
    st.tuples(few, few, st.just(2)),
)
sides, margins = few | st.tuples(few, few), st.integers(0, 1) | st.just((0, 1))
pools = st.tuples(sides) | st.tuples(
    st.sampled_from([2, (2, 3)]), sides, st.sampled_from([1, (0, 1)])
)
# For each: the layer's arguments, and the shape of its input.
DRAWS = {
    nn.Linear: (st.just((2, 3)), sequences),
    nn.Conv2d: (st.tuples(st.just(2), few, sides, sides, margins), images),
    nn.MaxPool2d: (pools, images),
    nn.AvgPool2d: (pools, images),
    Cross: (st.tuples(st.just(2), few), st.tuples(few, st.integers(3, 5), st.just(2))),
    nn.Flatten: (st.tuples(), images),
    nn.BatchNorm: (st.just((2,)), images | st.just((3, 2))),
    nn.LayerNorm: (st.just((3,)), st.tuples(few, st.just(3))),
    nn.Embedding: (st.tuples(st.just(3), few), sequences),
    nn.RNN: (st.tuples(st.just(2), few), sequences),
    nn.GRU: (st.tuples(st.just(2), few), sequences),
    nn.SelfAttention: (st.tuples(st.just(2), few, flag), sequences),
}


@pytest.mark.parametrize("kind", DRAWS)
@times(0.25)
@given(data=st.data(), seed=st.integers(0, 2**32))
def test_second_derivatives_and_float32(kind, data, seed):
    arguments, shape = map(data.draw, DRAWS[kind])
    rng = np.random.default_rng(seed)
    x = rng.integers(3, size=shape) if kind is nn.Embedding else rng.normal(size=shape).astype("f")
    options = {} if kind in (nn.MaxPool2d, nn.AvgPool2d, nn.Flatten) else {"dtype": np.float32}
    layer = kind(*arguments, **options, **({"bias": False} if kind is nn.Linear else {}))
    for p in layer.parameters():
        p.data = rng.normal(size=p.shape)
    assert {layer(x).dtype, *(v.dtype for v in layer.state_dict().values())} == {np.dtype("f")}
    state = layer.state_dict()
    tg.gradcheck(layer, x, params=layer.parameters(), order=2)
    assert_same_state(layer.state_dict(), state)


def image_model():
    first = nn.Conv2d(1, 4, 3, padding=1), nn.BatchNorm(4), nn.ReLU(), nn.MaxPool2d(2)
    return nn.Sequential(*first, nn.Flatten(), nn.Linear(16, 2, bias=False))


def sequence_model():
    first = nn.Embedding(3, 4), nn.GRU(4, 4), nn.LayerNorm(4), nn.SelfAttention(4), nn.RNN(4, 4)
    return nn.Sequential(*first, nn.Linear(4, 3))


@pytest.mark.parametrize("build", [image_model, sequence_model])
def test_a_stack_is_trained_and_saved(build, tmp_path):
    rng, model, fresh = np.random.default_rng(0), build(), build()
    x = rng.normal(size=(33, 4, 4, 1)) if build is image_model else rng.integers(3, size=(33, 5))
    y = x.sum(axis=(1, 2, 3)) > 0 if build is image_model else x
    assert tg.fit(model, x, y, epochs=80, verbose=False)["accuracy"][-1] > 0.9
    tg.save(tmp_path / "m.npz", model)
    tg.load(tmp_path / "m.npz", fresh)
    assert_array_equal(tg.predict_proba(fresh, x), tg.predict_proba(model, x))
    assert_array_equal(tg.predict(fresh, x[3]), tg.predict(model, x)[3], strict=True)


def test_a_summary_shows_what_is_known_of_the_shapes():
    rows = [line.split(maxsplit=2)[2] for line in image_model().summary().splitlines()[1:-1]]
    assert [" ".join(row.split()) for row in rows[::5]] == ["(batch, ?, ?, 4) 40", "(batch, 2) 32"]
    assert sequence_model().summary().splitlines()[2].split() == [
        "1",
        "GRU",
        "(batch,",
        "?,",
        "4)",
        "120",
    ]


@pytest.mark.parametrize(
    "name",
    [
        "strides and padding",
        "overlapping, padded pooling",
        "padded average pooling",
        "BatchNorm",
        "GRU",
        "attention",
        "cross-attention with padding",
    ],
)
def test_the_tools_work_on_a_layer(name):
    (layer, x), program = prepared(name), {}
    state = layer.state_dict()
    exec(tg.gradient_source(lambda x: np.sin(layer(x)).sum(), x), program)
    assert_same_state(layer.state_dict(), state)
    with tg.detect_anomaly():
        loss = np.sin(layer(other := P(x[::-1] / 2))).sum()
        loss.backward()
    assert_allclose(program["value_and_grad"](other.data)[1][0], other.grad, atol=1e-12)
    assert "no source" not in str(tg.explain(loss))


@pytest.mark.parametrize("kind", [nn.RNN, nn.GRU])
def test_a_sequence_can_be_read_in_two_parts(kind):
    layer, x = kind(3, 2), numbers((2, 5, 3), 0)
    assert_allclose(layer(x[:, 2:], layer(x[:, :2])[:, -1]).numpy(), layer(x)[:, 2:].numpy())


def test_a_last_batch_of_one_row_and_a_frozen_batchnorm(iris):
    model = nn.Sequential(nn.BatchNorm(4), nn.Linear(4, 3))
    tg.fit(model, iris.x[:65], iris.y[:65], epochs=1, verbose=False)
    state = model[0].requires_grad_(False).state_dict()
    assert state["running_mean"].all()
    tg.fit(model, iris.x, iris.y, epochs=1, verbose=False)
    assert_same_state(model[0].state_dict(), state)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nn.Conv2d(3, 4, 3)(np.ones((2, 3, 8, 8))), r"transpose\(0, 2, 3, 1\)"),
        (lambda: nn.Conv2d(1, 4, 3)(np.ones((2, 8, 8))), r"x\[\.\.\., None\]"),
        (lambda: nn.MaxPool2d(2)(np.ones((2, 1, 8, 8))), "too small.*channels last"),
        (lambda: nn.Conv2d(1, 4, 3, stride=0), "stride must be"),
        (lambda: nn.Conv2d(1, 4, (3, 2), padding="same"), "odd kernel"),
        (lambda: nn.Conv2d(1, 4, 3, 2, "same"), "stride of 1"),
        (lambda: nn.Conv2d(1, 4, 3, padding="valid"), "a number or a pair"),
        (lambda: nn.Conv2d(1, 4, (3, 3, 3)), r"kernel_size must be.*\(height, width\)"),
        (lambda: nn.Conv2d(1, 4, (1, 5))(np.ones((2, 8, 4, 1))), r"kernel_size=\(1, 5\).*1 × 5"),
        (lambda: nn.AvgPool2d((2, 0)), "size must be a whole number"),
        (lambda: nn.MaxPool2d(2, padding=2), "half of the size"),
        (lambda: nn.CrossAttention(2)(np.ones((3, 2, 2)), np.ones((1, 4, 2))), "one batch size"),
        (lambda: nn.CrossAttention(1)([[[1]]], [[[1], [2]]], [[True]]), r"\(1, 2\).*\(1, 1\)"),
        (lambda: nn.Embedding(5, 2)([0, -1]), "from 0 to 4, but one is -1"),
        (lambda: nn.Embedding(5, 2)([5]), "but one is 5"),
        (lambda: nn.Embedding(5, 2)([0.5]), "but one is 0.5"),
        (lambda: nn.BatchNorm(2)(np.ones((1, 2))), r"two rows.*eval\(\)"),
        (lambda: nn.LayerNorm(2)(np.ones((4, 1))), r"\(4, 1\).*2 features"),
        (lambda: nn.GRU(3, 2)(np.ones((4, 3))), r"\(batch, time, 3\)"),
        (lambda: nn.RNN(3, 2)(np.ones((4, 1, 3)), np.ones(2)), r"\(4, 2\), not \(2,\)"),
        (lambda: nn.SelfAttention(2)(np.ones((1, 2, 2)), [[0, -np.inf]]), "False for padding"),
        (lambda: nn.SelfAttention(2)(np.ones((1, 2, 2)), np.tri(2)), r"\(1, 2\).*\(2, 2\)"),
        (lambda: nn.Linear(4, 3, False), "bias=False"),
        (lambda: nn.Linear(4, 3).astype(int), "float32 or float64"),
        (lambda: nn.SelfAttention(4, n_heads=3), "3 must divide 4"),
        (lambda: tg.cross_entropy([[0, 1]], [0], weights=[1]), "each of the 2 classes"),
        (lambda: tg.cross_entropy([[0, 1]], [0], reduction="max"), "'mean', 'sum' or 'none'"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_newer_layers_are_saved_with_their_settings(tmp_path):
    def build(slope=0.2):
        return nn.Sequential(nn.Conv2d(1, 2, 2, bias=False), nn.GELU(), nn.LeakyReLU(slope))

    model, fresh, x = build(), build(), numbers((1, 3, 3, 1), 0)
    tg.save(tmp_path / "m.npz", model)
    tg.load(tmp_path / "m.npz", fresh)
    assert_array_equal(fresh(x).numpy(), model(x).numpy())
    with pytest.raises(ValueError, match=r"negative_slope=0\.2"):
        tg.load(tmp_path / "m.npz", build(0.1))


def oblong_model(stride=(1, 2), padding="same"):
    tg.manual_seed(0)
    convolutions = nn.Conv2d(1, 2, (1, 3), stride, (0, 1)), nn.Conv2d(2, 2, 3, padding=padding)
    pools = nn.MaxPool2d(3, (2, 1), 1), nn.AvgPool2d((1, 2), padding=(0, 1))
    return nn.Sequential(*convolutions, *pools, nn.Flatten(), nn.Linear(8, 2))


def test_fit_compiles_the_image_layers_and_they_are_saved(tmp_path, monkeypatch):
    x, y, eager, model = (
        numbers((40, 4, 6, 1), 0),
        np.arange(40) % 2,
        oblong_model(),
        oblong_model(),
    )
    tg.manual_seed(0)
    expected = tg.fit(eager, x, y, epochs=3, verbose=False, compile=False)
    monkeypatch.delattr(tg.Tensor, "backward")  # which only an eager step calls
    tg.manual_seed(0)
    assert_allclose(tg.fit(model, x, y, epochs=3, verbose=False)["loss"], expected["loss"], 1e-9)
    tg.save(tmp_path / "m.npz", model)
    tg.load(tmp_path / "m.npz", fresh := oblong_model([1, 2], padding=(1, 1)))
    assert_array_equal(fresh(x).numpy(), model(x).numpy())
    with pytest.raises(ValueError, match=r"had stride=\[1, 2\]"):
        tg.load(tmp_path / "m.npz", oblong_model((2, 1)))


def test_cross_attention_is_saved(tmp_path):
    model, fresh, x = nn.CrossAttention(4, 2), nn.CrossAttention(4, 2), numbers((2, 3, 4), 0)
    tg.save(tmp_path / "m.npz", model)
    tg.load(tmp_path / "m.npz", fresh)
    assert_array_equal(fresh(x[:, :1], x).numpy(), model(x[:, :1], x).numpy())
    with pytest.raises(ValueError, match="had n_heads=2"):
        tg.load(tmp_path / "m.npz", nn.CrossAttention(4))


def test_padding_never_wins_the_pooling():
    x = P(np.full((1, 1, 1, 1), -1e300))
    (out := nn.MaxPool2d(2, padding=1)(x)).sum().backward()
    assert (out.item(), x.grad.item()) == (-1e300, 1)


def test_gelu_does_not_overflow():
    x = P(np.float32([-1e30, 1e30]))
    (out := tg.gelu(x)).backward([1, 1])
    assert (out.tolist(), x.grad.tolist()) == ([0, x.tolist()[1]], [0, 1])


def test_astype_converts_every_parameter_and_buffer_in_place(iris):
    model = nn.Sequential(nn.Standardize(iris.x), nn.Linear(4, 3), nn.BatchNorm(3))
    model.table, model.indices, params = [np.ones(2)], np.arange(2), model.parameters()
    (before := model(iris.x)).sum().backward()
    assert model.astype(np.float32) is model and set(model.parameters()) == set(params)
    assert {value.dtype.name for value in model.state_dict().values()} == {"float32", "int64"}
    assert model(iris.x).dtype == params[0].grad.dtype == np.float32
    assert_allclose(model(iris.x).numpy(), before.numpy(), atol=1e-5)


@COMPILED_OR_NOT
@pytest.mark.parametrize(
    "kind",
    [
        tg.optim.Adam,
        type("Mine", (tg.optim.Adam,), {"update": lambda *args: tg.optim.Adam.update(*args)}),
    ],
)
def test_an_optimizer_goes_on_after_astype(iris, compile, kind):
    def run(dtype):
        tg.manual_seed(0)
        model = nn.Linear(4, 3)
        options = {"callback": lambda *_: model.astype(dtype), "compile": compile, "verbose": False}
        tg.fit(model, iris.x, iris.y, kind(model.parameters(), 0.05), epochs=3, **options)
        return model.weight.numpy()

    assert_allclose(run(np.float32), np.float32(run(np.float64)), rtol=1e-4, strict=True)
