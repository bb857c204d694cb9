"""One row for each op: a strategy that draws a function and the arrays to call it on."""

from functools import partial
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import tinygrad_iris as tg
from tinygrad_iris.engine.gradients.sparse import scattered
from tinygrad_iris.engine.ops.activations import dropout_op
from tinygrad_iris.engine.ops.im2col import im2col
from tinygrad_iris.engine.ops.linalg import cofactors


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


def one_or_two(numbers):
    return numbers | st.tuples(numbers, numbers)


def plain_dot(a, b):
    """NumPy 2.6 deprecates `np.dot` on a stack, and names this in its place."""
    return np.tensordot(a, b, (-1, -2)) if a.ndim and b.ndim > 2 else np.dot(a, b)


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
    f = partial(scattered, indices=((rows,), (0,)), shape=(3, 2))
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

    scores = draw(arrays(shape, *(ANY if from_logits else FRACTION)))
    return Case(
        partial(tg.cross_entropy, labels=labels, from_logits=from_logits), [scores], reference
    )


ANY, POSITIVE, FRACTION = (-2, 2), (0.3, 3), (0.1, 0.9)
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


def splitting(f):
    """The parts are put back in another order, each with its own factor."""

    def split(x, *args):
        return np.concatenate([np.ravel(p) * (i + 2) for i, p in enumerate(f(x, *args)[::-1])])

    return split


def cuts(length):
    return st.sampled_from([1, length]) | st.lists(st.integers(-3, 4), max_size=3)


def along_an_axis(options, none=True):
    """`(option, axis)`, where `options(length)` suits the length of that axis."""

    def draw(shape):
        axes = one_axis(len(shape)) | st.none() if none else one_axis(len(shape))
        length = lambda axis: int(np.prod(shape)) if axis is None else shape[axis]  # noqa: E731
        return axes.flatmap(lambda axis: st.tuples(options(length(axis)), st.just(axis)))

    return draw


def positions(length):
    return one_axis(length) | st.lists(one_axis(length), min_size=1, max_size=4)


def two_axes(shape):
    return st.permutations(range(len(shape))).map(lambda axes: tuple(axes[:2]))


def offset_and_two_axes(shape):
    return st.builds(lambda k, axes: (k, *axes), OFFSETS, two_axes(shape))


@st.composite
def padding(draw):
    shape = draw(shapes(min_dims=1))
    pair = st.tuples(st.integers(0, 4), st.integers(0, 4))
    width = draw(st.integers(0, 2) | pair | st.tuples(*[pair] * len(shape)))
    mode = draw(st.sampled_from(["constant", "edge", "wrap", "reflect", "symmetric"]))
    filling = (
        {"constant_values": draw(st.sampled_from([0, (1.5, -1)]))} if mode == "constant" else {}
    )
    return Case(lambda x: np.pad(x, width, mode, **filling), [draw(arrays(shape))])


@st.composite
def taking_along(draw):
    shape = draw(shapes(min_dims=1))
    axis = draw(one_axis(len(shape)))
    picked = [draw(st.sampled_from([1, length])) for length in shape]
    picked[axis] = draw(sides)
    places = draw(hnp.arrays(int, picked, elements=one_axis(shape[axis])))
    return Case(lambda x: np.take_along_axis(x, places, axis), [draw(arrays(shape))])


@st.composite
def summing_products(draw):
    """Any operands and output, with repeated letters, `...`, and axes that broadcast."""
    lengths = {letter: draw(sides) for letter in "abcZ"}
    batch = draw(shapes(max_dims=2))
    terms, operands = [], []
    for _ in range(draw(sides)):
        letters = draw(st.text(sorted(lengths), max_size=3))
        own = {k: draw(st.sampled_from([n, n, 1])) for k, n in lengths.items()}
        hidden = draw(st.none() | st.integers(0, len(batch)).map(lambda start: batch[start:]))
        terms.append([*letters[:1], *([] if hidden is None else [...]), *letters[1:]])
        shape = [own[k] for k in letters]
        operands.append(draw(arrays((*shape[:1], *(hidden or ()), *shape[1:]))))
    used = sorted({k for term in terms for k in term} - {...})
    kept = draw(st.permutations(used))[: draw(st.integers(0, 3))]
    output = draw(st.sampled_from([None, [..., *kept], [*kept, ...]]))
    optimize, as_text = draw(st.booleans()), draw(st.booleans())

    def text(term):
        return "".join("..." if k is ... else k for k in term)

    def numbers(term):
        return [k if k is ... else "Zabc".index(k) for k in term]

    def f(*xs):
        if as_text:
            ending = "" if output is None else f" -> {text(output)}"
            return np.einsum(", ".join(map(text, terms)) + ending, *xs, optimize=optimize)
        pairs = [part for x, term in zip(xs, terms) for part in (x, numbers(term))]
        return np.einsum(*pairs, *([] if output is None else [numbers(output)]), optimize=optimize)

    return Case(f, operands)


