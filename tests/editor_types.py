"""The types that an editor sees. Nothing runs this: .ci/run has mypy check it with the source."""

from typing import Any, assert_type

import tinygrad_iris as tg
from tinygrad_iris import Tensor

x = Tensor([[1.0, 2.0]], requires_grad=True)
assert_type((x + 1, x - 1, x * x, x / 2), tuple[Tensor, Tensor, Tensor, Tensor])
assert_type((x**2, x % 2, x @ x), tuple[Tensor, Tensor, Tensor])
assert_type((1 + x, 1 - x, 2 * x, 2 / x, 2**x), tuple[Tensor, Tensor, Tensor, Tensor, Tensor])
assert_type((-x, abs(x), x[0], next(iter(x))), tuple[Tensor, Tensor, Tensor, Tensor])
assert_type((x.T, x.mT, x.reshape(2), x.flatten()), tuple[Tensor, Tensor, Tensor, Tensor])
assert_type((x.sum(), x.max(), x.var(), x.clip(0, 1)), tuple[Tensor, Tensor, Tensor, Tensor])
assert_type((x.tanh(), x.relu(), x.softmax(), tg.relu(x)), tuple[Tensor, Tensor, Tensor, Tensor])
assert_type(tg.cross_entropy(x, [0]), Tensor)
assert_type((tg.mse_loss(x, x), tg.binary_cross_entropy(x, x)), tuple[Tensor, Tensor])
assert_type(x.shape, tuple[int, ...])
assert_type((x < 1, x // 2, x.argmax(), x.all(), x.astype(int)), tuple[Any, Any, Any, Any, Any])
_ = x.view, tg.zeros, tg.nn.Parameter  # type: ignore[attr-defined]
x *= 2
assert_type(x, Tensor)
