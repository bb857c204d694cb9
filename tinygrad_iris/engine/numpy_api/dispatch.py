"""Where a NumPy call on a Tensor goes: to an op, to plain NumPy, or to an error that names it."""

import inspect
import sys
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np

from ..hints.errors import check_keywords
from ..op import Array, Op, Options, Rule
from ..support.calls import map_nested
from ..support.mode import current_mode

Function = TypeVar("Function", bound=Callable[..., Any])

# From a NumPy function (or a name, for what NumPy lacks) to our version. ops/ fills it.
IMPLEMENTATIONS: dict[object, Callable[..., Any]] = {}

# A small change in the input leaves these unchanged, so a plain NumPy result loses no gradient.
PIECEWISE_CONSTANT: set[object] = {
    *(np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal),
    *(np.isnan, np.isinf, np.isfinite, np.isclose, np.allclose, np.array_equal),
    *(np.logical_and, np.logical_or, np.logical_xor, np.logical_not, np.all, np.any),
    *(np.argmax, np.argmin, np.argsort, np.nonzero, np.count_nonzero, np.argwhere),
    *(np.sign, np.floor, np.ceil, np.trunc, np.rint, np.round, np.around, np.floor_divide),
    np.flatnonzero,
    *(np.shape, np.ndim, np.size, np.result_type, np.zeros_like, np.ones_like, np.empty_like),
}


class NoRule(TypeError):
    """Raised by an implementation, with the reason why this call can't be differentiated."""


def is_tensor(value: object) -> bool:
    """As `Op.__call__` tells one, since tensor.py imports this file too."""
    return hasattr(value, "_record")


def value_of(value: Any) -> Array:
    """The read-only array inside a tensor. Anything else is returned as it is."""
    return value.value if is_tensor(value) else value


def needs_grad(value: Any) -> bool:
    """Whether treating `value` as a constant would lose a gradient."""
    return is_tensor(value) and value.requires_grad and current_mode().recording


def implements(*functions: object) -> Callable[[Function], Function]:
    """Make the decorated function the one that runs when these get a Tensor."""

    def register(implementation: Function) -> Function:
        IMPLEMENTATIONS.update(dict.fromkeys(functions, implementation))
        return implementation

    return register


def activation(function: Function) -> Function:
    """List a function such as `tg.relu`, so that `x.relu()`, `fit` and `save` can find it."""
    return implements(function.__name__)(function)


def is_activation(value: object) -> bool:
    """Whether this is one of the library's own functions of a tensor, such as `tg.relu`."""
    return inspect.isfunction(value) and IMPLEMENTATIONS.get(value.__name__) is value


def ufunc_op(ufunc: np.ufunc, *rules: Rule) -> Op:
    """The op for a NumPy function such as `np.exp`, whose only arguments are its inputs."""
    return implements(ufunc)(Op(ufunc.__name__, ufunc, *rules))


def dispatch(function: Callable[..., Any], args: Sequence[Any], options: Options) -> Any:
    """Run `function(*args, **options)`, where some of the arguments are Tensors."""
    if options:
        check_keywords(options)
        # Libraries pass these two along even when they are unset.
        options = {k: v for k, v in options.items() if v is not None or k not in ("out", "dtype")}
    if function in PIECEWISE_CONSTANT and "out" not in options:
        return function(*map(value_of, args), **map_nested(value_of, options))
    obstacle = _obstacle(function, len(args), tuple(options))
    if obstacle is None:
        try:
            return IMPLEMENTATIONS[function](*args, **options)
        except NoRule as reason:
            obstacle = str(reason)

    def unwrap(value: Any) -> object:
        if needs_grad(value):
            raise TypeError(f"{obstacle} To give up the gradient, pass tensor.numpy().")
        return np.asarray(value.data) if is_tensor(value) else value

    return function(*map_nested(unwrap, tuple(args)), **map_nested(unwrap, options))


@lru_cache(maxsize=1024)
def _obstacle(function: Any, n_args: int, options: tuple[str, ...]) -> str | None:
    """Why such a call can't be differentiated, or None if it can."""
    name = full_name(function)
    if "out" in options:
        return (
            f"{name}(..., out=) would write a tracked tensor into an array, and so would "
            "`array += tensor`. Write `array = array + tensor`."
        )
    if function not in IMPLEMENTATIONS:
        return f"{name} has no derivative rule. Build it from other functions, or write a tg.Op."
    signature = inspect.signature(IMPLEMENTATIONS[function])
    takes_any = any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values())
    for option in options:
        if isinstance(function, np.ufunc) or not (takes_any or option in signature.parameters):
            return f"{name} can't be differentiated with the option {option}=. Do without it."
    try:
        signature.bind(*range(n_args), **dict.fromkeys(options))
    except TypeError as error:
        return f"{name} can't be differentiated in this form ({error})."
    return None


def full_name(function: Any) -> str:
    """What users call a function: np.sum, np.add.reduce, np.linalg.svd or scipy.special.expit."""
    name: str = function.__name__
    if isinstance(owner := getattr(function, "__self__", None), np.ufunc):
        return f"{full_name(owner)}.{name}"
    # A ufunc may not know its module, so look for it where ufuncs live.
    for module in "numpy", "scipy.special", getattr(function, "__module__", None):
        if module in sys.modules and vars(sys.modules[module]).get(name) is function:
            return f"{module.replace('numpy', 'np', 1)}.{name}"
    return name
