import copy
import pickle
import re
from collections import UserDict, deque
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import P, assert_same_state, small_model

import tinygrad_iris as tg
from tinygrad_iris.nn import Dropout, Linear, Module, ReLU, Sequential, Standardize


class Nest(Module):
    def __init__(self):
        self.shared = Linear(2, 2)
        self.listed = [self.shared, (Linear(2, 2),)]
        self.keyed = {"gain": P(1.0), "frozen": tg.Tensor(2.0), "loop": self}


def test_each_parameter_is_found_and_updated_once():
    model = Nest()
    assert list(dict(model.named_parameters())) == [
        *("shared.weight", "shared.bias", "listed.1.0.weight", "listed.1.0.bias", "keyed.gain")
    ]
    optimizer = tg.optim.SGD((p for p in 2 * model.parameters()), lr=1)
    sum(p.sum() for p in model.parameters()).backward()
    optimizer.step()
    assert model.shared.bias.data.tolist() == [-1, -1]
    model.zero_grad()
    assert all(p.grad is None for p in model.parameters())


def test_parameters_are_named_by_their_path_unless_the_user_named_them():
    inner = Sequential(Linear(2, 2))
    inner[0].bias.name = "mine"
    assert inner[0].weight.name == "0.weight"
    outer = Sequential(ReLU(), inner)
    assert [p.name for p in outer.parameters()] == ["1.0.weight", "mine"]


def test_replacing_a_layer_replaces_it_everywhere():
    model = Sequential(Linear(2, 2), ReLU())
    model[0] = Linear(2, 5)
    assert model(np.ones((1, 2))).shape == (1, 5)
    assert [p.shape for p in model.parameters()] == [(2, 5), (5,)]


def test_linear_starts_glorot_uniform():
    layer = Linear(100, 50, dtype=np.float32)
    assert 0.199 < np.abs(layer.weight.data).max() <= 0.2
    assert not layer.bias.data.any()
    assert layer(np.ones((3, 100))).dtype == np.float32


def test_a_wrong_input_shows_both_shapes():
    with pytest.raises(ValueError, match=r"\(4, 8\).*\(5, 3\)"):
        small_model()(np.ones((5, 3)))
    with pytest.raises(ValueError, match=r"\(4,\).*\(5, 1\)"):
        Standardize(n_features=4)(np.ones((5, 1)))


def test_sequential_explains_a_missing_call():
    with pytest.raises(TypeError, match=r"ReLU\(\)"):
        Sequential(ReLU)


def test_standardize_holds_state_but_no_parameters(iris):
    rows = np.column_stack([iris.x, np.full(150, 0.1)])
    layer = Standardize(rows)
    assert_allclose(layer(rows).numpy().std(axis=0), [1, 1, 1, 1, 0], atol=1e-12)
    assert_allclose(layer(rows).numpy().mean(axis=0), 0, atol=1e-12)
    assert (layer.parameters(), list(layer.state_dict())) == ([], ["mean", "scale"])
    assert layer(rows.astype(np.float32)).dtype == np.float32


def test_dropout_keeps_the_mean_and_rests_in_eval_mode():
    layer, x = Dropout(0.25), P(np.ones(10_000))
    y = layer(x)
    y.sum().backward()
    assert set(y.data) == {0, 4 / 3} and abs(y.data.mean() - 1) < 0.02
    assert_array_equal(x.grad, y.data)
    assert_array_equal(Sequential(layer).eval()(x).data, 1)


def test_a_state_dict_is_a_copy(iris):
    model = small_model()
    best = model.state_dict()
    kept = copy.deepcopy(best)
    tg.fit(model, iris.x, iris.y, epochs=1, verbose=False)
    assert_same_state(best, kept)
    model.load_state_dict(best)
    best["0.bias"] += 1
    assert_same_state(model.state_dict(), kept)


@pytest.mark.parametrize("change", [{"3.bias": np.zeros(4)}, {"extra": 1.0}])
def test_a_state_that_does_not_fit_changes_nothing(change):
    model = small_model()
    with pytest.raises(ValueError, match=next(iter(change))):
        model.load_state_dict(small_model(seed=1).state_dict() | change)
    assert_same_state(model.state_dict(), small_model().state_dict())


