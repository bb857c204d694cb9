"""Time each public feature at two sizes: python tests/benchmarks/survey.py [PART ...]"""

import gc
import io
import sys
import tempfile
import timeit
import tracemalloc
from functools import partial
from time import perf_counter

import matplotlib.pyplot as plt
import numpy as np
from baselines import initial_weights, our_model
from compare import STEPS, task

import tinygrad_iris as tg
from tinygrad_iris.nn import Linear, ReLU, Sequential

rng = np.random.default_rng(0)


def seconds(work):
    """The best of five rounds, of about 20 ms or one call each."""
    calls = max(1, round(0.02 / timeit.timeit(work, number=1)))
    return min(timeit.repeat(work, gc.enable, number=calls, repeat=5)) / calls


def peak_bytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def softmax(x):
    exps = np.exp(x - x.max(axis=-1, keepdims=True))
    return exps / exps.sum(axis=-1, keepdims=True)


UNARY = [np.negative, np.sqrt, np.square, np.abs, np.exp, np.expm1, np.log, np.log1p, np.sin]
UNARY += [np.cos, np.tan, np.arctan, np.tanh, np.sum, np.mean, np.max, np.var, np.std]
UNARY += [np.linalg.norm, np.ravel, np.transpose]
BINARY = [np.add, np.subtract, np.multiply, np.divide, np.power, np.logaddexp, np.maximum]
BINARY += [np.matmul, np.dot]
OPS = {
    **{f.__name__: f for f in UNARY},
    **{f.__name__: lambda x, f=f: f(x, x) for f in BINARY},
    "cube": lambda x: x**3,
    "clip": lambda x: np.clip(x, 0.3, 0.7),
    "where": lambda x: np.where(x > 0.5, x, 0),
    "max of rows": lambda x: x.max(axis=1),
    "concatenate": lambda x: np.concatenate([x, x]),
    "stack": lambda x: np.stack([x, x]),
    "slice": lambda x: x[1:, ::2],
    "mask": lambda x: x[x > 0.5],
    "pick rows": lambda x: x[np.arange(len(x)) // 2],
    "pick elements": lambda x: x[np.arange(len(x)), np.arange(len(x))],
}
OURS_AND_PLAIN = {
    **{name: (f, f) for name, f in OPS.items()},
    "relu": (tg.relu, lambda x: np.maximum(x, 0)),
    "sigmoid": (tg.sigmoid, lambda x: 1 / (1 + np.exp(-x))),
    "softmax": (tg.softmax, softmax),
}


OTHERS = {"solve": lambda x: np.linalg.solve(x, x[0])}
OTHERS |= {f.__name__: f for f in (np.linalg.inv, np.linalg.det, np.linalg.cholesky)}
OTHERS |= {f.__name__: lambda x, f=f: f(x)[1] for f in (np.linalg.slogdet, np.linalg.eigh)}
MORE = [np.sinh, np.cosh, np.arcsin, np.arccos, np.arcsinh, np.arctanh, np.log2, np.log10, np.exp2]
MORE += [np.fabs, np.deg2rad, np.rad2deg, np.nan_to_num, np.prod, np.cumsum, np.diff, np.sort]
MORE += [np.flip, np.flipud, np.fliplr, np.rot90, np.diag, np.diagonal, np.tril, np.triu, np.trace]
MORE += [np.atleast_3d]
OTHERS |= {f.__name__: f for f in MORE}
OTHERS |= {f.__name__: lambda x, f=f: f(x, x) for f in (np.hypot, np.arctan2, np.append, np.inner)}
OTHERS |= {f.__name__: lambda x, f=f: f([x, x]) for f in (np.hstack, np.vstack, np.column_stack)}
OTHERS |= {
    f.__name__: lambda x, f=f: f(x, 2) for f in (np.roll, np.repeat, np.tile, np.pad, np.delete)
}
OTHERS |= {f.__name__: lambda x, f=f: f(x, 4)[0] for f in (np.split, np.array_split, np.hsplit)}
OTHERS |= {
    "arccosh": lambda x: np.arccosh(x + 1),
    "moveaxis": lambda x: np.moveaxis(x, 0, 1),
    "take": lambda x: np.take(x, np.arange(len(x)) // 2, axis=1),
    "take_along_axis": lambda x: np.take_along_axis(x, np.zeros(x.shape, int), 1),
    "einsum": lambda x: np.einsum("ij,ij->i", x, x),
    "tensordot": lambda x: np.tensordot(x, x),
    "kron": lambda x: np.kron(x, np.eye(2)),
    "cross": lambda x: np.cross(x.ravel()[: x.size // 3 * 3].reshape(-1, 3), [1.0, 2, 3]),
    "linspace": lambda x: np.linspace(x[0], x[1], len(x)),
    "full_like": lambda x: np.full_like(x, x[0, 0]),
    "norm, ord=3": lambda x: np.linalg.norm(x, 3, axis=1),
    "norm, ord=inf": lambda x: np.linalg.norm(x, np.inf, axis=1),
}
OURS_AND_PLAIN |= {name: (f, f) for name, f in OTHERS.items()}
OURS_AND_PLAIN["logsumexp"] = tg.logsumexp, lambda x: np.log(np.exp(x - x.max()).sum()) + x.max()


def ops():
    ratios = {}
    print(f"\n{'µs':16}" + "     NumPy   forward  backward" * 2 + "   (8 × 8, then 700 × 700)")
    for name, (ours, plain) in OURS_AND_PLAIN.items():
        times = []
        for side in 8, 700:
            array = rng.uniform(0.1, 1, (side, side))
            if name in ("solve", "inv", "det", "slogdet", "cholesky"):
                array = np.eye(side) + array / side
            x = tg.Tensor(array, requires_grad=True)
            out = ours(x)

            def backward(x=x, out=out, seed=np.ones(out.shape)):  # noqa: B008
                x.grad = None
                out.backward(seed)

            times += map(seconds, (partial(plain, array), partial(ours, x), backward))
        print(f"{name:16}" + "".join(f"{t * 1e6:10.1f}" for t in times), flush=True)
        ratios[name] = times[4] / times[3], times[3] * 1e6, times[4] * 1e6
    for title, least in ("views and other calls under 20 µs", 0), ("all others", 20):
        group = {k: v for k, v in ratios.items() if (v[1] >= 20) == bool(least)}
        worst = sorted(group.items(), key=lambda item: -item[1][0])[:5]
        print(f"\nThe worst forward passes on 700 × 700, among {title}:")
        print(
            *(
                f"  {k:16}{r:5.1f}x: {ours:.1f} µs against {plain:.1f}"
                for k, (r, plain, ours) in worst
            ),
            sep="\n",
        )


def network(width=16):
    tg.manual_seed(0)
    model = Sequential(Linear(2, width), ReLU(), Linear(width, 3))
    model.job = "classes"
    return model


def chain(n, step=lambda y: np.sin(y) + 1, start=None):
    y = tg.Tensor(1.0, requires_grad=True) if start is None else start
    for _ in range(n):
        y = step(y)
    return y


def loss_on(n, model):
    data = tg.data.make_spirals(n)
    return lambda: tg.cross_entropy(model(data.x), data.y)


def drawing(plot, *args):
    def work():
        plot(*args).figure.savefig(io.BytesIO(), format="raw")
        plt.close("all")

    return work


def row_loop(n):
    x = tg.Tensor(np.ones((n, 50)), requires_grad=True)
    return lambda: sum(row.sum() for row in x).backward()


def regression(n):
    data = tg.data.make_spirals(n)

    def work():
        tg.manual_seed(0)
        model = Linear(2, 3)
        tg.optim.conjugate_gradient(
            lambda: tg.cross_entropy(model(data.x), data.y), model.parameters()
        )

    return work


def checking(width):
    model = network(width)
    return partial(tg.gradcheck, loss_on(32, model), params=model.parameters())


def saving(width):
    folder, model = tempfile.TemporaryDirectory(), network(width)
    return lambda: (tg.save(f"{folder.name}/m.npz", model), tg.load(f"{folder.name}/m.npz", model))


def one_epoch(n, compile=True):
    data = tg.data.make_spirals(n)
    return lambda: tg.fit(network(), data.x, data.y, epochs=1, verbose=False, compile=compile)


def model_a(epochs):
    """With one epoch, nearly all of the time is compiling."""
    model, (x, y) = our_model(initial_weights(STEPS[0][0])), task(STEPS[0][0], 120)
    return lambda: tg.fit(model, x, y, epochs=epochs, verbose=False)


def layer_on(make, shape, n):
    layer, x = make(), tg.Tensor(rng.normal(size=(n, *shape)), requires_grad=True)
    return lambda: np.square(layer(x)).sum().backward()


spirals = tg.data.make_spirals
# For each: the smaller size, and a function from a size to the work.
FEATURES = {
    "chain, ops": (10_000, lambda n: lambda: chain(n).backward()),
    "loop over rows": (1000, row_loop),
    "grad, ops": (1000, lambda n: partial(tg.grad(lambda x: chain(n, start=x)), 1.0)),
    "jvp, elements": (10_000, lambda n: partial(tg.jvp, np.tanh, np.ones(n), np.ones(n))),
    "jacobian, n × n": (50, lambda n: partial(tg.jacobian(tg.softmax), np.ones(n))),
    "jacobian, n × 2": (
        1000,
        lambda n: partial(tg.jacobian(lambda p: np.sin(np.ones((n, 2)) @ p)), [1, 2]),
    ),
    "hessian, n × n": (50, lambda n: partial(tg.hessian(np.linalg.norm), np.ones(n))),
    "gradcheck, width": (16, checking),
    "conjugate_gradient, rows": (1000, regression),
    "fit, epochs of model A": (1, model_a),
    "fit, rows": (10_000, one_epoch),
    "fit, compile=False, rows": (10_000, partial(one_epoch, compile=False)),
    "grad, arrays in a dict": (
        100,
        lambda n: partial(
            tg.grad(lambda p: sum(map(np.sum, p.values()))), dict(enumerate(np.ones((n, 5))))
        ),
    ),
    "parameters, layers": (100, lambda n: Sequential(*(Linear(2, 2) for _ in range(n))).parameters),
    "Conv2d, images": (64, partial(layer_on, lambda: tg.nn.Conv2d(3, 8, 5, 2), (20, 20, 3))),
    "MaxPool2d, images": (64, partial(layer_on, lambda: tg.nn.MaxPool2d(3), (20, 20, 3))),
    "BatchNorm, rows": (1000, partial(layer_on, lambda: tg.nn.BatchNorm(50), (50,))),
    "LayerNorm, rows": (1000, partial(layer_on, lambda: tg.nn.LayerNorm(50), (50,))),
    "GRU, steps": (100, lambda n: layer_on(lambda: tg.nn.GRU(10, 20), (n, 10), 8)),
    "SelfAttention, rows": (16, partial(layer_on, lambda: tg.nn.SelfAttention(24, 3), (50, 24))),
    "predict, rows": (100_000, lambda n: partial(tg.predict, network(), spirals(n).x)),
    "predict, rows ": (1, lambda n: partial(tg.predict, network(), np.ones((n, 2)))),
    "explain, ops": (1000, lambda n: partial(tg.explain, chain(n))),
    "gradient_source, ops": (
        100,
        lambda n: partial(tg.gradient_source, lambda x: chain(n, start=x), 1.0),
    ),
    "detect_anomaly, ops": (1000, lambda n: tg.detect_anomaly()(lambda: chain(n).backward())),
    "save and load, width": (20_000, saving),
    "train_test_split, rows": (100_000, lambda n: partial(tg.data.train_test_split, spirals(n))),
    "plot.pairs, rows": (10_000, lambda n: drawing(tg.plot.pairs, spirals(n))),
    "plot.history, epochs": (1000, lambda n: drawing(tg.plot.history, {"loss": rng.random(n)})),
    "plot.contours, rows": (9_000, lambda n: drawing(tg.plot.contours, network(), spirals(n))),
    "plot.surface, rows": (
        10_000,
        lambda n: drawing(tg.plot.surface, network(), spirals(n), 0, True),
    ),
    "plot.confusion, rows": (10_000, lambda n: drawing(tg.plot.confusion, network(), spirals(n))),
    "plot.graph, ops": (1000, lambda n: drawing(tg.plot.graph, chain(n))),
}


def features():
    print(f"\n{'':26}{'size':>8}{'ms':>10}   at ten times the size: time, memory")
    for name, (size, make) in FEATURES.items():
        small, large = make(size), make(10 * size)
        time = seconds(small)
        growth = seconds(large) / time, peak_bytes(large) / peak_bytes(small)
        print(f"{name:26}{size:8}{time * 1e3:10.2f}{growth[0]:10.1f}x{growth[1]:8.1f}x", flush=True)


def phases():
    print(f"\n{'Parts of a step':18}forward      loss  backward      Adam")
    for sizes, batch_size in STEPS:
        model, (x, y) = our_model(initial_weights(sizes)), task(sizes, batch_size * 500)
        optimizer, clocks = tg.optim.Adam(model.parameters()), []
        for rows, labels in zip(map(tg.Tensor, np.split(x, 500)), np.split(y, 500)):
            clocks.append(times := [perf_counter()])
            scores = model(rows)
            times.append(perf_counter())
            loss = tg.cross_entropy(scores, labels)
            times.append(perf_counter())
            loss.backward()
            times.append(perf_counter())
            optimizer.step()
            optimizer.zero_grad()
            times.append(perf_counter())
        spent = np.median(np.diff(clocks), axis=0)
        print(
            f"{'-'.join(map(str, sizes)):15}" + "".join(f"{t:10.0%}" for t in spent / spent.sum())
        )


def memory():
    model = network()
    loss, optimizer = loss_on(32, model), tg.optim.Adam(model.parameters())
    print("\nBytes in use after so many steps:")
    tracemalloc.start()
    for step in range(1, 100_001):
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()
        if step in (1000, 10_000, 100_000):
            print(f"{step:8}{tracemalloc.get_traced_memory()[0]:10}")
    tracemalloc.stop()


PARTS = {part.__name__: part for part in (ops, features, phases, memory)}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
