"""Rows in consecutive groups, and a regression that is fitted apart within each."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from historybias.common.arrays import Floats, Ints

_RANK_TOLERANCE = 1e-9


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
        return np.diff(self.bounds)

    @cached_property
    def slices(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise(self.bounds.tolist())]

    @property
    def firsts(self) -> Ints:
        return self.bounds[:-1]

    def sum(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.add.reduceat(values, self.firsts, dtype=np.result_type(values, 0))

    def mean(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(self.sum(values) / self.sizes)

    def median(self, values: Floats) -> Floats:
        ordered = np.concatenate([values[:0], *(np.sort(values[rows]) for rows in self.slices)])
        return np.asarray(
            (ordered[self.firsts + self.sizes // 2] + ordered[self.firsts + (self.sizes - 1) // 2]) / 2
        )

    def each_row(self, values: NDArray[Any]) -> NDArray[Any]:
        """A value for each group, repeated for its rows."""
        return np.repeat(values, self.sizes, axis=0)


@dataclass(frozen=True, eq=False)
class Smoother:
    """Least squares within each group. `bases` holds each group's terms as orthonormal columns."""

    groups: Groups
    bases: list[Floats]

    @classmethod
    def of(cls, groups: Groups, terms: Floats, counts: list[int]) -> Self:
        """Each group uses its own count of the first columns of `terms`. Repeated terms do no harm."""
        own = [terms[rows] for rows in groups.slices]
        used = np.arange(terms.shape[1]) < np.array(counts)[:, None]
        products = np.array([part.T @ part for part in own]) * used[:, :, None] * used[:, None, :]
        powers, directions = np.linalg.eigh(products)
        kept = powers > _RANK_TOLERANCE * powers[:, -1:]
        directions = directions / np.sqrt(np.where(kept, powers, 1))[:, None, :]
        return cls(
            groups, [part @ turn[:, keep] for part, turn, keep in zip(own, directions, kept, strict=True)]
        )

    @property
    def ranks(self) -> Ints:
        return np.array([basis.shape[1] for basis in self.bases])

    def fitted(self, values: Floats) -> Floats:
        """The fit to one value for each row."""
        fit = np.empty_like(values)
        for rows, basis in zip(self.groups.slices, self.bases, strict=True):
            np.matmul(basis, basis.T @ values[rows], out=fit[rows])
        return fit

    def remove(self, values: Floats) -> Floats:
        """Subtract the fit from each column of `values`, in place."""
        by_column = values.flags.f_contiguous
        for rows, basis in zip(self.groups.slices, self.bases, strict=True):
            part = values[rows]
            part -= (part.T @ basis @ basis.T).T if by_column else basis @ (basis.T @ part)
        return values

    def select(self, chosen: Ints) -> "Smoother":
        """The same for some of the groups."""
        bounds = np.append(0, np.cumsum(self.groups.sizes[chosen]))
        return Smoother(Groups(bounds), [self.bases[index] for index in chosen.tolist()])
