"""Rows in consecutive groups, and a regression that is fitted apart within each."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from historybias.common.arrays import Bools, Floats, Ints

_RIDGE = 1e-9  # Lets a smoother's terms repeat each other.


@dataclass(frozen=True, eq=False)
class Groups:
    """`bounds` holds the first row of each group, then the number of rows. No group is empty."""

    bounds: Ints

    @classmethod
    def of(cls, codes: Ints) -> Self:
        """A group for each stretch of equal codes."""
        changes = np.flatnonzero(codes[1:] != codes[:-1]) + 1
        return cls(
            np.concatenate([[0], changes, [len(codes)]]) if len(codes) else np.zeros(1, dtype=np.int64)
        )

    @cached_property
    def sizes(self) -> Ints:
        return self.bounds[1:] - self.bounds[:-1]

    @cached_property
    def slices(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise(self.bounds.tolist())]

    @cached_property
    def firsts(self) -> Ints:
        return self.bounds[:-1]

    def sum(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.add.reduceat(values, self.firsts)

    def mean(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(self.sum(values) / self.sizes)

    def median(self, values: Floats) -> Floats:
        ordered = values.copy()
        for _, stack in self._stacks(ordered):
            stack.sort()
        return np.asarray(
            (ordered[self.firsts + self.sizes // 2] + ordered[self.firsts + (self.sizes - 1) // 2]) / 2
        )

    def each_row(self, values: NDArray[Any]) -> NDArray[Any]:
        """A value for each group, repeated for its rows."""
        return values.repeat(self.sizes, axis=0)

    def products(self, left: Floats, right: Floats) -> Floats:
        """left' right, over each group's rows."""
        products = np.empty((len(self.sizes), left.shape[1], right.shape[1]), left.dtype)
        for own, a, b in self._stacks(left, right):
            np.matmul(a.mT, b, out=products[own])
        return products.astype(np.float64, copy=False)

    def times(self, values: Floats, matrices: Floats, order: Literal["C", "F"] = "F") -> Floats:
        """Each group's rows of `values`, times its own matrix."""
        product = np.empty((len(values), matrices.shape[-1]), values.dtype, order)
        for own, stack, out in self._stacks(values, product):
            np.matmul(stack, matrices[own].astype(values.dtype, copy=False), out=out)
        return product

    def _stacks(self, *arrays: Floats) -> Iterator[tuple[Any, ...]]:
        """Neighbouring groups of one size, and views of their rows with an axis for the group."""
        for own, rows, shape in self._alike:
            yield own, *(a[rows].reshape(*shape, *a.shape[1:]) for a in arrays)

    @cached_property
    def _alike(self) -> list[tuple[slice, slice, tuple[int, int]]]:
        bounds, sizes = self.bounds.tolist(), self.sizes.tolist()
        return [
            (own, slice(bounds[own.start], bounds[own.stop]), (own.stop - own.start, sizes[own.start]))
            for own in Groups.of(self.sizes).slices
        ]


@dataclass(frozen=True, eq=False)
class Smoother:
    """Least squares on `terms` within each group.

    `inverses` holds the inverse of each group's terms' products, and `ranks` how many of its terms differ.
    """

    groups: Groups
    terms: Floats
    inverses: Floats
    ranks: Floats

    @classmethod
    def of(cls, groups: Groups, terms: Floats, counts: Ints) -> Self:
        """Each group uses its own count of the first columns of `terms`."""
        used = np.arange(terms.shape[1]) < counts[:, None]
        used = used[:, :, None] & used[:, None, :]
        precise = terms.astype(np.float64, copy=False)
        products = groups.products(precise, precise) * used
        ridge = _RIDGE * groups.sizes[:, None, None] * np.eye(terms.shape[1])
        inverses = np.linalg.inv(products + ridge) * used
        return cls(groups, terms, inverses, (inverses * products).sum(axis=(1, 2)))

    def fitted(self, values: Floats) -> Floats:
        """The fit to `values`, or to each of its columns."""
        columns = values if values.ndim == 2 else values[:, None]
        terms = self.terms.astype(values.dtype, copy=False)
        coefficients = self.inverses @ self.groups.products(terms, columns)
        fit = self.groups.times(terms, coefficients, "F" if values.flags.f_contiguous else "C")
        return fit.reshape(values.shape)

    def remove(self, values: Floats) -> Floats:
        """Subtract the fit from `values`, in place."""
        values -= self.fitted(values)
        return values

    def select(self, chosen: Bools) -> "Smoother":
        """The same for some of the groups."""
        if chosen.all():
            return self
        groups = Groups(np.append(0, self.groups.sizes[chosen].cumsum()))
        terms = self.terms[self.groups.each_row(chosen)]
        return Smoother(groups, terms, self.inverses[chosen], self.ranks[chosen])
