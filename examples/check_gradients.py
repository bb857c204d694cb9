"""Backpropagation against finite differences: first by hand, and then with gradcheck."""

import numpy as np

import tinygrad_iris as tg

iris = tg.data.load_iris()


def loss(w):
    return tg.cross_entropy(np.tanh(iris.x @ w), iris.y)


# One backward pass gives all twelve derivatives.
start = np.random.default_rng(0).normal(0, 0.1, (4, 3))
w = tg.Tensor(start, requires_grad=True)
loss(w).backward()

# A central difference takes two forward passes for each of them.
h = 1e-6
numerical = np.zeros(start.shape)
for index in np.ndindex(start.shape):
    step = np.zeros(start.shape)
    step[index] = h
    numerical[index] = (loss(start + step) - loss(start - step)).item() / (2 * h)
print(f"Largest difference: {np.abs(w.grad - numerical).max():.0e}")

# gradcheck does the same for each op on the way, and here for second derivatives too.
print(tg.gradcheck(loss, start, order=2))

# So it can name the op whose rule is wrong. This one lacks its factor of 3.
cube = tg.Op("cube", lambda x: x**3, lambda g, out, x: g * x**2)
try:
    tg.gradcheck(lambda x: np.sin(cube(x)), 2.0)
except tg.GradcheckError as error:
    print(error)
