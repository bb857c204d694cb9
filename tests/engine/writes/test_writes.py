"""A write that is meant for a user's own tensor takes effect, or raises."""

from contextlib import nullcontext

import numpy as np
import pytest
from support import P

import tinygrad_iris as tg

modes = pytest.mark.parametrize("mode", [nullcontext, tg.no_grad])


def loop_over(rows):
    for row in rows:
        row -= 1


def into_data(part):
    part.data[...] = 0


def update_data(part):
    part.data -= 1


@modes
@pytest.mark.parametrize("make", [P, tg.Tensor])
@pytest.mark.parametrize("write", [loop_over, into_data, update_data])
@pytest.mark.parametrize("part", [lambda w: w[0], lambda w: w.T[1:], np.ravel, np.flip])
def test_a_write_through_a_part_is_refused_with_the_cure(mode, make, write, part):
    w = make(np.ones((2, 2)))
    with mode(), pytest.raises(TypeError, match=r"x\[i\] -= step"):
        write(part(w))
    assert w.tolist() == [[1, 1], [1, 1]]


def test_the_data_of_a_part_is_an_ordinary_array_to_read():
    data = P([[1.0, 2.0]])[0].data
    own = data.copy()
    own[0] += 1
    own *= 2
    assert (repr(data), type(data + 1), own.tolist()) == ("array([1., 2.])", np.ndarray, [4, 4])


@modes
@pytest.mark.parametrize(
    "own", [lambda p: tg.Tensor(p.data), lambda p: p.detach(), lambda p: p.detach().copy()]
)
def test_a_users_own_tensor_changes_in_place(mode, own):
    p = P([2.0])
    tensors = [own(p)]
    with mode():
        for tensor in tensors:
            tensor *= 0.5
    assert (tensors[0].item(), p.item()) == (1, 2)


@modes
@pytest.mark.parametrize("make", [P, tg.Tensor])
@pytest.mark.parametrize("result", [lambda w: w * 1, lambda w: w[0], lambda w: next(iter(w * 1))])
def test_any_other_result_is_rebound(mode, make, result):
    w = make([[2.0]])
    with mode():
        h = earlier = result(w)
        h += 1
    assert (h.item(), earlier.item(), w.item()) == (3, 2, 2)


def test_updating_one_row_of_a_parameter():
    w = P([[1.0], [1.0]])
    with tg.no_grad():
        w[1] -= 0.25
    assert w.tolist() == [[1], [0.75]]


def test_data_stays_the_tensors_value_for_as_long_as_a_view_of_it_is_held():
    x = P([1.0, 2.0])
    view = x.data[1:]
    for number in 3, 4:
        view[0] = number
        assert (x * 1).tolist() == [1, number]


def test_the_public_value_is_read_only():
    x = P([1.0])
    x.data[0] = 2
    for tensor in x, x * 2:
        with pytest.raises(ValueError, match="read-only"):
            tensor.value[0] = 7


def test_sorting_in_place():
    x = tg.Tensor([2.0, 1.0])
    assert x.sort() is None and x.tolist() == [1, 2]
    with pytest.raises(TypeError, match=r"x = np\.sort\(x\)"):
        P([2.0, 1.0]).sort()


@pytest.mark.parametrize(
    "write",
    [
        lambda w: loop_over(reversed(w)),
        lambda w: loop_over(np.split(w, 2)),
        lambda w: into_data(np.einsum("ii->i", w)),
        lambda w: np.add.at(w[0], 0, 1),
    ],
)
def test_other_ways_to_a_part_are_refused_too(write):
    with pytest.raises(TypeError, match="not change the original"):
        write(tg.Tensor(np.ones((2, 2))))


@pytest.mark.parametrize("moved", [lambda h: h, lambda h: h.reshape(2, 1)])
def test_a_write_under_no_grad_keeps_a_results_node(moved):
    x = P(np.float32([1, 2]))
    h = earlier = moved(x * 3)
    h.retain_grad()
    with tg.no_grad():
        h /= np.array(2.0)
    (h * h).sum().backward()
    assert (h.ravel().tolist(), earlier.ravel().tolist(), h.dtype) == ([1.5, 3], [3, 6], np.float32)
    assert (x.grad.tolist(), h.grad.ravel().tolist()) == ([9, 18], [3, 6])  # as in PyTorch


def test_a_straight_through_estimator():
    x = P([0.3, 0.8])
    h = x * 2
    with tg.no_grad():
        h += h.round() - h
        with pytest.raises(ValueError, match=r"in-place.*\(2,\), not \(3, 2\)"):
            h += np.ones((3, 2))
    h.sum().backward()
    assert (h.tolist(), x.grad.tolist()) == ([1, 2], [2, 2])


def test_the_cures_for_a_write_to_a_part_keep_the_gradient():
    x = P(np.ones((3, 1)))
    s = (h := x * 3).squeeze(-1)
    with pytest.raises(TypeError, match=r"x\[i, j\] = value.*s = s\.copy\(\)") as caught:
        s[2] = 0
    assert ".data" not in str(caught.value)
    s = s.copy()
    s[2] = h[2, 0] = 0
    (s.sum() + h.sum()).backward()
    assert x.grad.ravel().tolist() == [6, 6, 0]
