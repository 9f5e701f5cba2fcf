"""Great-circle distances."""

import math

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.kernels.inputs import Rows, as_rows, column_names
from clusterkit.kernels.metrics.metric import Plan
from clusterkit.kernels.metrics.numeric import NumericMetric
from clusterkit.kernels.precision import DOUBLE
from clusterkit.kernels.types import Data

EARTH_RADIUS = 6_371_008.8  # The mean, in metres.


class Places(NumericMetric):
    """(latitude, longitude): in `degrees` on the Earth, or in radians on the unit sphere."""

    def __init__(self, degrees: bool, /) -> None:
        self.degrees = degrees

    def read(self, X: Data, name: str, run: native.Run) -> Rows:
        rows = as_rows(X, name, run, may_be_empty=True)
        if rows.shape[1] != 2:
            raise ValueError(f"{name} must have 2 columns, latitude and longitude; got {rows.shape[1]}.")
        first, second = (str(column).lower() for column in column_names(X) or (0, 1))
        if ("lon" in first or "lng" in first) and "lat" in second:
            raise ValueError(f"{name} has the columns {first!r} and {second!r}, but latitude must come first.")
        quarter = 90 if self.degrees else math.pi / 2 + 1e-6
        for column, (what, most) in enumerate([("latitude", quarter), ("longitude", 4 * quarter)]):
            if rows.magnitude > most and (sizes := np.abs(rows.values[:, column])).max() > most:
                hint = "Are the columns swapped?" if self.degrees else "For degrees, use metric='geo'."
                row = sizes.argmax()
                raise ValueError(
                    f"{name} has the {what} {rows.values[row, column]} at row {row}, beyond ±{most:.3g}. {hint}"
                )
        return rows

    def space(self, items: Rows, plan: Plan, run: native.Run) -> native.Space:
        places = items.values.astype(DOUBLE, copy=False)
        return native.sphere_space(places, self.degrees, EARTH_RADIUS if self.degrees else 1, run)