@st.composite
def contracting(draw):
    shared, left, right = (draw(shapes(max_dims=2)) for _ in range(3))
    a, b, n = draw(arrays(left + shared)), draw(arrays(shared + right)), len(shared)
    if draw(st.booleans()):
        return Case(partial(np.tensordot, axes=n), [a, b])
    axes = range(n)[::-1], [-1 - i for i in range(n)]
    return Case(partial(np.tensordot, axes=axes), [a.T, b.T])


@st.composite
def crossing(draw):
    batches = draw(hnp.mutually_broadcastable_shapes(num_shapes=2, max_dims=2, max_side=2))
    a, b = (draw(arrays((*batch, 3))) for batch in batches.input_shapes)
    if draw(st.booleans()):
        return Case(np.cross, [a, b])
    return Case(partial(np.cross, axisa=0, axisc=0), [np.moveaxis(a, -1, 0), b])


@st.composite
def on_matrices(draw, functions, right_sides=None):
    """Stacks of matrices that are far from singular, have distinct eigenvalues and are not
    symmetric, so that it matters which triangle is read."""
    n, batch = draw(sides), draw(shapes(max_dims=2, max_side=2))
    spread = np.diag(np.arange(2.0, 2 * n + 1, 2))
    f, inputs = draw(functions), [draw(arrays((*batch, n, n), -0.4, 0.4))]
    if right_sides:
        inputs.append(draw(arrays(draw(right_sides(n, batch)))))
    return Case(lambda a, *rest: f(a + spread.astype(a.dtype), *rest), inputs)


def eigenpairs(triangle):
    def f(a):
        values, vectors = np.linalg.eigh(a, triangle)
        return values[..., None, :] + vectors * vectors[..., :1, :]  # the same for either sign

    return f


def signed_log(a):
    sign, logarithm = np.linalg.slogdet(-a)
    return sign * logarithm


@st.composite
def multiplying_out(draw):
    case = draw(reduction(np.prod))
    (x,) = case.arrays
    return Case(case.f, [np.where(draw(hnp.arrays(bool, x.shape)), 0, x)])


@st.composite
def differencing(draw):
    shape = draw(shapes(min_dims=1))
    n, axis, ends = draw(st.integers(0, 3)), draw(one_axis(len(shape))), draw(st.booleans())

    def f(x):
        return np.diff(x, n, axis, **({"prepend": x.sum(), "append": x * x} if ends else {}))

    return Case(f, [draw(arrays(shape))])


@st.composite
def spacing(draw):
    options = {"num": draw(st.integers(1, 4)), "endpoint": draw(st.booleans())}
    return draw(elementwise(partial(np.linspace, axis=draw(one_axis(1)), **options), ANY, ANY))


@st.composite
def summing_exponentials(draw):
    case = draw(reduction(tg.logsumexp))
    return case._replace(reference=lambda x: np.log(np.sum(np.exp(x), **case.f.keywords)))


def with_a_third(f):
    return lambda a, b: f([a, b, np.ones_like(a)])


OFFSETS = st.integers(-2, 2)
ORDERS = st.sampled_from([1, 2, 3, 1.5, -1, np.inf, -np.inf])
matrices = shapes(min_dims=1, max_dims=2)


@st.composite
def assignment(draw):
    shape = draw(shapes())
    index = draw(indices(shape))
    picked = np.shape(np.zeros(shape)[index])
    fits = st.just(picked) | st.just(()) | st.just(picked[-1:]) | st.just((1,) * len(picked))

    def f(x, value):
        out = x * 1 if isinstance(x, tg.Tensor) else np.array(x)
        out[index] = value
        return out

    return Case(f, [draw(arrays(shape)), draw(arrays(draw(fits)))])


def gelu(x):
    return 0.5 * x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


