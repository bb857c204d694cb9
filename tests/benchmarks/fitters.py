"""The whole of `fit`'s work in each library: shuffling, the steps, and each epoch's metrics.

A fitter takes the initial weights, the data, the batch size and the learning rate. It returns
`train(epochs)`, which returns the last loss. Run as a script, it trains model A and exits.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from baselines import flat_adam, initial_weights, our_model, scores, torch_model

IRIS = Path(__file__).parents[2] / "tinygrad_iris" / "data" / "tables" / "iris.csv"


def ours(weights, x, y, batch_size, lr, compile=True):
    """Each call of `train` compiles anew, so that is part of our time."""
    import tinygrad_iris as tg

    tg.manual_seed(0)
    model = our_model(weights)
    optimizer = tg.optim.Adam(model.parameters(), lr)
    options = {"batch_size": batch_size, "verbose": False, "compile": compile}
    return lambda epochs: tg.fit(model, x, y, optimizer, epochs=epochs, **options)["loss"][-1]


def pytorch(weights, x, y, batch_size, lr):
    import torch
    from torch.nn.functional import cross_entropy

    torch.manual_seed(0)
    model, x, y = torch_model(weights), torch.tensor(x), torch.tensor(y)
    optimizer = torch.optim.Adam(model.parameters(), lr, fused=True)

    def train(epochs):
        for _ in range(epochs):
            for rows in torch.randperm(len(x)).split(batch_size):
                optimizer.zero_grad()
                cross_entropy(model(x[rows]), y[rows]).backward()
                optimizer.step()
            with torch.no_grad():
                logits = model(x)
                loss, _ = cross_entropy(logits, y).item(), (logits.argmax(1) == y).sum().item()
        return loss

    return train


def jax(weights, x, y, batch_size, lr, scan):
    import jax
    import optax

    adam, rng = optax.adam(lr), np.random.default_rng(0)
    state, data = [(weights, adam.init(weights))], jax.device_put((x, y))
    whole = len(x) - len(x) % batch_size

    def loss(weights, x, y):
        logits = scores(weights, x, jax.nn.relu)
        return optax.softmax_cross_entropy_with_integer_labels(logits, y).mean(), logits

    def step(state, rows, x, y):
        gradients, _ = jax.grad(loss, has_aux=True)(state[0], x[rows], y[rows])
        changes, moments = adam.update(gradients, state[1])
        return optax.apply_updates(state[0], changes), moments

    def measure(state, x, y):
        value, logits = loss(state[0], x, y)
        return jax.numpy.stack([value, (logits.argmax(1) == y).mean()])

    @jax.jit
    def scanned(state, order, x, y):
        batches = order[:whole].reshape(-1, batch_size)
        state, _ = jax.lax.scan(lambda state, rows: (step(state, rows, x, y), None), state, batches)
        state = step(state, order[whole:], x, y) if whole < len(x) else state
        return state, measure(state, x, y)

    one_step, measured = jax.jit(step), jax.jit(measure)

    def stepped(state, order, x, y):
        for start in range(0, len(order), batch_size):
            state = one_step(state, order[start : start + batch_size], x, y)
        return state, measured(state, x, y)

    def train(epochs):
        for _ in range(epochs):
            state[0], metrics = (scanned if scan else stepped)(
                state[0], rng.permutation(len(x)), *data
            )
            loss, _ = metrics.tolist()
        return loss

    return train


def scikit_learn(weights, x, y, batch_size, lr):
    """It reports a running loss and measures nothing after an epoch, so it does a little less."""
    import warnings

    from sklearn.neural_network import MLPClassifier

    warnings.simplefilter("ignore")  # it warns whenever it reaches max_iter
    settings = {"alpha": 0, "warm_start": True, "n_iter_no_change": np.inf, "random_state": 0}
    hidden = [len(b) for b in weights[1:-1:2]]
    model = MLPClassifier(
        hidden, batch_size=batch_size, learning_rate_init=lr, max_iter=1, **settings
    )
    model.fit(x, y)
    model.coefs_, model.intercepts_ = weights[::2], weights[1::2]

    def train(epochs):
        model.set_params(max_iter=epochs).fit(x, y)
        return lambda: -np.log(model.predict_proba(x)[np.arange(len(y)), y]).mean()

    return train


def mygrad(weights, x, y, batch_size, lr):
    import mygrad as mg
    from mygrad.nnet import relu, softmax_crossentropy

    (weights, update), rng = flat_adam(weights, lr), np.random.default_rng(0)
    params = [mg.tensor(w, copy=False) for w in weights]

    def train(epochs):
        for _ in range(epochs):
            for rows in np.split(rng.permutation(len(x)), range(batch_size, len(x), batch_size)):
                softmax_crossentropy(scores(params, x[rows], relu), y[rows]).backward()
                update([p.grad for p in params])
            with mg.no_autodiff:
                logits = scores(weights, x)
                loss, _ = softmax_crossentropy(logits, y).item(), np.mean(logits.argmax(1) == y)
        return loss

    return train


FITTERS = {
    "fit": ours,
    "fit, compile=False": partial(ours, compile=False),
    "JAX, a scan per epoch": partial(jax, scan=True),
    "JAX, a jit per step": partial(jax, scan=False),
    "PyTorch, fused": pytorch,
    "scikit-learn": scikit_learn,
    "MyGrad": mygrad,
}

if __name__ == "__main__":
    rows = np.random.RandomState(0).permutation(150)[30:]
    x = np.loadtxt(IRIS, np.float32, delimiter=",", skiprows=1, usecols=range(4))[rows]
    FITTERS[sys.argv[1]](initial_weights([4, 4, 8, 6, 3]), x, rows // 50, 32, 0.04)(500)
