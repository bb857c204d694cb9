"""One row for each op: a strategy that draws a function and the arrays to call it on."""

from functools import partial
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import tinygrad_iris as tg
from tinygrad_iris.engine.patches import scatter


class Case(NamedTuple):
    f: object
    arrays: list
    reference: object = None  # plain NumPy, where `f` calls something of ours


shapes = partial(hnp.array_shapes, min_dims=0, max_dims=3, max_side=3)
LAYOUTS = [
    lambda a: a,
    np.asfortranarray,
    lambda a: np.repeat(a, 2, axis=-1)[..., ::2],
    lambda a: a[::-1].copy()[::-1],
]


@st.composite
def arrays(draw, shape, low=-2.0, high=2.0):
    """Values in general position, where no kink or tie is, with strides of any kind."""
    values = np.random.default_rng(draw(st.integers(0, 2**32))).uniform(low, high, shape)
    return draw(st.sampled_from(LAYOUTS))(values) if shape else np.asarray(values)


def all_different(drawn):
    values = np.sort(np.concatenate(drawn, axis=None))
    return (np.diff(values) > 1e-4).all()


@st.composite
def elementwise(draw, f, *ranges, reference=None):
    drawn = draw(hnp.mutually_broadcastable_shapes(num_shapes=len(ranges), max_dims=3, max_side=3))
    inputs = st.tuples(*(arrays(shape, *r) for shape, r in zip(drawn.input_shapes, ranges)))
    return Case(f, list(draw(inputs.filter(all_different))), reference)


def axes_of(ndim):
    if ndim == 0:
        return st.none()
    return st.none() | st.integers(-ndim, ndim - 1) | hnp.valid_tuple_axes(ndim)


@st.composite
def reduction(draw, f, min_side=1, axes=axes_of, **options):
    shape = draw(shapes(min_side=min_side, min_dims=min_side - 1))
    axis, keepdims = draw(axes(len(shape))), draw(st.booleans())
    return Case(partial(f, axis=axis, keepdims=keepdims, **options), [draw(arrays(shape))])


def one_axis(ndim):
    return st.integers(-ndim, ndim - 1)


@st.composite
def with_options(draw, f, options, min_dims=0, reference=None):
    """`f(x, *options)`, where the options are drawn to suit the shape."""
    shape = draw(shapes(min_dims=min_dims))
    drawn = draw(options(shape))
    plain = reference and (lambda x: reference(x, *drawn))
    return Case(lambda x: f(x, *drawn), [draw(arrays(shape))], plain)


@st.composite
def of_shapes(draw, f, shape_lists, reference=None):
    return Case(f, [draw(arrays(shape)) for shape in draw(shape_lists)], reference)


@st.composite
def dot_shapes(draw):
    left, right = draw(shapes()), list(draw(shapes()))
    if left and right:
        right[-min(len(right), 2)] = left[-1]
    return left, tuple(right)


@st.composite
def joining(draw, f):
    shape = draw(shapes(min_dims=1))
    axis = draw(one_axis(len(shape) + (f is np.stack)))
    parts = []
    for _ in range(draw(st.integers(1, 3))):
        own = list(shape)
        if f is np.concatenate:
            own[axis] = draw(st.integers(0, 3))
        parts.append(draw(arrays(tuple(own))))
    return Case(lambda *xs: f([*xs, np.ones(shape, xs[0].dtype)], axis=axis), parts)


def indices(shape):
    kinds = [hnp.basic_indices(shape, allow_newaxis=True), hnp.arrays(bool, shape)]
    if shape:
        rows = hnp.arrays(int, shapes(max_dims=2), elements=one_axis(shape[0]))
        kinds += [hnp.integer_array_indices(shape, result_shape=shapes(max_dims=2))]
        kinds += [st.tuples(rows, st.just(...), st.none()), rows.map(np.ndarray.tolist)]
        kinds += [st.tuples(st.just(...), hnp.arrays(bool, shape[-1]))]
    return st.one_of(kinds)


@st.composite
def scattering(draw):
    rows = np.array(draw(st.lists(st.integers(0, 2), min_size=1, max_size=4)))
    f = partial(scatter, indices=((rows,), (0,)), shape=(3, 2))
    return Case(f, [draw(arrays((len(rows), 2))), draw(arrays((2,)))])


@st.composite
def choosing(draw):
    case = draw(elementwise(None, ANY, ANY, ANY))
    return Case(partial(np.where, case.arrays[0] > 0), case.arrays[1:])


def softmax(x, axis=-1):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def layer(x, weight, bias):
    linear = tg.nn.Linear(*weight.shape, dtype=weight.dtype)
    linear.weight, linear.bias = (tg.Tensor(0.0).astype(p.dtype) + p for p in (weight, bias))
    return linear(x)


@st.composite
def classifying(draw, from_logits):
    shape = (*draw(shapes(max_dims=2)), draw(st.integers(2, 4)))
    labels = draw(hnp.arrays(int, shape[:-1], elements=st.integers(0, shape[-1] - 1)))

    def reference(x):
        p = softmax(x) if from_logits else x
        return -np.mean(np.log(np.take_along_axis(p, labels[..., None], -1)))

    scores = draw(arrays(shape, *(ANY if from_logits else SHARE)))
    return Case(
        partial(tg.cross_entropy, labels=labels, from_logits=from_logits), [scores], reference
    )