class Holder(Module):
    def __init__(self, value):
        self.value = value


@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: (x,), lambda x: {"a": [x]}])
@pytest.mark.parametrize(
    ("saved", "placeholder"),
    [
        (np.broadcast_to(1.5, 2), np.broadcast_to(0.0, 2)),
        (np.float64(1.5), np.float64(0)),
        (np.array([1.5]), np.array([0])),
    ],
    ids=["read-only", "scalar", "integer placeholder"],
)
def test_arrays_are_loaded_whole_and_never_into_the_callers_own(wrap, saved, placeholder):
    model = Holder(wrap(placeholder))
    model.load_state_dict(Holder(wrap(saved)).state_dict())
    (loaded,) = model.state_dict().values()
    assert_array_equal(loaded, saved, strict=True)
    assert not placeholder.any()


def test_a_frozen_weight_is_still_saved_and_can_be_unfrozen():
    model = Holder(tg.Tensor(1.0))
    model._w = P(2.0)
    model._w.requires_grad = False
    model = copy.deepcopy(model)
    assert (list(dict(model.named_parameters())), list(model.state_dict())) == (
        ["_w"],
        ["value", "_w"],
    )
    assert [p.item() for p in model.requires_grad_().parameters()] == [2]
    assert model._w.requires_grad and not model.value.requires_grad
    assert [p.requires_grad for p in model.requires_grad_(False).parameters()] == [False]


def test_a_scaled_leaf_is_refused_as_a_parameter_but_a_result_may_be_kept():
    with pytest.raises(ValueError, match=r"value is the result of an op.*leaf"):
        Holder([P([1.0]) * 0.01])
    model = Holder(None)
    model.value = P([1.0]) * 0.01
    assert model.parameters() == []


@dataclass(frozen=True, slots=True)
class Record:
    item: object


def object_array(item):
    array = np.empty(1, object)
    array[0] = item
    return array


COLLECTIONS = [
    lambda x: deque([x]),
    lambda x: {x} if isinstance(x, Module) else [x],
    lambda x: SimpleNamespace(item=x),
    lambda x: UserDict({(1, 2): x}),
    Record,
    object_array,
]


@pytest.mark.parametrize("keep", COLLECTIONS)
def test_a_layer_is_found_in_any_collection(keep):
    layer = Linear(1, 1)
    model, twin = Holder(keep(layer)).eval(), Holder(keep(Linear(1, 1)))
    assert list(map(id, model.parameters())) == [id(layer.weight), id(layer.bias)]
    assert not layer.training and model.summary().splitlines()[1].split()[-1] == "2"
    twin.load_state_dict(model.state_dict())
    assert twin.parameters()[0].item() == layer.weight.item()


@pytest.mark.parametrize("keep", COLLECTIONS[:-1])
def test_an_array_is_loaded_into_any_collection(keep):
    model = Holder(keep(np.zeros(1)))
    model.load_state_dict(Holder(keep(np.ones(2))).state_dict())
    assert [value.tolist() for value in model.state_dict().values()] == [[1, 1]]


def test_a_scaled_leaf_is_refused_anywhere_in_construction():
    class Appending(Module):
        def __init__(self):
            self.ws, self.layer = [], Linear(1, 1)
            self.layer([1.0])
            self.add()

        def add(self):
            self.ws.append(P([1.0]) * 0.01)

    with pytest.raises(ValueError, match=r"Appending\.ws is the result of an op.*leaf"):
        Appending()


class Keeper(Module):
    def __init__(self):
        self.layer = Linear(2, 2)
        self(np.ones((1, 2)))

    def forward(self, x):
        self.h = self.layer(x) + getattr(self, "h", 0)
        return self.h


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_model_that_keeps_a_result_can_be_wrapped_and_copied(clone):
    model = Sequential(Keeper())
    twin, x = clone(model), np.ones((1, 2))
    twin(x).sum().backward()
    assert twin[0].h.tolist() == model(x).tolist()
    assert twin[0].layer.bias.grad.tolist() == [1, 1] and model[0].layer.bias.grad is None


