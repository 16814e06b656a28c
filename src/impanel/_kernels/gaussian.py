"""The two loops of a Gaussian kernel machine that BLAS does not offer."""

from functools import partial

from .._typing import Floats, Ints
from .jit import kernel

_fused_kernel = partial(kernel, fastmath={"contract"})  # fuses multiply-adds, and reorders nothing

_LEAST_POWER = -50.0  # smaller similarities count as zero
_SQUARINGS = 9


@_fused_kernel
def to_gaussian(products: Floats, row_norms: Floats, column_norms: Floats, gamma: float) -> None:
    """Turn dot products into `exp(-gamma * squared distance)`, in place, to within 1e-12.

    A short series for a small root of the power, squared back, runs on vector instructions,
    which a call of `exp` does not.
    """
    for i in range(len(products)):
        row, norm = products[i], row_norms[i]
        for j in range(len(row)):
            power = gamma * (2 * row[j] - norm - column_norms[j])
            x = (power if power < 0 else 0.0) * 0.5**_SQUARINGS
            value = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120)))))
            for _ in range(_SQUARINGS):
                value *= value
            row[j] = value if power > _LEAST_POWER else 0.0


@_fused_kernel
def add_product(starts: Ints, columns: Ints, values: Floats, dense: Floats, sums: Floats) -> None:
    """`sums += A @ dense`, for the CSR matrix A."""
    for i in range(len(starts) - 1):
        row, at, stop = sums[i], starts[i], starts[i + 1]
        while at + 4 <= stop:  # four terms for each pass over `row`
            a, b, c, d = values[at], values[at + 1], values[at + 2], values[at + 3]
            p, q = dense[columns[at]], dense[columns[at + 1]]
            r, s = dense[columns[at + 2]], dense[columns[at + 3]]
            for j in range(len(row)):
                row[j] = row[j] + a * p[j] + b * q[j] + c * r[j] + d * s[j]
            at += 4
        for rest in range(at, stop):
            a, p = values[rest], dense[columns[rest]]
            for j in range(len(row)):
                row[j] += a * p[j]
