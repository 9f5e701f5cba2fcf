"""Whether the rows have any structure."""

import numpy as np
from scipy.special import expit, logsumexp

from clusterkit.base.estimator import Seed, as_random_state
from clusterkit.kernels.agglomeration import centered
from clusterkit.kernels.inputs import as_rows
from clusterkit.kernels.neighbors import knn
from clusterkit.kernels.parameters import check_integer
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data


def hopkins(X: Data, *, sample_size: int | None = None, random_state: Seed = None, n_jobs: int | None = None) -> float:
    """Hopkins's (1954) statistic: about 1/2 for uniform rows, near 1 for clustered ones, and lower for a lattice.

    It is Σuᵈ / (Σuᵈ + Σwᵈ), where u is the distance to the nearest row from m random points in the rows' bounding box,
    w is that from m random rows, and d counts the columns that vary. Uniform rows in few dimensions give about
    Beta(m, m). Anything but uniform scores high, a single Gaussian and repeated rows too; `select_k` has a
    stricter test.

    Parameters
    ----------
    X : array-like of shape (n, d)
    sample_size : int, optional
        m; a tenth of the rows by default.
    random_state : int, RandomState or Generator, optional
    n_jobs : int, optional
    """
    with running(n_jobs) as run:
        given = as_rows(X, "X", run)
    # The statistic has no unit, so rows whose differences could overflow are scaled down.
    rows = centered(given.values * 2.0**-600 if given.magnitude > 1e300 else given.values)
    n, low, high, random = len(rows), rows.min(axis=0), rows.max(axis=0), as_random_state(random_state)
    m = max(n // 10, 1) if sample_size is None else check_integer(sample_size, "sample_size", 1, n)
    if not (d := np.count_nonzero(high > low)):
        raise ValueError("X needs at least two different rows.")
    probes = np.r_[random.uniform(low, high, (m, len(low))), rows[random.choice(n, m, replace=False)]]
    distances = knn(rows, probes, 2, n_jobs=n_jobs)[0]
    with np.errstate(divide="ignore"):
        return float(expit(logsumexp(d * np.log(distances[:m, 0])) - logsumexp(d * np.log(distances[m:, 1]))))
