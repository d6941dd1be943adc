"""Pushes first and second derivatives forward through a network, beside its values.

A `Jet` stands in for a tensor. Put in as the coordinates, it passes through the trunk once for each point. The
branch never meets it, so each derivative of `B @ T.T` comes out as `B @ dT.T`.
"""

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import torch
from torch import Tensor

from branchtrunk.errors import UserError
from branchtrunk.physics.statement import Derivative

# These act on each derivative as they do on the value.
LINEAR = {
    *("flatten", "unflatten", "reshape", "view", "expand", "transpose", "permute", "movedim", "squeeze", "unsqueeze"),
    *("index_select", "sum", "mean", "neg", "contiguous", "to"),
}


class Jet:
    def __init__(self, terms: dict[Derivative, Tensor], wanted: Sequence[Derivative]) -> None:
        """A derivative that `terms` lacks is zero. `wanted` has the lower derivatives of each that it has."""
        self.terms, self.wanted = terms, wanted

    @classmethod
    def __torch_function__(cls, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return _apply(function.__name__.strip("_"), *args, **(kwargs or {}))

    def __getattr__(self, name: str) -> Any:
        if name in ("shape", "ndim", "dtype", "device", "size", "dim"):
            return getattr(self.terms[()], name)
        if name in ("mT", "T"):
            return self.each(operator.attrgetter(name))
        if name.startswith("_"):
            raise AttributeError(name)
        return partial(self._in_place, name[:-1]) if name.endswith("_") else partial(_apply, name, self)

    def _in_place(self, name: str, *args: Any, **kwargs: Any) -> "Jet":
        self.terms = _apply(name, self, *args, **kwargs).terms
        return self

    def each(self, linear: Callable[[Tensor], Tensor]) -> "Jet":
        return Jet({key: linear(term) for key, term in self.terms.items()}, self.wanted)

    def __getitem__(self, index: Any) -> "Jet":
        return self.each(lambda term: term[index])

    def __neg__(self) -> "Jet":
        return self.each(operator.neg)

    def __add__(self, other: Any) -> "Jet":
        return _add(self, other)

    def __sub__(self, other: Any) -> "Jet":
        return _add(self, -other)

    def __rsub__(self, other: Any) -> "Jet":
        return _add(-self, other)

    def __mul__(self, other: Any) -> "Jet":
        return _product(operator.mul, self, other)

    def __truediv__(self, other: Any) -> "Jet":
        return self * (1 / other)

    def __matmul__(self, other: Any) -> "Jet":
        return _product(operator.matmul, self, other)

    __radd__, __rmul__ = __add__, __mul__

    # Python does not ask `__getattr__` for an operator, and its own error would not say what is allowed.
    def __pow__(self, other: Any) -> "Jet":
        return _apply("pow", self, other)

    def __rtruediv__(self, other: Any) -> "Jet":
        return _apply("div", other, self)

    def __abs__(self) -> "Jet":
        return _apply("abs", self)


def closure(derivatives: Sequence[Derivative]) -> list[Derivative]:
    """With all that are needed to reach them, the lowest first."""
    lower = {(axis,) for each in derivatives for axis in each}
    return sorted({(), *lower, *derivatives}, key=lambda each: (len(each), each))


def _terms(value: Any) -> dict[Derivative, Any]:
    return value.terms if isinstance(value, Jet) else {(): value}


def _wanted(*values: Any) -> Sequence[Derivative]:
    return next(each.wanted for each in values if isinstance(each, Jet))


def _add(left: Any, right: Any) -> Jet:
    ours, theirs = _terms(left), _terms(right)
    terms = ours | theirs | {key: ours[key] + theirs[key] for key in ours if key in theirs}
    shape = terms[()].shape
    return Jet(
        {key: each if each.shape == shape else each.expand(shape) for key, each in terms.items()}, _wanted(left, right)
    )


def _product(times: Callable[[Any, Any], Tensor], left: Any, right: Any) -> Jet:
    """By Leibniz's rule."""
    ours, theirs, wanted, terms = _terms(left), _terms(right), _wanted(left, right), {}
    for key in wanted:
        splits = [(key, ()), ((), key), (key[:1], key[1:]), (key[1:], key[:1])][: 2 ** len(key)]
        products = {
            split: times(ours[split[0]], theirs[split[1]])
            for split in dict.fromkeys(splits)
            if split[0] in ours and split[1] in theirs
        }
        if products:
            terms[key] = reduce(operator.add, (products[split] for split in splits if split in products))
    return Jet(terms, wanted)


def _chain(jet: Jet, value: Tensor, slope: Tensor, bend: Callable[[], Tensor]) -> Jet:
    """Of a function of each number, given its own first and second derivative."""
    terms = {key: slope * term for key, term in jet.terms.items() if key} | {(): value}
    pairs = [key for key in jet.wanted if len(key) == 2 and key[:1] in jet.terms and key[1:] in jet.terms]
    curvature = bend() if pairs else slope
    for key in pairs:
        bent = curvature * jet.terms[key[:1]]
        terms[key] = torch.addcmul(terms[key], bent, jet.terms[key[1:]]) if key in terms else bent * jet.terms[key[1:]]
    return Jet(terms, jet.wanted)


def _elementwise(name: str, jet: Jet) -> Jet | None:
    z = jet.terms[()]
    match name:
        case "silu":
            s = z.sigmoid()
            value, rest = z * s, 1 - s
            slope = torch.addcmul(s, value, rest)
            return _chain(jet, value, slope, lambda: rest * (s + slope) - s * (slope - s))
        case "gelu":
            share, bell = (1 + (z * 0.5**0.5).erf()) / 2, (z * z / -2).exp() / math.sqrt(2 * math.pi)
            return _chain(jet, z * share, share + z * bell, lambda: bell * (2 - z * z))
        case "tanh":
            value = z.tanh()
            slope = 1 - value * value
            return _chain(jet, value, slope, lambda: -2 * value * slope)
        case "sigmoid":
            value = z.sigmoid()
            slope = value * (1 - value)
            return _chain(jet, value, slope, lambda: slope * (1 - 2 * value))
        case "sin" | "cos":
            value, slope = (z.sin(), z.cos()) if name == "sin" else (z.cos(), -z.sin())
            return _chain(jet, value, slope, lambda: -value)
    return None


def _apply(name: str, *args: Any, **kwargs: Any) -> Jet:
    match name, args:
        case _, (Jet() as jet, *rest) if name in LINEAR:
            return jet.each(lambda term: getattr(term, name)(*rest, **kwargs))
        case "add", (left, right) if not kwargs:
            return _add(left, right)
        case "sub", (left, right) if not kwargs:
            return _add(left, -right)
        case "mul", (left, right):
            return _product(operator.mul, left, right)
        case "matmul", (left, right):
            return _product(operator.matmul, left, right)
        case "addcmul", (start, left, right) if not kwargs:
            return _add(start, left * right)
        case "addmm" | "baddbmm", (bias, left, right) if not kwargs:
            return _add(bias, left @ right)
        case "linear", (left, weight, *rest):
            bias = rest[0] if rest else kwargs.get("bias")
            return left @ weight.mT if bias is None else _add(bias, left @ weight.mT)
        case "cat", (parts, *rest):
            wanted, terms = _wanted(*parts), list(map(_terms, parts))
            keys = [key for key in wanted if any(key in each for each in terms)]
            filled = {key: [each.get(key, torch.zeros_like(each[()])) for each in terms] for key in keys}
            return Jet({key: torch.cat(each, *rest, **kwargs) for key, each in filled.items()}, wanted)
        case _, (Jet() as jet,) if {*kwargs.values()} <= {None, False, "none"} and (result := _elementwise(name, jet)):
            return result
    raise UserError(
        f"The network applies `{name}` to what depends on the coordinates, and physics cannot differentiate that. "
        "It can: linear layers, sums, products, reshaping, silu, gelu, tanh, sigmoid, sin and cos."
    )