ANY, POSITIVE, SHARE = (-2, 2), (0.3, 3), (0.1, 0.9)
sides = st.integers(1, 3)
twins = shapes().map(lambda shape: (shape, shape))
matmul_shapes = hnp.mutually_broadcastable_shapes(
    signature=np.matmul.signature, max_dims=2, max_side=3
).map(lambda drawn: drawn.input_shapes)


def layer_on(batches):
    drawn = st.builds(lambda batch, m, n: [(*batch, m), (m, n), (n,)], batches, sides, sides)
    return of_shapes(layer, drawn, reference=lambda x, weight, bias: x @ weight + bias)


def an_axis(shape):
    return st.tuples(one_axis(len(shape)))


TABLE = {
    **{
        f.__name__: elementwise(f, ANY)
        for f in (
            *(np.negative, np.positive, np.copy, np.square, np.abs, np.exp, np.expm1),
            *(np.sin, np.cos, np.arctan, np.tanh),
        )
    },
    **{f.__name__: elementwise(f, POSITIVE) for f in (np.sqrt, np.log, np.log1p, np.reciprocal)},
    **{
        f.__name__: elementwise(f, ANY, ANY)
        for f in (np.add, np.subtract, np.multiply, np.logaddexp, np.maximum, np.minimum)
    },
    "tan": elementwise(np.tan, (-1.2, 1.2)),
    "divide": elementwise(np.divide, ANY, POSITIVE),
    "remainder": elementwise(np.remainder, ANY, POSITIVE),
    "power": elementwise(np.power, POSITIVE, ANY),
    "whole power": with_options(pow, lambda _: st.tuples(st.integers(0, 4))),
    "number to a power": elementwise(lambda x: 1.5**x, ANY),
    "clip": elementwise(np.clip, ANY, (-2, 1), (-1, 2)),
    "clip on one side": elementwise(lambda x: np.clip(x, None, 0.5), ANY),
    "where": choosing(),
    "astype": elementwise(lambda x: x.astype(x.dtype), ANY),
    **{f.__name__: reduction(f) for f in (np.sum, np.mean, np.max, np.min, np.var)},
    "std": reduction(np.std, min_side=2, axes=lambda ndim: st.none() | one_axis(ndim)),
    "var with ddof": reduction(np.var, min_side=2, axes=one_axis, ddof=1),
    "norm": reduction(np.linalg.norm, min_side=2, axes=lambda ndim: st.none() | one_axis(ndim)),
    **{
        f"{f.__name__}.reduce": reduction(f.reduce, min_side=2, axes=one_axis)
        for f in (np.add, np.maximum, np.minimum)
    },
    "matmul": of_shapes(np.matmul, matmul_shapes),
    "dot": of_shapes(np.dot, dot_shapes()),
    "outer": of_shapes(np.outer, st.tuples(shapes(max_dims=2), shapes(max_dims=2))),
    "linear": layer_on(st.tuples(sides)),
    "Linear on one row or on stacked batches": layer_on(st.just(()) | st.tuples(sides, sides)),
    "reshape": with_options(np.reshape, lambda s: st.tuples(st.permutations(s) | st.just(-1))),
    "ravel": elementwise(np.ravel, ANY),
    "squeeze": elementwise(np.squeeze, ANY),
    "expand_dims": with_options(np.expand_dims, lambda s: an_axis((*s, 1))),
    "transpose": with_options(
        np.transpose, lambda s: st.tuples(st.none() | st.permutations(range(-len(s), 0)))
    ),
    "swapaxes": with_options(np.swapaxes, lambda s: st.tuples(*[one_axis(len(s))] * 2), 1),
    "broadcast_to": with_options(
        np.broadcast_to,
        lambda s: st.tuples(hnp.broadcastable_shapes(s).map(partial(np.broadcast_shapes, s))),
    ),
    "concatenate": joining(np.concatenate),
    "stack": joining(np.stack),
    "index": with_options(lambda x, index: x[index], lambda s: st.tuples(indices(s))),
    "scatter": scattering(),
    "relu": elementwise(tg.relu, ANY, reference=lambda x: np.maximum(x, 0)),
    "sigmoid": elementwise(tg.sigmoid, ANY, reference=lambda x: 1 / (1 + np.exp(-x))),
    "softmax": with_options(tg.softmax, an_axis, 1, softmax),
    "log_softmax": with_options(tg.log_softmax, an_axis, 1, lambda *a: np.log(softmax(*a))),
    "cross_entropy": classifying(from_logits=True),
    "cross_entropy of probabilities": classifying(from_logits=False),
    "cross_entropy with soft labels": of_shapes(
        lambda x, t: tg.cross_entropy(x, tg.softmax(t)),
        shapes(min_dims=1, min_side=2).map(lambda shape: (shape, shape)),
        reference=lambda x, t: -np.mean(np.sum(softmax(t) * np.log(softmax(x)), axis=-1)),
    ),
    "binary_cross_entropy": of_shapes(
        lambda x, t: tg.binary_cross_entropy(x, tg.sigmoid(t)),
        twins,
        reference=lambda x, t: np.mean(np.log(1 + np.exp(x)) - x / (1 + np.exp(-t))),
    ),
    "mse_loss": of_shapes(tg.mse_loss, twins, reference=lambda a, b: np.mean((a - b) ** 2)),
}
