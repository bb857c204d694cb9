"""Transforms, which turn a function into its derivative. Start at derivatives.py."""

from .derivatives import grad, gradients_of, hessian, jacobian, jvp, value_and_grad, vjp

__all__ = ["grad", "gradients_of", "hessian", "jacobian", "jvp", "value_and_grad", "vjp"]
