"""Pictures of clusterings, with matplotlib (the extra `plot`).

Each function draws on `ax`, or in a new figure, and returns the Axes. A label has the same colour in all of them.
"""

from clusterkit.plot.cells import grid_cells, u_matrix
from clusterkit.plot.density import condensed_tree, reachability
from clusterkit.plot.hierarchy import dendrogram
from clusterkit.plot.points import scatter, spanning_tree
from clusterkit.plot.quality import k_distance, scores, silhouette

__all__ = [
    "condensed_tree",
    "dendrogram",
    "grid_cells",
    "k_distance",
    "reachability",
    "scatter",
    "scores",
    "silhouette",
    "spanning_tree",
    "u_matrix",
]
