"""Whatever a model holds is saved, or refused by name. A model that loads predicts as it did."""

import logging
from collections import Counter, OrderedDict, UserDict, defaultdict, deque
from dataclasses import dataclass
from functools import partial
from types import MappingProxyType, SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from support import assert_same_state, times

import tinygrad_iris as tg
from tinygrad_iris.nn import BatchNorm, Linear, Module, Sequential

X = np.random.default_rng(0).normal(size=(6, 2))


class Kept(Module):
    """Runs the layers that are `kept` in some container, in which `get` finds them."""

    def __init__(self, kept, get):
        self.kept, self.get = kept, get

    def forward(self, x):
        for layer in self.get(self.kept):
            x = layer(x)
        return x


KEEPERS = {
    "list": lambda layers: Kept(list(layers), iter),
    "tuple": lambda layers: Kept(tuple(layers), iter),
    "deque": lambda layers: Kept(deque(layers), iter),
    "dict": lambda layers: Kept(OrderedDict(enumerate(layers)), dict.values),
    "proxy": lambda layers: Kept(MappingProxyType({"a": layers}), lambda kept: kept["a"]),
    "object": lambda layers: Kept(SimpleNamespace(_all=layers), lambda kept: kept._all),
    "Sequential": lambda layers: Sequential(*layers),
    "closure": lambda layers: Sequential(lambda x: Sequential(*layers)(x)),
}


class Running(Module):
    """Subtracts a running mean, which starts as None and is then `keep(mean)`."""

    def __init__(self, keep, get):
        self.keep, self.get, self.mean = keep, get, None

    def forward(self, x):
        mean = 0 if self.mean is None else self.get(self.mean)
        if self.training:
            self.mean = self.keep(0.5 * mean + 0.5 * x.mean(axis=0))
        self.out = x - mean
        return self.out


def pruned(shared):
    layer = Linear(2, 2)

    def prune(x):
        layer.weight.data = np.where(np.eye(2, dtype=bool), layer.weight.data, 0)
        return x

    return Sequential(prune, layer)


LAYERS = {
    "Linear": lambda shared: Linear(2, 2),
    "shared": lambda shared: shared,
    "frozen": lambda shared: Linear(2, 2).requires_grad_(False),
    "pruned": pruned,
    "tanh": lambda shared: np.tanh,
    "BatchNorm": lambda shared: BatchNorm(2),
    "tracked mean": lambda shared: Running(lambda m: m, lambda m: m),
    "array mean": lambda shared: Running(lambda m: m.numpy(), np.asarray),
    "nested mean": lambda shared: Running(lambda m: {"a": (1, m.detach())}, lambda m: m["a"][1]),
}
plans = st.recursive(
    st.sampled_from(sorted(LAYERS)),
    lambda inner: st.tuples(
        st.sampled_from(sorted(KEEPERS)), st.lists(inner, min_size=1, max_size=3)
    ),
    max_leaves=6,
)


def build(plan, seed):
    def part(plan):
        if isinstance(plan, str):
            return LAYERS[plan](shared)
        return KEEPERS[plan[0]]([part(inner) for inner in plan[1]])

    tg.manual_seed(seed)
    shared = Linear(2, 2)
    return Sequential(shared, part(plan))


@times(15)
@given(plans)
def test_a_model_loads_whole_or_is_refused(tmp_path_factory, plan):
    path, model, fresh = tmp_path_factory.getbasetemp() / "m.npz", build(plan, 0), build(plan, 1)
    optimizer = tg.optim.SGD(model.parameters(), lr=0.1)
    np.square(model(X)).mean().backward()
    optimizer.step()
    try:
        tg.save(path, model)
    except ValueError as error:
        assert "closure" in str(plan) and "can't be saved: its code uses `layers`" in str(error)
    else:
        tg.load(path, fresh)
        assert_array_equal(fresh.eval()(X).numpy(), model.eval()(X).numpy())


class Series:
    def __array__(self, dtype=None, copy=None):
        return np.ones(2)


OUTSIDE = Linear(2, 2).requires_grad_(False)


def helper(x):
    return [OUTSIDE(row) for row in x]


class UsesAGlobal(Module):
    def forward(self, x):
        return self.encode(x)

    def encode(self, x):
        return helper(x)


