"""`np.linalg`. Each op takes a matrix or a stack of them, and `.mT` transposes each of a stack."""

from typing import Any

import numpy as np
from numpy.linalg import inv, solve

from ..gradients.sparse import scattered
from ..numpy_api.dispatch import NoRule, implements
from ..op import Array, Op
from ..support.tracing import primitive
from ..tensor import Tensor
from .elementwise import nonzero
from .indexing import index
from .reductions import Axis, aligned, reduced_axes
from .variadic import Variadic


def _solve_rule(g: Array, out: Array, a: Array, b: Array) -> list[Array]:
    """solve(a.T, g) for b, and minus that @ out.T for a"""
    g_b = solve(a.mT, g)
    return [-g_b @ out.mT, g_b]


solution = Variadic("solve", solve, _solve_rule)
inverse = implements(inv)(Op("inv", inv, lambda g, out, a: -out.mT @ g @ out.mT))


@implements(solve)
def _solve(a: Any, b: Any) -> Any:
    if np.ndim(b) == 1:  # a vector is a matrix of one column
        return index(solution(a, np.expand_dims(b, -1)), index=np.s_[..., 0])
    return solution(a, b)


@primitive
def cofactors_of(a: Array) -> Array:
    """The gradient of a determinant: `det(a) * inv(a).T`, or its limit where `a` has no inverse."""
    det = np.linalg.det(a)
    if np.all(det != 0):
        return det[..., None, None] * np.linalg.inv(a).mT
    u, s, vt = np.linalg.svd(a)
    others = np.prod(np.where(np.eye(a.shape[-1], dtype=bool), 1, s[..., None, :]), axis=-1)
    return np.linalg.det(u @ vt)[..., None, None] * (u * others[..., None, :]) @ vt


def _cofactors_rule(g: Array, out: Array, a: Array) -> Array:
    """g * the cofactors of each minor, added up"""
    # A cofactor is itself a determinant, of `a` less one row and one column. A formula with inv(a)
    # would be quicker, but is wrong near a singular matrix.
    n = a.shape[-1]
    if n <= 1:
        return np.zeros_like(a)
    others = np.array([np.delete(np.arange(n), i) for i in range(n)])
    minors = np.s_[..., others[:, None, :, None], others[None, :, None, :]]
    signs = (1 - np.indices((n, n)).sum(axis=0) % 2 * 2).astype(a.dtype)
    gradients = (g * signs)[..., None, None] * cofactors(a[minors])
    return scattered(gradients, indices=(minors,), shape=a.shape)


cofactors = Op("cofactors", cofactors_of, _cofactors_rule)
det = Op("det", np.linalg.det, lambda g, out, a: g[..., None, None] * cofactors(a))
log_det = Op(
    "slogdet", lambda a: np.linalg.slogdet(a)[1], lambda g, out, a: g[..., None, None] * inv(a).mT
)
implements(np.linalg.det)(det)


@implements(np.linalg.slogdet)
def _slogdet(a: Tensor) -> Any:
    return np.linalg.slogdet(a.value)._replace(logabsdet=log_det(a))


# These two take a matrix to be symmetric, and read only one triangle: by default the lower.


def _lower(a: Array) -> Array:
    """The lower triangle, with half of the diagonal."""
    n = a.shape[-1]
    return a * (np.tri(n, dtype=a.dtype) - np.eye(n, dtype=a.dtype) / 2)


def _folded(gradient: Array) -> Array:
    """An element below the diagonal stood for its mirror image too, so it gets both gradients."""
    return _lower(gradient + gradient.mT)


def _cholesky_rule(g: Array, out: Array, a: Array) -> Array:
    """inv(out).T @ lower(out.T @ g) @ inv(out), folded"""
    return _folded(solve(out.mT, solve(out.mT, _lower(out.mT @ g)).mT))


def _eigh(a: Array, UPLO: Any) -> Array:
    """An op has one output, so the eigenvalues go on top of the eigenvectors as a first row."""
    values, vectors = np.linalg.eigh(a, UPLO)
    return np.concatenate([values[..., None, :], vectors], axis=-2)


def _eigh_rule(g: Array, out: Array, a: Array, UPLO: str) -> Array:
    """v @ (diag(g of w) + v.T @ (g of v) / gaps in w) @ v.T, folded"""
    w, v, is_diagonal = out[..., :1, :], out[..., 1:, :], np.eye(a.shape[-1], dtype=bool)
    rotations, gaps = v.mT @ g[..., 1:, :], w - w.mT
    # Equal eigenvalues leave their vectors free, which matters only if those were used.
    gaps = np.where(is_diagonal | ((gaps == 0) & (rotations == 0)), 1, gaps)
    gradient = _folded(v @ np.where(is_diagonal, g[..., :1, :], rotations / gaps) @ v.mT)
    return gradient if UPLO == "L" else gradient.mT


cholesky = Op("cholesky", np.linalg.cholesky, _cholesky_rule)
eigh = Op("eigh", _eigh, _eigh_rule)
_EighResult = type(np.linalg.eigh(np.zeros((0, 0))))


@implements(np.linalg.cholesky)
def _cholesky(a: Tensor, *, upper: bool = False) -> Any:
    return cholesky(a.mT).mT if upper else cholesky(a)


@implements(np.linalg.eigh)
def _eigenpairs(a: Tensor, UPLO: str = "L") -> Any:
    if UPLO.upper() not in ("L", "U"):
        raise ValueError(f"UPLO names the triangle to read, 'L' or 'U', not {UPLO!r}")
    both = eigh(a, UPLO=UPLO.upper())
    return _EighResult(index(both, index=np.s_[..., 0, :]), index(both, index=np.s_[..., 1:, :]))


def _norm_rule(g: Array, out: Array, x: Array, ord: Any, axis: Axis, keepdims: bool) -> Array:
    """g * sign(x) * (abs(x) / out) ** (ord - 1)"""
    length = aligned(out, x, axis)
    ratio = x / nonzero(length)
    if ord not in (None, 2, "fro"):
        ratio = np.sign(x) * np.sign(length) * nonzero(np.abs(ratio)) ** (ord - 1)
    return aligned(g, x, axis) * ratio


norm = Op("norm", np.linalg.norm, _norm_rule)


@implements(np.linalg.norm)
def _norm(x: Tensor, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    if ord not in (None, "fro") and len(reduced_axes(x, axis)) != 1:
        raise NoRule(
            f"np.linalg.norm has a rule for a vector's ord={ord!r}, but not for a matrix's. "
            "Give an axis, or write that norm with np.abs, np.sum and np.max."
        )
    if ord in (np.inf, -np.inf):
        return (np.max if ord > 0 else np.min)(np.abs(x), axis=axis, keepdims=keepdims)
    if ord == 0:  # it counts the elements that aren't 0
        return np.linalg.norm(x.value, 0, axis, keepdims)
    return norm(x, ord=ord, axis=axis, keepdims=keepdims)
