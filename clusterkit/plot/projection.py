"""Places on the page for rows of any width."""

from typing import Any

import numpy as np

from clusterkit.kernels.inputs import as_array, column_names, is_sparse, read_rows
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, Floats


def project(X: Data) -> tuple[Floats, list[str]]:
    """One or two coordinates for each row, and their titles. Wider rows give their principal components."""
    if not is_sparse(X) and not hasattr(X, "columns") and (array := as_array(X, "X")).ndim == 1:
        X = array[:, None]
    with running(None) as run:
        values: Any = read_rows(X, "X", run).data
    if is_sparse(values) and min(values.shape) <= 2:
        values = values.toarray()
    if values.shape[1] <= 2:
        return values, [str(name) for name in column_names(X) or ["x0", "x1"][: values.shape[1]]]
    places, shares = _principal_components(values)
    return places, [f"component {i} ({share:.0%} of the variance)" for i, share in enumerate(shares, 1)]


def _principal_components(values: Any) -> tuple[Floats, Any]:
    from sklearn.decomposition import PCA

    if is_sparse(values):  # Centring would fill it in, so that is left to the solver.
        values = values.astype(np.float64)
        scale = (values.max(axis=0) - values.min(axis=0)).max()
    else:  # The solver's own centring loses digits far from the origin.
        values = values - values[0]
        scale = max(values.max(), -values.min())
    if scale == 0:
        return np.zeros((values.shape[0], 2)), (0, 0)
    values /= scale
    model = PCA(2, svd_solver="arpack" if is_sparse(values) else "auto", random_state=0)
    return model.fit_transform(values) * scale, model.explained_variance_ratio_