@pytest.mark.parametrize(
    ("kept", "message"),
    [
        (Series(), "kept can't be saved.*Series"),
        (np.ma.masked_equal([1.0], 1), "kept can't be saved.*MaskedArray"),
        ({Linear(1, 1), Linear(1, 1)}, r"kept\.0\.weight can't be saved.*set"),
        (MappingProxyType({"a": np.ones(1)}), r"kept\.a can't be saved.*mappingproxy"),
        ({1: np.ones(1), "1": np.ones(1)}, r"kept\.1 can't be saved.*another key"),
        (lambda x: OUTSIDE(x), "kept can't be saved.*`OUTSIDE`"),
        (lambda x, layer=OUTSIDE: layer(x), "kept can't be saved.*default argument"),
        (partial(np.dot, OUTSIDE.weight), "kept can't be saved.*`dot`"),
        (OUTSIDE.forward, "kept can't be saved.*`forward`"),
        (type("Mine", (Module,), {"shared": OUTSIDE})(), "kept can't be saved.*`shared`"),
        (UsesAGlobal(), "kept can't be saved.*`OUTSIDE`"),
    ],
)
def test_what_would_be_lost_is_refused_by_name(tmp_path, kept, message):
    (path := tmp_path / "m.npz").write_text("earlier")
    with pytest.raises(ValueError, match=message):
        tg.save(path, Kept(kept, iter))
    assert path.read_text() == "earlier"


def test_a_missing_weight_is_not_taken_for_scratch(tmp_path):
    model = Kept([], iter)
    model.gain = tg.Tensor(1.0, requires_grad=True)
    tg.save(tmp_path / "m.npz", model)
    with pytest.raises(ValueError, match=r"adds \['gain'\]"):
        tg.load(tmp_path / "m.npz", Kept([], iter))


def test_plain_numbers_come_back_and_a_callers_dataset_stays(tmp_path, iris):
    model, fresh = Kept(iris, iter), Kept(few := iris.take([0, 1]), iter)
    model.mean, model.count, model.range, fresh.range = 0.5, np.int64(3), (1, 2.5), (0, 0)
    tg.save(tmp_path / "m.npz", model)
    tg.load(tmp_path / "m.npz", fresh)
    assert (fresh.mean, fresh.count, fresh.range, len(few)) == (0.5, 3, (1, 2.5), 2)


@pytest.mark.parametrize(
    ("saved", "other", "message"),
    [
        (tg.nn.SelfAttention(4, causal=True), tg.nn.SelfAttention(4), "had causal=True"),
        (tg.nn.Conv2d(1, 1, 3), tg.nn.Conv2d(1, 1, 3, stride=2), "had stride=1"),
        (tg.relu, tg.sigmoid, "was a relu, not a sigmoid"),
    ],
)
def test_a_layer_that_is_set_up_differently_is_refused(tmp_path, saved, other, message):
    tg.save(tmp_path / "m.npz", Kept(saved, iter))
    with pytest.raises(ValueError, match=f"layer kept {message}"):
        tg.load(tmp_path / "m.npz", Kept(other, iter))


def features(matrix):
    return Sequential(lambda x: np.sin(x @ matrix), Linear(2, 2))


def by_default(matrix):
    return Sequential(lambda x, matrix=matrix: np.sin(x @ matrix), Linear(2, 2))


def in_a_class(matrix):
    return type("Mine", (Module,), {"table": {"a": tg.Tensor(matrix)}})()


def in_settings(matrix):
    settings = type("Settings", (), {"matrix": matrix})
    return Sequential(lambda x: x @ settings.matrix)


def in_an_op(matrix):
    return Sequential(tg.Op("mine", lambda x: x @ matrix, None))


def in_a_transform(matrix):
    return Sequential(tg.grad(lambda x: np.sin(x @ matrix).sum()))


def in_a_property(matrix):
    members = {"w": property(lambda self: matrix), "forward": lambda self, x: x @ self.w}
    return type("Mine", (Module,), members)()


def renamed(other):
    return Sequential(lambda x: np.sin(x @ other), Linear(2, 2))


@pytest.mark.parametrize(
    ("saved", "loading"),
    [
        *((build, build) for build in (features, by_default, in_a_class, in_settings, in_an_op)),
        *((build, build) for build in (in_a_transform, in_a_property)),
        (features, renamed),
    ],
)
def test_an_array_that_a_function_holds_is_only_compared(tmp_path, saved, loading):
    tg.save(path := tmp_path / "m.npz", model := saved(X[:2]))
    assert not [key for key in np.load(path) if key.startswith("functions")]
    message = r"uses `(settings|matrix|table)`, which differs.*attribute"
    with pytest.warns(UserWarning, match=message) as caught:
        tg.load(path, other := loading(X[2:4]))
    assert [warning.filename for warning in caught] == [__file__]
    assert_same_state(other.state_dict(), model.state_dict())
    tg.load(path, loading(X[:2] * (1 + 1e-15)))


