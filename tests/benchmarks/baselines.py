"""One ReLU network with cross-entropy and Adam, written for each library as its users would.

A library takes the initial weights [W1, b1, W2, ...], the batches and the learning rate. It
returns `train(epochs)`, which returns the weights.
"""

from functools import partial
from itertools import count, pairwise
from operator import attrgetter

import numpy as np


def initial_weights(sizes):
    rng, weights = np.random.default_rng(0), []
    for shape in pairwise(sizes):
        weights += [rng.uniform(-1, 1, shape) * np.sqrt(6 / sum(shape)), np.zeros(shape[1])]
    return [w.astype(np.float32) for w in weights]


def scores(weights, x, relu=lambda x: np.maximum(x, 0)):
    for w, b in zip(weights[:-2:2], weights[1::2]):
        x = relu(x @ w + b)
    return x @ weights[-2] + weights[-1]


def looping(step, batches, result):
    def train(epochs):
        for _ in range(epochs):
            for x, y in batches:
                step(x, y)
        return result()

    return train


def our_model(weights):
    import tinygrad_iris as tg

    layers = []
    for w, b in zip(weights[::2], weights[1::2]):
        layers += [tg.nn.Linear(*w.shape, dtype=np.float32), tg.nn.ReLU()]
        layers[-2].weight.data, layers[-2].bias.data = w, b
    return tg.nn.Sequential(*layers[:-1])


def ours(weights, batches, lr):
    import tinygrad_iris as tg

    model = our_model(weights)
    optimizer = tg.optim.Adam(model.parameters(), lr)

    def step(x, y):
        optimizer.zero_grad()
        tg.cross_entropy(model(x), y).backward()
        optimizer.step()

    batches = [(tg.Tensor(x), y) for x, y in batches]
    return looping(step, batches, lambda: [p.numpy() for p in optimizer.params])


def torch_model(weights):
    import torch

    layers = []
    for w, b in zip(weights[::2], weights[1::2]):
        layers += [linear := torch.nn.Linear(*w.shape), torch.nn.ReLU()]
        linear.weight.data, linear.bias.data = torch.tensor(w.T.copy()), torch.tensor(b)
    return torch.nn.Sequential(*layers[:-1])


def pytorch(weights, batches, lr, fused=None):
    import torch

    model = torch_model(weights)
    optimizer = torch.optim.Adam(params := list(model.parameters()), lr, fused=fused)

    def step(x, y):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()

    batches = [(torch.tensor(x), torch.tensor(y)) for x, y in batches]
    return looping(step, batches, lambda: [p.detach().numpy().T for p in params])


def jax(weights, batches, lr):
    import jax
    import optax

    adam = optax.adam(lr)
    state = [weights, adam.init(weights)]

    def loss(weights, x, y):
        logits = scores(weights, x, jax.nn.relu)
        return optax.softmax_cross_entropy_with_integer_labels(logits, y).mean()

    @jax.jit
    def update(weights, moments, x, y):
        changes, moments = adam.update(jax.grad(loss)(weights, x, y), moments)
        return optax.apply_updates(weights, changes), moments

    def step(x, y):
        state[:] = update(*state, x, y)

    return looping(step, jax.device_put(batches), lambda: jax.device_get(state[0]))


def scikit_learn(weights, batches, lr):
    import warnings

    from sklearn.neural_network import MLPClassifier

    warnings.simplefilter("ignore")  # it warns whenever it reaches max_iter
    x, y = map(np.concatenate, zip(*batches))
    settings = {"alpha": 0, "shuffle": False, "warm_start": True, "n_iter_no_change": np.inf}
    model = MLPClassifier(
        [len(b) for b in weights[1:-1:2]],
        batch_size=len(batches[0][0]),
        learning_rate_init=lr,
        max_iter=1,
        **settings,
    ).fit(x, y)
    model.coefs_, model.intercepts_ = weights[::2], weights[1::2]

    def train(epochs):
        model.set_params(max_iter=epochs).fit(x, y)
        return weights  # it updates them in place

    return train


