"""Short names for the types that recur throughout the package."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]

# SciPy, pandas and scikit-learn ship no types, so these three only document intent.
Matrix: TypeAlias = Any  # a float64 array or a CSR array
TableLike: TypeAlias = Any  # a frame, an array, a sparse matrix or a list of rows
Estimator: TypeAlias = Any  # anything with scikit-learn's classifier interface

Row: TypeAlias = dict[str, Any]  # one line of a result's table, by heading
Json: TypeAlias = dict[str, Any]  # what `--json` prints
Seed: TypeAlias = int | np.random.RandomState | None