BIG = np.random.default_rng(0).normal(size=(300, 300))
MASK = np.where(np.tri(8), X[0, 0], -1e30)


@pytest.mark.parametrize(
    ("saved", "other"),
    [
        (BIG, BIG.T),
        (BIG, BIG.reshape(100, 900)),
        (BIG, BIG + np.eye(300) * 1e-6),
        (np.float32(BIG), np.float32(BIG[::-1])),
        (np.arange(50), np.r_[1, 0, 2:50]),
        (np.eye(3, dtype=bool), np.eye(3, dtype=bool)[::-1]),
        (MASK, MASK + np.eye(8)),
        (np.array([np.nan, np.inf, 1e308]), np.array([0, np.inf, 1e308])),
        (np.array([1j]), np.array([-1j])),
        (np.zeros(0), np.zeros(1)),
    ],
)
def test_a_fingerprint_tells_arrays_apart(tmp_path, saved, other):
    tg.save(path := tmp_path / "m.npz", features(saved))
    assert path.stat().st_size < 4000
    tg.load(path, features(saved.copy(order="F")))
    with pytest.warns(UserWarning, match="`matrix`, which differs"):
        tg.load(path, features(other))


def test_a_fingerprint_forgives_rounding_to_float32(tmp_path):
    tg.save(tmp_path / "m.npz", model := features(BIG))
    tg.load(tmp_path / "m.npz", fresh := features(np.float32(BIG)))
    assert_same_state(fresh.state_dict(), model.state_dict())


class Secrets(NamedTuple):
    token: str
    lr: float


@pytest.mark.parametrize(
    "build",
    [
        lambda text, n: {"token": text, "lr": n},
        lambda text, n: {"run": [{"io": {"path": text}, "lr": n}], "words": ["a", "b"][:n]},
        lambda text, n: {"name": text, 0: "ab"[n - 1], "itos": {n: "a"}, "stoi": {"a": n}},
        lambda text, n: SimpleNamespace(token=text, inner={"path": text, "lr": n}),
        lambda text, n: {"id2label": {"0": "ab"[n - 1]}, "path": text},
        Secrets,
    ],
)
def test_text_under_a_name_stays_out_of_the_file_and_all_else_comes_back(tmp_path, build):
    tg.save(path := tmp_path / "m.npz", Kept(build("secret", 2), iter))
    assert "secret" not in np.load(path)["tinygrad_iris"].item()
    tg.load(path, fresh := Kept(callers := build("mine", 1), iter))
    assert (fresh.kept, callers) == (build("mine", 2), build("mine", 1))


@dataclass
class Config:
    epochs: int
    lr: float

    @property
    def is_long(self):
        return self.epochs > 10

    def to_dict(self):
        return vars(self)


@dataclass(frozen=True, slots=True)
class FrozenConfig:
    epochs: int
    lr: float

    def describe(self):
        return f"{self.epochs} epochs"


@pytest.mark.parametrize("kind", [Config, FrozenConfig, SimpleNamespace, dict, UserDict])
@pytest.mark.parametrize("number", [float, np.float64])
def test_the_model_gets_one_copy_of_the_callers_settings(tmp_path, kind, number):
    def build(settings):
        return Sequential(Kept(settings, iter), Kept([settings], iter))

    saved, callers = kind(epochs=5, lr=number(0.1)), kind(epochs=50, lr=number(0.2))
    tg.save(tmp_path / "m.npz", build(saved))
    tg.load(tmp_path / "m.npz", fresh := build(callers))
    assert (fresh[0].kept, fresh[1].kept) == (saved, [saved])
    assert callers == kind(epochs=50, lr=0.2)


def test_settings_that_hold_the_settings_of_a_layer_stay_too(tmp_path):
    def build(settings):
        return Sequential(Kept(settings.encoder, iter), Kept(settings, iter))

    tg.save(tmp_path / "m.npz", build(SimpleNamespace(encoder=Config(5, 0.1))))
    tg.load(tmp_path / "m.npz", fresh := build(callers := SimpleNamespace(encoder=Config(9, 0.2))))
    assert (fresh[1].kept.encoder, callers.encoder) == (Config(5, 0.1), Config(9, 0.2))