def autograd(weights, batches, lr):
    import autograd.numpy as anp
    from autograd import grad

    def loss(weights, x, y):
        logits = scores(weights, x, lambda x: anp.maximum(x, 0))
        logits = logits - logits._value.max(axis=1, keepdims=True)
        return anp.mean(anp.log(anp.exp(logits).sum(axis=1)) - logits[np.arange(len(y)), y])

    weights, update = flat_adam(weights, lr)  # quicker than the Adam that comes with it
    gradients = grad(loss)
    return looping(lambda x, y: update(gradients(weights, x, y)), batches, lambda: weights)


def mygrad(weights, batches, lr, guarded=True):
    import mygrad as mg
    from mygrad.nnet import relu, softmax_crossentropy

    if not guarded:
        mg.turn_memory_guarding_off()
    weights, update = flat_adam(weights, lr)
    params = [mg.tensor(w, copy=False) for w in weights]

    def step(x, y):
        softmax_crossentropy(scores(params, x, relu), y).backward()
        update([p.grad for p in params])

    return looping(step, batches, lambda: weights)


def micrograd(weights, batches, lr):
    """It has only Python floats, and no exp or log, so the loss's gradient is given by hand."""
    from micrograd.engine import Value

    weights, update = flat_adam(weights, lr)
    wrap, relu = np.frompyfunc(Value, 1, 1), np.frompyfunc(Value.relu, 1, 1)
    data, grad = (np.vectorize(attrgetter(name), [float]) for name in ("data", "grad"))

    def step(x, y):
        params = [wrap(w) for w in weights]
        logits = scores(params, x.astype(object), relu)
        (logits * loss_gradient(data(logits), y)).sum().backward()
        update([grad(p) for p in params])

    return looping(step, batches, lambda: weights)


def numpy_by_hand(weights, batches, lr):
    """The floor: no graph and no checks."""
    weights, update = flat_adam(weights, lr)
    layers = list(zip(weights[::2], weights[1::2]))

    def step(x, y):
        inputs = [x]
        for w, b in layers[:-1]:
            inputs.append(np.maximum(inputs[-1].dot(w) + b, 0))
        g, gradients = loss_gradient(inputs[-1].dot(weights[-2]) + weights[-1], y), []
        for (w, _), h in zip(layers[::-1], inputs[::-1]):
            gradients += [g.sum(axis=0), h.T.dot(g)]
            if h is not x:
                g = g.dot(w.T) * (h > 0)
        update(gradients[::-1])

    return looping(step, batches, lambda: weights)


def loss_gradient(logits, y):
    p = np.exp(logits - logits.max(axis=1, keepdims=True))
    p /= p.sum(axis=1, keepdims=True)
    p[np.arange(len(y)), y] -= 1
    return p / len(y)


def flat_adam(weights, lr):
    """The weights as views of one vector, and a function that updates them all at once."""
    w, steps = np.concatenate(weights, axis=None), count(1)
    m, v = np.zeros_like(w), np.zeros_like(w)

    def update(gradients):
        nonlocal w, m, v
        g, t = np.concatenate(gradients, axis=None, dtype=np.float32), next(steps)
        m += 0.1 * (g - m)
        v += 0.001 * (g * g - v)
        root = (1 - 0.999**t) ** 0.5
        w -= lr * root / (1 - 0.9**t) * m / (np.sqrt(v) + 1e-8 * root)
        if t % 64 == 0:
            m[np.abs(m) < 1e-32] = 0  # or it would slow down on denormal numbers

    parts = np.split(w, np.cumsum([each.size for each in weights]))
    return [part.reshape(each.shape) for part, each in zip(parts, weights)], update


BASELINES = {
    "ours": ours,
    "PyTorch": pytorch,
    "PyTorch, fused": partial(pytorch, fused=True),
    "JAX": jax,
    "scikit-learn": scikit_learn,
    "autograd": autograd,
    "MyGrad": mygrad,
    "MyGrad, unguarded": partial(mygrad, guarded=False),
    "micrograd": micrograd,
    "NumPy by hand": numpy_by_hand,
}
