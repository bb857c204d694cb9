"""Whole graphs: random programs, and whatever a user may change between forward and backward."""

from contextlib import nullcontext

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from random_programs import inputs, programs
from support import P, times

import tinygrad_iris as tg


@times(5)
@given(programs, inputs)
def test_random_programs_pass_gradcheck(program, arrays):
    assert tg.gradcheck(program, *arrays).ops > 0


@given(programs, inputs)
def test_random_programs_pass_gradcheck_at_second_order(program, arrays):
    assert tg.gradcheck(program, *arrays, order=2).ops > 0


@times(3)
@given(programs, inputs, inputs)
def test_forward_mode_agrees_with_reverse_mode(program, arrays, directions):
    gradients = tg.grad(program, (0, 1))(*arrays)
    _, tangent = tg.jvp(program, tuple(arrays), tuple(directions))
    np.testing.assert_allclose(tangent, sum(map(np.vdot, gradients, directions)), atol=1e-10)


def scribbling_rule(g, out, x):
    result = g * 2 * x
    for array in g, out, x:
        array[...] = 9
    return result


scribbler = tg.Op("scribbler", np.square, scribbling_rule)


class Scene:
    """A model, and every array that a user could still hold after its forward pass."""

    def __init__(self):
        rng = np.random.default_rng(0)
        self.source = rng.normal(size=(3, 3))
        self.w, self.b = P(self.source), P(rng.normal(size=3))
        self.constant, self.bare = tg.Tensor(rng.normal(size=3)), rng.normal(size=(4, 3))
        self.index, self.labels = np.array([2, 0, 0]), np.array([0, 2, 1])
        self.mask, self.listed = np.array([True, False, True]), [1, 1, 2]
        self.optimizer = tg.optim.Adam([self.w, self.b], lr=0.5)
        self.views = []

    def forward(self):
        self.hidden = np.tanh((self.bare * self.constant) @ self.w + self.b)
        self.turned = self.w.T
        picked = scribbler(self.hidden[self.index]) @ self.turned * self.b[self.listed]
        self.p = tg.softmax(np.where(self.mask, picked, self.b))
        return tg.cross_entropy(self.p, self.labels, from_logits=False) + (self.p * self.w).sum()

    def tensors(self):
        return [value for value in vars(self).values() if isinstance(value, tg.Tensor)]


def keep_views(scene):
    for tensor in scene.tensors():
        scene.views += [tensor.data[:], tensor.numpy(), tensor.detach().data]
        with tg.no_grad():
            scene.views += [np.asarray(tensor), np.asarray(tensor, copy=False), tensor[:].data]


def write_to_views(scene):
    for view in scene.views:
        if view.flags.writeable:  # that of a part, such as w.T, isn't
            view += 0.25


def refused_if(is_part):
    return pytest.raises(TypeError, match="not change the original") if is_part else nullcontext()


def write_to_data(scene):
    for tensor in scene.tensors():
        with refused_if(tensor is vars(scene).get("turned")):
            tensor.data[0] = 0.7


def replace_data(scene):
    for tensor in scene.tensors():
        with refused_if(tensor is vars(scene).get("turned")):
            tensor.data = tensor.data * 0.5


def update_in_place(scene):
    with tg.no_grad():
        scene.w -= 0.3
        scene.b[1] = 2
        np.negative(scene.constant, out=scene.constant)


def write_to_arrays(scene):
    scene.source += 1
    scene.bare *= -1
    scene.index[:], scene.labels[:] = np.roll(scene.index, 1), np.roll(scene.labels, 1)
    scene.mask ^= True
    scene.listed.reverse()


def take_a_step(scene):
    scene.w.grad, scene.b.grad = np.ones((3, 3)), np.ones(3)
    scene.optimizer.step()
    scene.optimizer.zero_grad()


MUTATIONS = [keep_views, write_to_views, write_to_data, replace_data]
MUTATIONS += [update_in_place, write_to_arrays, take_a_step]
mutations = st.lists(st.sampled_from(MUTATIONS), max_size=5)


def gradients_after(before, between):
    scene = Scene()
    for mutate in before:
        mutate(scene)
    loss = scene.forward()
    for mutate in between:
        mutate(scene)
    loss.backward()
    return np.concatenate([scene.w.grad, scene.b.grad], axis=None)


@times(15)
@given(mutations, mutations)
def test_no_mutation_changes_the_gradient_of_a_recorded_graph(before, between):
    np.testing.assert_array_equal(gradients_after(before, between), gradients_after(before, []))