@pytest.mark.parametrize("keep", [np.asarray, lambda array: {"mean": array}])
def test_a_function_that_keeps_what_load_replaced_is_warned_of(tmp_path, keep):
    def build(table):
        return Kept(table, lambda _: table)

    tg.save(tmp_path / "m.npz", build(keep(X)))
    tg.load(tmp_path / "m.npz", build(keep(X)))
    with pytest.warns(UserWarning, match="`table`, which differs"):
        tg.load(tmp_path / "m.npz", build(keep(X + 1)))


def test_data_that_is_kept_by_rows_gets_one_fingerprint(tmp_path):
    def build(x):
        rows = {f"patient {i}": (row, row[0]) for i, row in enumerate(x)}
        return Sequential(lambda out: out / len(rows))

    tg.save(tmp_path / "m.npz", build(X))
    header = np.load(tmp_path / "m.npz")["tinygrad_iris"].item()
    assert header.count("sums") == 1 and "patient" not in header
    with pytest.warns(UserWarning, match="`rows`, which differs") as caught:
        tg.load(tmp_path / "m.npz", build(X + 1))
    assert len(caught) == 1


def test_an_object_with_behaviour_is_filled_in_place(tmp_path):
    class Tokenizer:
        def __init__(self, text):
            self.words = sorted(set(text.split()))
            self.numbers = {word: i for i, word in enumerate(self.words)}

        def encode(self, word):
            return self.numbers[word]

    tg.save(tmp_path / "m.npz", Kept(Tokenizer("a b c"), iter))
    tg.load(tmp_path / "m.npz", fresh := Kept(callers := Tokenizer("c d"), iter))
    assert fresh.kept is callers and callers.words[callers.encode("c")] == "c" == callers.words[2]


def test_a_functions_scratch_array_is_not_kept(tmp_path):
    def build(_noise):
        return Sequential(lambda x: x + _noise)

    tg.save(tmp_path / "m.npz", build(X))
    tg.load(tmp_path / "m.npz", build(X + 1))
    assert list(np.load(tmp_path / "m.npz")) == ["tinygrad_iris"]
    assert "_noise" not in np.load(tmp_path / "m.npz")["tinygrad_iris"].item()


@pytest.mark.parametrize(
    ("saved", "blank"),
    [
        ({"mean": [1.0, 2.0], "unit": "cm"}, {"mean": [0.0, 0.0], "unit": "cm"}),
        ({"mean": (1.0, np.inf), "n": {3: 4}}, None),
        ({("a", "b"): 0.5, np.int64(7): 2}, {}),
        ([[1.0, 2.0]], [[0.0], [3.0, 4.0]]),
        ({"a": 0, "_": 1}, {"_": 0, "b": 1}),
        ({0: "a", 1: "_"}, {0: "_", 1: "b"}),
        ({"f": np.tanh, "n": [1, 2]}, {"f": np.tanh, "n": [0]}),
        (SimpleNamespace(mean=1.5), SimpleNamespace(mean=0.0)),
    ],
)
def test_plain_numbers_come_back_from_any_depth(tmp_path, saved, blank):
    tg.save(tmp_path / "m.npz", Sequential(Kept(saved, iter)))
    tg.load(tmp_path / "m.npz", fresh := Sequential(Kept(blank, iter)))
    assert fresh[0].kept == saved


def test_a_dict_that_is_loaded_keeps_its_type_and_leaves_the_callers_alone(tmp_path):
    tg.save(tmp_path / "m.npz", Kept(defaultdict(Counter, a=Counter("xx")), iter))
    tg.load(tmp_path / "m.npz", fresh := Kept(callers := defaultdict(Counter), iter))
    assert (fresh.kept["a"]["x"], fresh.kept["a"]["y"], fresh.kept["b"]["x"], callers) == (
        2,
        0,
        0,
        {},
    )


def test_scratch_numbers_and_a_loggers_are_not_saved(tmp_path):
    model, fresh = Kept(logging.Logger("a", 10), iter), Kept(logging.Logger("b", 20), iter)
    model._cache, fresh._cache = {"n": 1}, {"n": 2}
    tg.save(tmp_path / "m.npz", model)
    tg.load(tmp_path / "m.npz", fresh)
    assert (fresh.kept.level, fresh._cache) == (20, {"n": 2})
