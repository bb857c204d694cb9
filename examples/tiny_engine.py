"""A whole autodiff engine for arrays, which trains on iris. Chapter 0 of the course builds it."""

import numpy as np

import tinygrad_iris as tg  # only for the irises


class Value:
    """An array, and for each value that it came from, a rule for that one's gradient."""

    def __init__(self, data, parents=()):
        self.data = np.asarray(data, dtype=float)
        self.parents = parents  # pairs of a Value and its rule
        self.grad = None


def add(a, b):
    return Value(a.data + b.data, [(a, lambda g: g), (b, lambda g: g)])


def multiply(a, b):
    return Value(a.data * b.data, [(a, lambda g: g * b.data), (b, lambda g: g * a.data)])


def topological_sort(value, done):
    """List all that this value depends on, each after its own parents."""
    if value not in done:
        for parent, _ in value.parents:
            topological_sort(parent, done)
        done[value] = True
    return list(done)


def unbroadcast(g, shape):
    """An array that NumPy repeated gets the sum of the gradients of all its copies."""
    while g.ndim > len(shape):
        g = g.sum(axis=0)
    repeated = tuple(axis for axis, length in enumerate(shape) if length == 1)
    return g.sum(axis=repeated, keepdims=True)


def backward(loss):
    """Set the .grad of each value that the loss depends on."""
    order = topological_sort(loss, {})
    for value in order:
        value.grad = np.zeros_like(value.data)
    loss.grad = np.ones_like(loss.data)
    for value in reversed(order):
        for parent, rule in value.parents:
            parent.grad += unbroadcast(rule(value.grad), parent.data.shape)


def matmul(a, b):
    return Value(a.data @ b.data, [(a, lambda g: g @ b.data.T), (b, lambda g: a.data.T @ g)])


def relu(x):
    return Value(np.maximum(x.data, 0), [(x, lambda g: g * (x.data > 0))])


def total(x):
    return Value(x.data.sum(), [(x, lambda g: g * np.ones_like(x.data))])


def log_softmax(x):
    shifted = x.data - x.data.max(axis=1, keepdims=True)  # so that exp can't overflow
    out = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return Value(out, [(x, lambda g: g - np.exp(out) * g.sum(axis=1, keepdims=True))])


def cross_entropy(logits, labels):
    one_hot = np.eye(logits.data.shape[1])[labels]
    return total(multiply(log_softmax(logits), Value(-one_hot / len(labels))))


def network(x, w1, b1, w2, b2):
    hidden = relu(add(matmul(Value(x), w1), b1))
    return add(matmul(hidden, w2), b2)


def train(x, labels):
    rng = np.random.default_rng(0)
    params = [Value(rng.normal(0, 0.3, shape)) for shape in [(4, 16), (16,), (16, 3), (3,)]]
    for _ in range(500):
        backward(cross_entropy(network(x, *params), labels))
        for w in params:
            w.data = w.data - 0.05 * w.grad
    return params


if __name__ == "__main__":
    seen, unseen = tg.data.train_test_split(tg.data.load_iris())
    logits = network(unseen.x, *train(seen.x, seen.y))
    print(f"Accuracy on new irises: {np.mean(logits.data.argmax(axis=1) == unseen.y):.0%}")
