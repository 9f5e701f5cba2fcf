"""Fast, exact clustering.

Kernels such as `cdist` are functions that need NumPy alone. Estimators such as `KMeans` follow scikit-learn, which
is imported when the first of them is used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from clusterkit.kernels.assignment import assign
from clusterkit.kernels.distances import cdist, pdist
from clusterkit.kernels.grid import grid_count
from clusterkit.kernels.hierarchy import cut, linkage
from clusterkit.kernels.metrics.gower import Gower
from clusterkit.kernels.neighbors import NeighborIndex, knn, radius_neighbors
from clusterkit.kernels.proximity import proximity_graph
from clusterkit.kernels.runtime import get_include, show_config
from clusterkit.kernels.scaling import standardize
from clusterkit.kernels.spanning import minimum_spanning_tree

__version__ = "0.1.0"
__all__ = [
    "ARHP",
    "CACTUS",
    "CLARA",
    "CLARANS",
    "CLIQUE",
    "COBWEB",
    "CURE",
    "DBCLASD",
    "DBSCAN",
    "DIANA",
    "HCS",
    "HDBSCAN",
    "ISODATA",
    "OPTICS",
    "PDDP",
    "ROCK",
    "SOM",
    "STING",
    "STIRR",
    "AgglomerativeClustering",
    "Birch",
    "BisectingKMeans",
    "BondEnergy",
    "Chameleon",
    "CliqueCover",
    "ClusterIndex",
    "CompetitiveLearning",
    "ConceptualClustering",
    "ConstrainedKMeans",
    "Description",
    "DeviationOutliers",
    "DistanceOutliers",
    "DynamicClustering",
    "Explanation",
    "FuzzyCMeans",
    "FuzzyCShells",
    "FuzzyRules",
    "GaussianMixture",
    "GeneticClustering",
    "Genie",
    "GirvanNewman",
    "Gower",
    "HistogramModes",
    "HybridClustering",
    "IncrementalDBSCAN",
    "KMeans",
    "KMeans1D",
    "KMedoids",
    "KModes",
    "KPrototypes",
    "Leiden",
    "LocalOutlierFactor",
    "MSTClustering",
    "MahalanobisKMeans",
    "MeanShift",
    "MiniBatchKMeans",
    "MutualNeighborClustering",
    "NearestNeighborClustering",
    "NeighborCover",
    "NeighborIndex",
    "OptiGrid",
    "ProximityGraphClustering",
    "Selection",
    "SelectionWarning",
    "SpectralClustering",
    "StatisticalOutliers",
    "SymbolicClustering",
    "WaveCluster",
    "assign",
    "calinski_harabasz_score",
    "category_utility",
    "cdist",
    "conductance",
    "cophenetic_correlation",
    "cut",
    "davies_bouldin_score",
    "dbcv_score",
    "describe",
    "dunn_score",
    "explain",
    "get_include",
    "graph_density",
    "grid_count",
    "hopkins",
    "knn",
    "linkage",
    "local_cluster",
    "minimum_spanning_tree",
    "modularity",
    "pdist",
    "proximity_graph",
    "radius_neighbors",
    "relative_density",
    "select_k",
    "show_config",
    "silhouette_samples",
    "silhouette_score",
    "standardize",
    "suggest_eps",
]

_SUBPACKAGES = ("distributed", "plot")  # Each needs an extra, so `import *` leaves them out.
_LAZY = {
    "ARHP": "categorical.arhp",
    "BondEnergy": "categorical.bond_energy",
    "CACTUS": "categorical.cactus",
    "KModes": "categorical.kmodes",
    "KPrototypes": "categorical.kprototypes",
    "ROCK": "categorical.rock",
    "STIRR": "categorical.stirr",
    "DBSCAN": "density.dbscan",
    "HDBSCAN": "density.hdbscan",
    "IncrementalDBSCAN": "density.incremental_dbscan",
    "MeanShift": "density.mean_shift",
    "OPTICS": "density.optics",
    "CliqueCover": "graph.clique_cover",
    "GirvanNewman": "graph.girvan_newman",
    "HCS": "graph.hcs",
    "Leiden": "graph.leiden",
    "local_cluster": "graph.local",
    "NeighborCover": "graph.neighbor_cover",
    "ProximityGraphClustering": "graph.proximity_clustering",
    "conductance": "graph.scores",
    "graph_density": "graph.scores",
    "modularity": "graph.scores",
    "relative_density": "graph.scores",
    "SpectralClustering": "graph.spectral",
    "CLIQUE": "grid.clique",
    "DBCLASD": "grid.dbclasd",
    "HistogramModes": "grid.histogram_modes",
    "OptiGrid": "grid.optigrid",
    "STING": "grid.sting",
    "WaveCluster": "grid.wavecluster",
    "AgglomerativeClustering": "hierarchical.agglomerative",
    "Birch": "hierarchical.birch",
    "Chameleon": "hierarchical.chameleon",
    "CURE": "hierarchical.cure",
    "DIANA": "hierarchical.diana",
    "Genie": "hierarchical.genie",
    "MSTClustering": "hierarchical.mst_clustering",
    "MutualNeighborClustering": "hierarchical.mutual_neighbors",
    "NearestNeighborClustering": "hierarchical.nearest_neighbor",
    "PDDP": "hierarchical.pddp",
    "COBWEB": "model.cobweb",
    "category_utility": "model.cobweb",
    "CompetitiveLearning": "model.competitive",
    "ConceptualClustering": "model.conceptual",
    "DynamicClustering": "model.dynamic",
    "FuzzyCMeans": "model.fuzzy_cmeans",
    "FuzzyCShells": "model.fuzzy_cshells",
    "GaussianMixture": "model.gaussian_mixture",
    "MahalanobisKMeans": "model.mahalanobis",
    "SOM": "model.som",
    "SymbolicClustering": "model.symbolic",
    "DeviationOutliers": "outliers.deviation",
    "DistanceOutliers": "outliers.distance",
    "LocalOutlierFactor": "outliers.lof",
    "StatisticalOutliers": "outliers.statistical",
    "BisectingKMeans": "partitional.bisecting_kmeans",
    "CLARA": "partitional.clara",
    "CLARANS": "partitional.clarans",
    "ConstrainedKMeans": "partitional.constrained",
    "GeneticClustering": "partitional.genetic",
    "HybridClustering": "partitional.hybrid",
    "ISODATA": "partitional.isodata",
    "KMeans": "partitional.kmeans",
    "KMeans1D": "partitional.kmeans_1d",
    "KMedoids": "partitional.kmedoids",
    "MiniBatchKMeans": "partitional.minibatch_kmeans",
    "describe": "description.summary",
    "explain": "description.rules",
    "ClusterIndex": "description.retrieval",
    "cophenetic_correlation": "evaluation.cophenetic",
    "suggest_eps": "evaluation.radius",
    "calinski_harabasz_score": "evaluation.scatter",
    "davies_bouldin_score": "evaluation.scatter",
    "Selection": "evaluation.selection",
    "SelectionWarning": "evaluation.selection",
    "select_k": "evaluation.selection",
    "dbcv_score": "evaluation.separation",
    "dunn_score": "evaluation.separation",
    "silhouette_samples": "evaluation.silhouette",
    "silhouette_score": "evaluation.silhouette",
    "hopkins": "evaluation.tendency",
    "Description": "description.overview",
    "Explanation": "description.rules",
    "FuzzyRules": "description.fuzzy",
}

if TYPE_CHECKING:
    from clusterkit import plot as plot
    from clusterkit.categorical.arhp import ARHP
    from clusterkit.categorical.bond_energy import BondEnergy
    from clusterkit.categorical.cactus import CACTUS
    from clusterkit.categorical.kmodes import KModes
    from clusterkit.categorical.kprototypes import KPrototypes
    from clusterkit.categorical.rock import ROCK
    from clusterkit.categorical.stirr import STIRR
    from clusterkit.density.dbscan import DBSCAN
    from clusterkit.density.hdbscan import HDBSCAN
    from clusterkit.density.incremental_dbscan import IncrementalDBSCAN
    from clusterkit.density.mean_shift import MeanShift
    from clusterkit.density.optics import OPTICS
    from clusterkit.description.fuzzy import FuzzyRules
    from clusterkit.description.overview import Description
    from clusterkit.description.retrieval import ClusterIndex
    from clusterkit.description.rules import Explanation, explain
    from clusterkit.description.summary import describe
    from clusterkit.evaluation.cophenetic import cophenetic_correlation
    from clusterkit.evaluation.radius import suggest_eps
    from clusterkit.evaluation.scatter import calinski_harabasz_score, davies_bouldin_score
    from clusterkit.evaluation.selection import Selection, SelectionWarning, select_k
    from clusterkit.evaluation.separation import dbcv_score, dunn_score
    from clusterkit.evaluation.silhouette import silhouette_samples, silhouette_score
    from clusterkit.evaluation.tendency import hopkins
    from clusterkit.graph.clique_cover import CliqueCover
    from clusterkit.graph.girvan_newman import GirvanNewman
    from clusterkit.graph.hcs import HCS
    from clusterkit.graph.leiden import Leiden
    from clusterkit.graph.local import local_cluster
    from clusterkit.graph.neighbor_cover import NeighborCover
    from clusterkit.graph.proximity_clustering import ProximityGraphClustering
    from clusterkit.graph.scores import conductance, graph_density, modularity, relative_density
    from clusterkit.graph.spectral import SpectralClustering
    from clusterkit.grid.clique import CLIQUE
    from clusterkit.grid.dbclasd import DBCLASD
    from clusterkit.grid.histogram_modes import HistogramModes
    from clusterkit.grid.optigrid import OptiGrid
    from clusterkit.grid.sting import STING
    from clusterkit.grid.wavecluster import WaveCluster
    from clusterkit.hierarchical.agglomerative import AgglomerativeClustering
    from clusterkit.hierarchical.birch import Birch
    from clusterkit.hierarchical.chameleon import Chameleon
    from clusterkit.hierarchical.cure import CURE
    from clusterkit.hierarchical.diana import DIANA
    from clusterkit.hierarchical.genie import Genie
    from clusterkit.hierarchical.mst_clustering import MSTClustering
    from clusterkit.hierarchical.mutual_neighbors import MutualNeighborClustering
    from clusterkit.hierarchical.nearest_neighbor import NearestNeighborClustering
    from clusterkit.hierarchical.pddp import PDDP
    from clusterkit.model.cobweb import COBWEB, category_utility
    from clusterkit.model.competitive import CompetitiveLearning
    from clusterkit.model.conceptual import ConceptualClustering
    from clusterkit.model.dynamic import DynamicClustering
    from clusterkit.model.fuzzy_cmeans import FuzzyCMeans
    from clusterkit.model.fuzzy_cshells import FuzzyCShells
    from clusterkit.model.gaussian_mixture import GaussianMixture
    from clusterkit.model.mahalanobis import MahalanobisKMeans
    from clusterkit.model.som import SOM
    from clusterkit.model.symbolic import SymbolicClustering
    from clusterkit.outliers.deviation import DeviationOutliers
    from clusterkit.outliers.distance import DistanceOutliers
    from clusterkit.outliers.lof import LocalOutlierFactor
    from clusterkit.outliers.statistical import StatisticalOutliers
    from clusterkit.partitional.bisecting_kmeans import BisectingKMeans
    from clusterkit.partitional.clara import CLARA
    from clusterkit.partitional.clarans import CLARANS
    from clusterkit.partitional.constrained import ConstrainedKMeans
    from clusterkit.partitional.genetic import GeneticClustering
    from clusterkit.partitional.hybrid import HybridClustering
    from clusterkit.partitional.isodata import ISODATA
    from clusterkit.partitional.kmeans import KMeans
    from clusterkit.partitional.kmeans_1d import KMeans1D
    from clusterkit.partitional.kmedoids import KMedoids
    from clusterkit.partitional.minibatch_kmeans import MiniBatchKMeans
else:

    def __getattr__(name: str) -> object:
        if name in _SUBPACKAGES:
            return import_module(f"clusterkit.{name}")
        if name not in _LAZY:
            raise AttributeError(f"module 'clusterkit' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"clusterkit.{_LAZY[name]}"), name)
        return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
