"""The result of `describe`, and how it prints."""

import copy
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clusterkit.description.features import column_text, number_text, time_text
from clusterkit.description.profiles import Contrast
from clusterkit.description.report import Page, Report, counted, shortened
from clusterkit.kernels.types import Doubles, Indices

_MOST_CLUSTERS = 20  # That are printed.


class Description(Report):
    """What `describe` found. Arrays and lists have an entry for each cluster, in the order of `labels`.

    Attributes
    ----------
    labels : list
    sizes : ndarray
    n_noise : int
    centroids : ndarray, sparse array or None
        Means, and the commonest levels of categories, under `columns`. None for items without columns.
    medoids : ndarray
        The rows of the least summed distance to their fellows. For strings, `examples` holds their texts.
    radii, max_radii : ndarray
        The root mean square and the largest of the distances to the `center`, which is "centroid" or "medoid".
    diameters, max_diameters : ndarray
        The same of the distances between two members; 0 for a single row.
    distant, boundary : list of ndarray
        Rows that are spread far apart, and rows on the rim.
    estimated : dict of ndarray
        By the name of an attribute, the clusters for which it is an estimate. Empty if all is exact.
    """

    __module__ = "clusterkit"  # Pickles name the public path.

    labels: list[Any]
    sizes: Indices
    n_noise: int
    metric: str
    columns: list[Any]
    center: str
    centroids: Any
    medoids: Indices
    examples: list[str] | None
    radii: Doubles
    max_radii: Doubles
    diameters: Doubles
    max_diameters: Doubles
    distant: list[Indices]
    boundary: list[Indices]
    estimated: dict[str, NDArray[np.bool_]]
    _contrasts: list[list[tuple[Any, ...]]]
    _bridged = False  # Whether some rows may have no column in common.

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def features(self) -> list[list[Contrast]]:
        """What sets each cluster apart from all other rows, strongest first."""
        return [list(map(Contrast._make, found)) for found in self._contrasts]

    def _figures(self) -> dict[str, tuple[str, Doubles]]:
        names = {"radius": "radii", "max_radius": "max_radii", "diameter": "diameters", "max_diameter": "max_diameters"}
        return {heading: (name, getattr(self, name)) for heading, name in names.items()}

    def _columns(self) -> dict[str, Any]:
        columns = {"cluster": self.labels, "size": self.sizes, "medoid": self.medoids}
        if self.examples is not None:
            columns["example"] = self.examples
        columns |= {heading: values for heading, (_, values) in self._figures().items()}
        if isinstance(self.centroids, np.ndarray):
            for key, values in zip(self.columns, self.centroids.T, strict=True):
                columns[f"centroid_{column_text(key)}"] = values.tolist()
        return copy.deepcopy(columns) | {
            "features": ["; ".join(map(str, found)) for found in self.features],
            "distant": [rows.tolist() for rows in self.distant],
            "boundary": [rows.tolist() for rows in self.boundary],
            "estimated": [", ".join(name for name, at in self.estimated.items() if at[j]) for j in range(len(self))],
        }

    def _page(self) -> Page:
        lines, details, notes = [], [], []
        for j in np.sort(np.argsort(-self.sizes, kind="stable")[:_MOST_CLUSTERS]):
            marks = {name: "~" for name, at in self.estimated.items() if at[j]}
            line = {"cluster": shortened(self.labels[j], 30), "size": f"{self.sizes[j]:,}"}
            line["medoid"] = f"{marks.get('medoids', '')}row {self.medoids[j]}"
            for heading, (name, values) in self._figures().items():
                line[heading.replace("_", " ")] = marks.get(name, "") + number_text(values[j], values[j])
            lines.append(line | ({"example": shortened(self.examples[j])} if self.examples else {}))
            more = {"centroid": self._centroid_text(j)} if isinstance(self.centroids, np.ndarray) else {}
            if any(self._contrasts):
                more["set apart by"] = "; ".join(shortened(Contrast(*found), 100) for found in self._contrasts[j])
            details.append(more)
        if len(self) > _MOST_CLUSTERS:
            notes.append(f"These are the {_MOST_CLUSTERS} largest clusters; to_frame() has all.")
        if lines:
            unit = ", in metres" * (self.metric == "geo")
            notes.append(f"Radius (about the {self.center}) and diameter are root mean squares{unit}.")
        if self._bridged:
            notes.append("Every column has gaps. Rows that have no column in common count as 1 apart.")
        if self.estimated:
            notes.append("~ marks an estimate; exact=True compares all pairs.")
        title = f"{counted(len(self), 'cluster')} of {counted(int(self.sizes.sum()), 'row')}"
        return Page(f"{title}, and {counted(self.n_noise, 'noise row')}; metric: {self.metric}", lines, details, notes)

    def _centroid_text(self, j: int, most: int = 8) -> str:
        cells = []
        for key, values in zip(self.columns[:most], self.centroids.T, strict=False):
            if (value := values[j]) is None or value != value:
                value = "missing"
            elif self.metric in ("geo", "haversine"):
                value = number_text(round(value, 5 if self.metric == "geo" else 7))
            elif isinstance(value, float):
                others = values[:: len(values) // 100 + 1]
                spread = max((abs(other - value) for other in others if isinstance(other, float)), default=0)
                value = number_text(value, spread or self.radii[j] or abs(value))
            elif isinstance(value, datetime):
                value = time_text(value.replace(microsecond=0))
            elif isinstance(value, timedelta):
                value = time_text(
                    timedelta(seconds=round(seconds)) if abs(seconds := value.total_seconds()) > 60 else value
                )
            cells.append(f"{shortened(column_text(key), 30)} = {shortened(value, 30)}")
        return ", ".join(cells + ["..."] * (len(self.columns) > most))