TABLE = {
    **{
        f.__name__: elementwise(f, ANY)
        for f in (
            *(np.sinh, np.cosh, np.arcsinh, np.exp2, np.fabs, np.nan_to_num),
            *(np.deg2rad, np.rad2deg, np.radians, np.degrees),
            *(np.atleast_1d, np.atleast_2d, np.atleast_3d),
        )
    },
    **{f.__name__: elementwise(f, (-0.9, 0.9)) for f in (np.arcsin, np.arccos, np.arctanh)},
    **{f.__name__: elementwise(f, POSITIVE) for f in (np.log2, np.log10)},
    **{f.__name__: elementwise(f, ANY, POSITIVE) for f in (np.hypot, np.arctan2)},
    "arccosh": elementwise(np.arccosh, (1.2, 3)),
    "full_like": elementwise(lambda x: np.full_like(x, x.sum()), ANY),
    "linspace": spacing(),
    "prod": multiplying_out(),
    "cumsum": with_options(np.cumsum, lambda s: st.tuples(st.none() | one_axis(len(s))), 1),
    "diff": differencing(),
    "logsumexp": summing_exponentials(),
    "flip": with_options(np.flip, lambda s: st.tuples(axes_of(len(s))), 1),
    "flipud": with_options(np.flipud, lambda s: st.tuples(), 1),
    "fliplr": with_options(np.fliplr, lambda s: st.tuples(), 2),
    "rot90": with_options(np.rot90, lambda s: st.tuples(OFFSETS, two_axes(s)), 2),
    "roll": with_options(np.roll, along_an_axis(lambda n: OFFSETS), 1),
    "repeat": with_options(
        np.repeat, along_an_axis(lambda n: sides | st.tuples(*[st.integers(0, 2)] * n)), 1
    ),
    "tile": with_options(np.tile, lambda s: st.tuples(sides | shapes(max_side=2))),
    "diag": OFFSETS.flatmap(lambda k: of_shapes(partial(np.diag, k=k), st.tuples(matrices))),
    "diagonal": with_options(np.diagonal, offset_and_two_axes, 2),
    **{f.__name__: with_options(f, lambda s: st.tuples(OFFSETS), 1) for f in (np.tril, np.triu)},
    "pad": padding(),
    **{
        f.__name__: with_options(f, lambda s: st.tuples(*[one_axis(len(s))] * 2), 1)
        for f in (np.moveaxis, np.rollaxis)
    },
    "take": with_options(np.take, along_an_axis(positions), 1),
    "take, wrapping round": with_options(
        partial(np.take, mode="wrap"), along_an_axis(lambda n: positions(n + 3)), 1
    ),
    "take_along_axis": taking_along(),
    "delete": with_options(np.delete, along_an_axis(lambda n: positions(n) | st.slices(n)), 1),
    "sort": with_options(np.sort, lambda s: st.tuples(st.none() | one_axis(len(s))), 1),
    "split": with_options(splitting(np.split), along_an_axis(cuts, none=False), 1),
    "array_split": with_options(
        splitting(np.array_split), along_an_axis(lambda n: sides | cuts(n), none=False), 1
    ),
    "hsplit": with_options(splitting(np.hsplit), lambda s: st.tuples(cuts(s[:2][-1])), 1),
    "vsplit": with_options(splitting(np.vsplit), lambda s: st.tuples(cuts(s[0])), 2),
    "dsplit": with_options(splitting(np.dsplit), lambda s: st.tuples(cuts(s[2])), 3),
    **{
        f.__name__: of_shapes(with_a_third(f), twins)
        for f in (np.hstack, np.vstack, np.column_stack)
    },
    "append": of_shapes(np.append, st.tuples(shapes(), shapes()))
    | of_shapes(partial(np.append, axis=-1), matrices.map(lambda shape: (shape, shape))),
    "einsum": summing_products(),
    "tensordot": contracting(),
    "inner": of_shapes(
        np.inner, st.builds(lambda a, b, n: [(*a, n), (*b, n)], *[shapes(max_dims=2)] * 2, sides)
    ),
    "kron": of_shapes(np.kron, st.tuples(shapes(max_dims=2), shapes(max_dims=2))),
    "trace": with_options(np.trace, offset_and_two_axes, 2),
    "cross": crossing(),
    "solve": on_matrices(
        st.just(np.linalg.solve),
        lambda n, batch: st.sampled_from([(n,), (n, 2), (*batch, n, 1), (2, *batch, n, 2)]),
    ),
    "inv": on_matrices(st.just(np.linalg.inv)),
    "det": on_matrices(st.just(np.linalg.det)),
    "the gradient of det": on_matrices(st.just(cofactors)),
    "slogdet": on_matrices(st.just(signed_log)),
    "cholesky": on_matrices(st.booleans().map(lambda up: partial(np.linalg.cholesky, upper=up))),
    "eigh": on_matrices(st.sampled_from("LU").map(eigenpairs)),
    "norm of vectors": ORDERS.flatmap(
        lambda order: reduction(np.linalg.norm, min_side=2, axes=one_axis, ord=order)
    ),
    "im2col": st.builds(
        dict,
        size=one_or_two(st.integers(1, 2)),
        stride=one_or_two(sides),
        padding=one_or_two(st.integers(0, 1)),
    ).flatmap(lambda options: of_shapes(partial(im2col, **options), st.just([(2, 2, 3, 1)]))),
    "dropout": elementwise(lambda x: dropout_op(x, np.full(x.shape, 2, x.dtype)), ANY),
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
    "dot": of_shapes(np.dot, dot_shapes(), plain_dot),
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
    "setitem": assignment(),
    "index": with_options(lambda x, index: x[index], lambda s: st.tuples(indices(s))),
    "scatter": scattering(),
    "leaky_relu": elementwise(
        partial(tg.leaky_relu, negative_slope=0.2), ANY, reference=lambda x: np.maximum(x, 0.2 * x)
    ),
    "gelu": elementwise(tg.gelu, (-5, 5), reference=gelu),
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