def test_a_model_and_its_summary_show_as_text():
    model = Sequential(Linear(4, 8), np.tanh, Holder([Dropout(0.1)]))
    assert repr(model).splitlines() == [
        "Sequential(",
        "  0: Linear(in_features=4, out_features=8)",
        "  1: tanh",
        "  2: Holder(",
        "    value.0: Dropout(p=0.1)",
        "  )",
        ")",
    ]
    assert isinstance(model.summary(), str) and repr(model.summary()) == str(model.summary())
    assert "keyed.loop: ..." in repr(Nest())


def test_standardize_takes_no_rounding_for_a_spread():
    assert_allclose(Standardize([[0.3], [0.1 + 0.2], [0.3]])([0.31]).item(), 0.01)
    for unit in 1e-20, 1e-200, 1e200:
        assert_allclose(Standardize([[unit], [3 * unit]])([4 * unit]).item(), 2)


def test_unstandardize_undoes_standardize(iris):
    both = Sequential(Standardize(iris.x), tg.nn.Unstandardize(iris.x))
    assert_allclose(both(iris.x).numpy(), iris.x)
    assert both(iris.x.astype(np.float32)).dtype == np.float32


def shapes_in(summary):
    return [re.split(r"  +", line)[1] for line in summary.splitlines()[1:-1]]


def test_a_summary_measures_the_shapes_and_changes_nothing():
    first = tg.nn.Conv2d(1, 4, 3), tg.nn.BatchNorm(4), np.tanh
    model = Sequential(*first, Sequential(tg.nn.MaxPool2d(2), tg.nn.Flatten()))
    state = model.state_dict()
    assert shapes_in(model.summary(np.ones((1, 8, 8, 1)))) == [
        *["(batch, 6, 6, 4)"] * 3,
        "(batch, 36)",
    ]
    assert_same_state(model.state_dict(), state)
    assert model.training


def test_a_summary_measures_a_module_of_your_own():
    class Pair(Module):
        def __init__(self):
            self.wide, self.spare, self.relu = Linear(2, 5), Linear(1, 1), ReLU()

        def forward(self, a, b):
            return self.relu(self.wide(a.relu())).sum() + self.relu(b).sum()

    summary = Pair().summary(np.ones((3, 2)), np.ones((3, 7)))
    assert shapes_in(summary) == ["(batch, 5)", "not called", "(batch, 5), then (batch, 7)"]


@pytest.mark.parametrize(
    "new", [lambda w: tg.Tensor(w.data), lambda w: w.numpy(), lambda w: w * 0.1, lambda w: 0.5]
)
@pytest.mark.parametrize("keep", [lambda w: w, lambda w: [w], lambda w: {"a": (w,)}])
def test_a_parameter_is_not_replaced_by_what_would_not_train(new, keep):
    model = Holder(keep(w := P([1.0])))
    with pytest.raises(TypeError, match=r"Holder\.value holds.*\.data =.*requires_grad=True"):
        model.value = keep(new(w))
    assert model.parameters()[0] is w


def test_what_may_take_a_parameters_place():
    layer, other = Linear(2, 2), Linear(2, 2)
    with tg.no_grad():
        layer.weight -= 1
    layer.weight = P(np.eye(2))
    layer.bias, layer.weight = None, other.weight.T
    assert layer.parameters() == []

    def through(weight):
        other.weight = weight
        return other([1.0, 2.0]).sum()

    assert_array_equal(tg.no_grad()(tg.grad(through))(np.eye(2)), [[1, 1], [2, 2]])

    state = Holder(P(1.0))
    state.h = state.value  # a learned first state
    state.h = np.tanh(state.h)
    assert state.parameters() == [state.value]


def test_load_state_dict_loses_no_gradient():
    layer, other = Linear(1, 1), Linear(1, 1)
    with pytest.raises(TypeError, match=r"would be lost.*layer\.weight = w"):
        tg.grad(lambda state: layer.load_state_dict(state))(other.state_dict())
    layer.load_state_dict(dict(other.named_parameters()))
    assert layer.weight.item() == other.weight.item()
