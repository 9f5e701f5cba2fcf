from collections.abc import Callable
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

type _Floats = NDArray[Any]  # C-ordered float32 or float64, alike within a call.
type _Doubles = NDArray[np.float64]
type _Ids = NDArray[np.int32]
type _Indices = NDArray[np.int64]

INSTRUCTION_SET: str
RUNNABLE_INSTRUCTION_SETS: tuple[str, ...]
COMPILER: str
SQUARABLE32: tuple[float, float]
SQUARABLE64: tuple[float, float]

class Run:
    def __init__(self, n_jobs: int, progress: Callable[[str, int, int], None] | None, /) -> None: ...
    @property
    def progress(self) -> Callable[[str, int, int], None] | None: ...
    def quiet(self) -> Run: ...

def thread_count(n_jobs: int, /) -> int: ...
def share_cores_with_siblings() -> None: ...
def cpu_quota(root: str, /) -> float: ...
def available_memory(root: str, /) -> float: ...

class Formula(Enum):
    SQUARED = 0
    CITYBLOCK = 1
    CHEBYSHEV = 2
    MINKOWSKI = 3
    CANBERRA = 4
    BRAYCURTIS = 5
    HAMMING = 6
    DOT = 7
    GOWER = 8

class StringMetric(Enum):
    LEVENSHTEIN = 0
    HAMMING = 1
    NORMALIZED_LEVENSHTEIN = 2
    PREFIX = 3
    SUBSTRING = 4
    JARO_WINKLER = 5

class GapForm(Enum):
    PLAIN = 0
    ROOT = 1
    JACCARD = 2
    DICE = 3
    ROGERS_TANIMOTO = 4
    SOKAL_SNEATH = 5

class Layout(Enum):
    RECTANGLE = 0
    SYMMETRIC = 1
    UPPER = 2
    CONDENSED = 3

class Space:  # Space32 or Space64.
    def __len__(self) -> int: ...
    @property
    def cost(self) -> int: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...

def extent(values: _Floats, run: Run, /) -> tuple[float, float]: ...
def typical_gap(a: _Floats, b: _Floats, /) -> float: ...
def spaced_edges(ends: _Floats, bins: int, /) -> _Doubles: ...
def transpose(columns: _Floats, run: Run, /) -> _Floats: ...
def inverse_norms(rows: _Floats, run: Run, /) -> _Doubles: ...
def standardize(rows: _Floats, run: Run, /) -> _Floats: ...
def normalize_rows(rows: _Floats, weights: _Doubles | None, center: bool, out: _Floats, run: Run, /) -> int: ...
def dense_space(
    rows: _Floats,
    weights: _Floats | None,
    magnitude: float,
    formula: Formula,
    root: bool,
    divisor: float,
    power: float,
    /,
) -> Space: ...
def callable_space(items: tuple[Any, ...], function: Callable[[Any, Any], float], /) -> Space: ...
def matrix_space(distances: _Floats, rows: int, columns: int, layout: Layout, /) -> Space: ...
def graph_space(values: _Floats, indices: _Ids, starts: _Indices, columns: int, /) -> Space: ...
def find_asymmetry(square: _Floats, run: Run, /) -> tuple[float, int, int]: ...
def inspect_distances(values: _Floats, run: Run, /) -> tuple[int, bool]: ...
def group_equal_rows(rows: _Floats, run: Run, /) -> tuple[_Indices, _Indices]: ...
def distance_sums(space: Space, items: _Ids, weights: _Doubles | None, run: Run, /) -> _Doubles: ...
def cdist(a: Space, b: Space, out: _Floats, as_integers: bool, run: Run, /) -> None: ...
def pdist(space: Space, out: _Floats, as_integers: bool, run: Run, /) -> None: ...
def nearest_items(queries: Space, centers: Space, run: Run, /) -> tuple[_Ids, _Floats]: ...

class Points: ...  # Points32 or Points64.

def dense_points(rows: _Floats, scales: _Doubles | None, magnitude: float, /) -> Points: ...
def sparse_points(values: _Floats, indices: _Ids, starts: _Indices, columns: int, magnitude: float, /) -> Points: ...
def sparse_squared_distances(
    values: _Floats, indices: _Ids, starts: _Indices, columns: int, centers: _Floats, out: _Floats, run: Run, /
) -> None: ...
def nearest_centers(points: Points, centers: _Floats, measure: bool, run: Run, /) -> tuple[_Ids, _Floats]: ...
def mean_variance(points: Points, weights: _Doubles | None, run: Run, /) -> float: ...
def kmeans_plus_plus(
    points: Points, weights: _Doubles | None, first_draw: float, draws: _Doubles, run: Run, /
) -> _Ids: ...
def lloyd(
    points: Points,
    weights: _Doubles | None,
    centers: _Floats,
    max_iterations: int,
    tolerance: float,
    spherical: bool,
    run: Run,
    /,
) -> tuple[_Ids, float, int, int]: ...
def cluster_means(
    points: Points, weights: _Doubles | None, labels: _Ids, k: int, run: Run, /
) -> tuple[_Doubles, _Doubles, _Doubles]: ...
def refill_empty_clusters(points: Points, labels: _Ids, squares: _Floats, counts: _Indices, /) -> _Ids: ...
def lloyd_on_means(
    find_means: Callable[[], _Doubles],
    mean_variance: float,
    centers: _Floats,
    max_iterations: int,
    tolerance: float,
    spherical: bool,
    run: Run,
    /,
) -> int: ...
def minibatch_step(
    points: Points,
    weights: _Doubles | None,
    rows: _Ids,
    spherical: bool,
    centers: _Doubles,
    counts: _Doubles,
    run: Run,
    /,
) -> float: ...

class Index:  # Index32 or Index64.
    @property
    def pair_count(self) -> int: ...

def make_index(space: Space, run: Run, /) -> Index: ...
def knn(index: Index, queries: Space | None, k: int, radius: float, run: Run, /) -> tuple[_Floats, _Indices]: ...
def count_within(index: Index, queries: Space | None, radius: float, step: int, run: Run, /) -> _Indices: ...
def list_within(
    index: Index,
    queries: Space | None,
    radius: float,
    starts: _Indices,
    ids: _Ids | _Indices,
    distances: _Floats,
    run: Run,
    /,
) -> None: ...
def nearest_earlier(index: Index, radius: float, run: Run, /) -> tuple[_Floats, _Indices]: ...
def core_distances(index: Index, min_samples: int, run: Run, /) -> _Floats: ...

class MstAlgorithm(Enum):
    BORUVKA = 0
    PRIM = 1
    KRUSKAL = 2

type _Edges = tuple[_Indices, _Doubles]

def spanning_tree(
    index: Index,
    algorithm: MstAlgorithm,
    min_samples: int,
    weights: _Doubles | None,
    alpha: float,
    cores: _Doubles | None,
    run: Run,
    /,
) -> _Edges: ...
def merge_along(ends: _Indices, weights: _Doubles, n: int, run: Run, /) -> _Doubles: ...
def cut(matrix: _Doubles, count: int, height: float, run: Run, /) -> _Indices: ...
def components(ends: _Indices, n: int, run: Run, /) -> _Indices: ...
def spread_labels(ends: _Indices, weights: _Doubles, labels: _Indices, run: Run, /) -> None: ...
def genie_order(ends: _Indices, weights: _Doubles, n: int, threshold: float, run: Run, /) -> _Edges: ...
def mutual_neighbor_edges(ids: _Indices, distances: _Doubles, most: int, run: Run, /) -> _Edges: ...
def hdbscan(
    matrix: _Doubles,
    weights: _Doubles | None,
    cores: _Doubles,
    min_cluster_size: float,
    leaves: bool,
    allow_root: bool,
    epsilon: float,
    max_size: float,
    run: Run,
    /,
) -> tuple[_Indices, _Doubles, _Doubles, _Doubles, _Doubles, _Ids, _Doubles]: ...

class Cores:  # Cores32 or Cores64.
    def place(self, queries: Space | None, eps: float, nearest: bool, run: Run, /) -> tuple[_Floats, _Indices]: ...

class IncrementalDbscan:  # IncrementalDbscan32 or IncrementalDbscan64.
    def insert(self, segments: list[Index], run: Run, /) -> bool: ...
    def remove(self, segments: list[Index], items: _Ids, run: Run, /) -> bool: ...
    def find_present(self, ranks: _Indices, /) -> _Ids: ...
    def label_cores(self) -> _Indices: ...

def dbscan(
    index: Index, eps: float, min_samples: float, weights: _Doubles | None, nearest: bool, run: Run, /
) -> tuple[_Indices, NDArray[np.bool_]]: ...
def make_cores(index: Index, labels: _Indices, run: Run, /) -> Cores: ...
def incremental_dbscan(index: Index, eps: float, min_samples: int, run: Run, /) -> IncrementalDbscan: ...
def optics(
    index: Index, min_samples: int, max_eps: float, run: Run, /
) -> tuple[_Indices, _Doubles, _Doubles, _Indices]: ...
def xi_clusters(
    plot: _Doubles,
    predecessors: _Indices,
    xi: float,
    min_samples: int,
    min_cluster_size: int,
    correction: bool,
    run: Run,
    /,
) -> _Indices: ...
def shift_to_modes(
    index: Index, bandwidth: float, max_iterations: int, seeds: _Doubles, run: Run, /
) -> tuple[_Indices, int]: ...
def thin_out(index: Index, radius: float, run: Run, /) -> NDArray[np.bool_]: ...
def are_strings(texts: list[Any], /) -> bool: ...
def encode_strings(texts: list[str], name: str, /) -> tuple[NDArray[np.uint32], _Indices]: ...
def string_space(
    codes: NDArray[np.uint32], starts: _Indices, metric: StringMetric, dtype: np.dtype[Any], /
) -> Space: ...
def ngram_features(
    codes: NDArray[np.uint32], starts: _Indices, longest: int, decay: float, run: Run, /
) -> tuple[_Doubles, _Indices, _Indices]: ...
def sparse_space(
    values: _Doubles,
    keys: _Indices,
    starts: _Indices,
    squared: bool,
    form: GapForm,
    divisor: float,
    dtype: np.dtype[Any],
    /,
) -> Space: ...
def bit_space(words: NDArray[np.uint64], form: GapForm, divisor: float, dtype: np.dtype[Any], /) -> Space: ...
def sphere_space(places: _Doubles, degrees: bool, radius: float, run: Run, /) -> Space: ...
def nearest_among(queries: Space, space: Space, groups: _Ids, run: Run, /) -> tuple[_Ids, _Floats]: ...
def build_medoids(
    space: Space, items: _Ids | None, weights: _Doubles | None, candidates: _Ids, medoids: _Ids, run: Run, /
) -> None: ...
def swap_best(
    space: Space,
    items: _Ids | None,
    weights: _Doubles | None,
    candidates: _Ids,
    medoids: _Ids,
    max_passes: int,
    run: Run,
    /,
) -> int: ...
def swap_eagerly(
    space: Space,
    items: _Ids | None,
    weights: _Doubles | None,
    candidates: _Ids,
    medoids: _Ids,
    max_passes: int,
    run: Run,
    /,
) -> int: ...
def swap_at_random(
    space: Space,
    items: _Ids | None,
    weights: _Doubles | None,
    candidates: _Ids,
    medoids: _Ids,
    offsets: _Ids,
    patience: int,
    run: Run,
    /,
) -> None: ...

type _Codes = NDArray[np.int16]

class MixedPoints:
    def __init__(self, codes: _Codes, numbers: _Doubles, gamma: float, run: Run, /) -> None: ...
    def assign(self, codes: _Codes, numbers: _Doubles, run: Run, /) -> _Ids: ...
    def seed(
        self, codes: _Codes, numbers: _Doubles, weights: _Doubles | None, draws: _Doubles, run: Run, /
    ) -> None: ...
    def lloyd(
        self, codes: _Codes, numbers: _Doubles, weights: _Doubles | None, max_steps: int, run: Run, /
    ) -> tuple[_Ids, float, int]: ...

class Linkage(Enum):
    SINGLE = 0
    COMPLETE = 1
    AVERAGE = 2
    WEIGHTED = 3
    CENTROID = 4
    MEDIAN = 5
    WARD = 6

class Groups:
    def __len__(self) -> int: ...

def link_centers(rows: _Doubles, weights: _Doubles | None, method: Linkage, run: Run, /) -> _Edges: ...
def link_neighbors(
    index: Index, weights: _Doubles | None, cores: _Doubles | None, method: Linkage, run: Run, /
) -> Groups: ...
def link_in_matrix(
    space: Space, groups: Groups | None, weights: _Doubles | None, cores: _Doubles | None, method: Linkage, run: Run, /
) -> _Edges: ...
def link_along(
    lengths: _Doubles,
    indices: _Ids,
    starts: _Indices,
    rows: _Doubles,
    weights: _Doubles | None,
    method: Linkage,
    run: Run,
    /,
) -> _Edges: ...
def measure_edges(space: Space, indices: _Ids, starts: _Indices, run: Run, /) -> _Floats: ...
def diana(space: Space, run: Run, /) -> _Edges: ...
def cure(rows: _Doubles, count: int, shrink: float, run: Run, /) -> _Edges: ...
def scatter(rows: _Doubles, count: int, shrink: float, /) -> _Doubles: ...
def grow_feature_tree(
    points: Points, records: _Doubles, branching: int, threshold: float, most_leaves: int, run: Run, /
) -> tuple[_Doubles, float]: ...

class Rule(Enum):
    CHEAPEST = 0
    SOFTMAX = 1
    FUZZY = 2

class Order(Enum):
    MEANS = 1
    SQUARES = 2
    PRODUCTS = 3

class Components:
    def __init__(self, *parts: _Doubles | None) -> None: ...  # Centres, factors, scales, offsets and radii.

class Lift: ...

def shell_lift(centers: _Doubles, factors: _Doubles | None, radii: _Doubles, /) -> Lift: ...
def assign_to_components(
    points: Points,
    weights: _Doubles | None,
    components: Components,
    rule: Rule,
    m: float,
    out: _Doubles | None,
    run: Run,
    /,
) -> tuple[float, _Ids, _Doubles]: ...
def gather_moments(
    points: Points,
    weights: _Doubles | None,
    components: Components | None,
    rule: Rule,
    m: float,
    labels: _Ids | None,
    order: Order,
    anchors: _Doubles,
    lift: Lift | None,
    previous: Components | None,
    tol: float,
    run: Run,
    /,
) -> tuple[float, bool, _Doubles, _Doubles, _Doubles]: ...
def squares_to_centers(points: Points, centers: _Floats, labels: _Ids, run: Run, /) -> _Floats: ...
def train_units(
    points: Points,
    weights: _Doubles | None,
    rows: _Ids,
    units: _Doubles,
    wins: _Doubles,
    rate: tuple[float, float],
    conscience: bool,
    positions: _Doubles | None,
    sigma: tuple[float, float],
    run: Run,
    /,
) -> None: ...
def count_overlaps(population: _Ids, matings: _Ids, k: int, run: Run, /) -> _Doubles: ...
def breed(
    points: Points,
    weights: _Doubles | None,
    population: _Ids,
    matings: _Ids,
    renamings: _Ids,
    mutations: _Ids,
    lloyd_step: bool,
    out: _Ids,
    run: Run,
    /,
) -> _Doubles: ...
def assign_within_bounds(
    points: Points, rows: _Ids, centers: _Floats, least: _Indices, most: _Indices, prices: _Doubles, run: Run, /
) -> _Ids: ...
def place_groups(
    costs: _Doubles,
    sizes: _Indices,
    rivals: _Ids,
    starts: _Indices,
    least: int,
    most: int,
    free_rows: int,
    gently: bool,
    sweeps: int,
    seed: int,
    labels: _Ids,
    run: Run,
    /,
) -> tuple[bool, _Doubles]: ...
def count_below(breaks: _Doubles, values: _Floats, run: Run, /) -> _Ids: ...
def kmeans_1d(values: _Doubles, weights: _Doubles | None, k: int, run: Run, /) -> tuple[_Indices, _Doubles, float]: ...

type _Flags = NDArray[np.bool_]
type _Symbolic = tuple[_Doubles, _Doubles, NDArray[np.uint64]]

class Cobweb:
    def __init__(self, numeric: int, acuity: float, /) -> None: ...
    def insert(self, values: _Ids, numbers: _Doubles, run: Run, /) -> None: ...
    def predict(self, values: _Ids, numbers: _Doubles, run: Run, /) -> _Indices: ...
    def labels(self, run: Run, /) -> _Indices: ...
    def utility(self, run: Run, /) -> float: ...
    def save(self, run: Run, /) -> tuple[_Ids, _Indices, _Indices, _Ids, _Doubles, _Ids]: ...
    def restore(self, *saved: NDArray[Any]) -> None: ...

def category_utility(
    values: _Ids, numbers: _Doubles, labels: _Indices, k: int, acuity: float, run: Run, /
) -> float: ...
def grow_conjunctions(rows: _Ids, starts: _Indices, ordered: _Flags, conjunctions: _Flags, run: Run, /) -> None: ...
def match_conjunctions(rows: _Ids, conjunctions: _Flags, run: Run, /) -> _Ids: ...
def merge_symbolic(objects: _Symbolic, ranges: _Doubles, word_ends: _Indices, run: Run, /) -> _Edges: ...
def nearest_symbolic(
    objects: _Symbolic, queries: _Symbolic, ranges: _Doubles, word_ends: _Indices, run: Run, /
) -> _Ids: ...
def column_bounds(rows: _Floats, run: Run, /) -> _Doubles: ...
def count_cells(
    rows: _Floats, edges: list[_Doubles], weights: _Doubles | None, run: Run, /
) -> tuple[_Ids, _Doubles, bool]: ...
def look_up_cells(rows: _Floats, edges: list[_Doubles], cells: _Ids, values: _Ids, run: Run, /) -> _Ids: ...
def locate_values(rows: _Floats, edges: list[_Doubles], run: Run, /) -> _Ids: ...
def count_marginals(rows: _Floats, edges: list[_Doubles], weights: _Doubles | None, run: Run, /) -> _Doubles: ...
def connect_cells(cells: _Ids, diagonal: bool, run: Run, /) -> _Ids: ...
def attach_borders(cells: _Ids, counts: _Doubles, labels: _Ids, run: Run, /) -> _Ids: ...
def climb_to_modes(cells: _Ids, counts: _Doubles, ratio: float, significance: float, run: Run, /) -> _Ids: ...
def pool_summaries(parts: _Doubles, weights: _Doubles | None, groups: _Ids, count: int, run: Run, /) -> _Doubles: ...
def find_dense_units(
    located: _Ids, weights: _Doubles | None, bins: int, threshold: float, most_axes: int, most_units: int, run: Run, /
) -> tuple[bool, int, _Ids, _Doubles]: ...
def rows_of_clusters(
    located: _Ids, bins: int, units: _Ids, clusters: _Ids, count: int, run: Run, /
) -> list[_Indices]: ...
def dbclasd(
    rows: _Doubles, distances: _Doubles, ids: _Indices, dimension: int, limits: _Doubles, run: Run, /
) -> tuple[_Ids, _Doubles]: ...
def mark_isolated(index: Index, radius: float, enough: int, run: Run, /) -> _Flags: ...
def most_isolated(index: Index, k: int, mean: bool, count: int, run: Run, /) -> tuple[_Indices, _Doubles]: ...
def mean_over_neighbors(
    ids: _Indices, distances: _Floats | None, first: int, values: _Doubles, run: Run, /
) -> _Doubles: ...
def peel_extremes(values: _Doubles, count: int, /) -> tuple[_Doubles, _Indices]: ...

type _Graph = tuple[_Doubles, _Ids, _Indices]
type _Lists = tuple[_Ids, _Indices]

def leiden(
    graph: _Graph, degrees: _Doubles, resolution: float, passes: int, seed: int, run: Run, /
) -> tuple[_Ids, int]: ...
def highly_connected(graph: _Graph, run: Run, /) -> _Ids: ...
def girvan_newman(graph: _Graph, degrees: _Doubles, run: Run, /) -> tuple[_Edges, _Indices, _Doubles, _Doubles]: ...
def chebyshev_step(
    graph: _Graph, block: _Doubles, scale: float, shift: float, older: _Doubles, run: Run, /
) -> None: ...
def maximal_cliques(graph: _Graph, most: int, run: Run, /) -> _Lists | None: ...
def percolate(items: _Ids, starts: _Indices, n: int, overlap: int, run: Run, /) -> _Ids: ...
def unobstructed_pairs(distances: _Doubles, gabriel: bool, run: Run, /) -> _Lists: ...

class Combiner(Enum):
    SUM = 0
    PRODUCT = 1
    NORM = 2
    MAX = 3

def rock(neighbors: NDArray[np.uint64], exponent: float, run: Run, /) -> _Edges: ...
def count_pairs(table: _Ids, starts: _Indices, run: Run, /) -> _Doubles: ...
def propagate(
    table: _Ids, starts: _Indices, combiner: Combiner, power: float, basins: _Doubles, run: Run, /
) -> _Doubles: ...
def frequent_itemsets(
    items: _Ids, starts: _Indices, count: int, least: int, longest: int, most: int, run: Run, /
) -> tuple[_Lists, _Indices] | None: ...
def within_groups(
    space: Space, rows: _Ids, row_starts: _Indices, targets: _Ids, target_starts: _Indices, run: Run, /
) -> _Doubles: ...
def silhouette_means(space: Space, rows: _Ids, starts: _Indices, run: Run, /) -> tuple[_Doubles, _Doubles]: ...
def density_validity(
    space: Space, rows: _Ids, starts: _Indices, dimension: int, run: Run, /
) -> tuple[_Doubles, _Doubles]: ...
def cophenetic_correlation(space: Space, matrix: _Doubles, run: Run, /) -> float: ...

class ClusterLists:
    @property
    def has_rings(self) -> bool: ...
    def knn(self, queries: Space, k: int, probes: int, run: Run, /) -> tuple[_Floats, _Indices]: ...

def cluster_lists(space: Space, centers: Space, rows: _Ids, starts: _Indices, run: Run, /) -> ClusterLists: ...

# These take any arguments, and give None unless the call is small and plain.
def small_cdist(a: Any, b: Any, metric: Any, n_jobs: Any, verbose: Any, /) -> _Floats | None: ...
def small_string_cdist(a: Any, b: Any, metric: Any, n_jobs: Any, verbose: Any, /) -> _Floats | None: ...
def small_pdist(rows: Any, metric: Any, n_jobs: Any, verbose: Any, /) -> _Floats | None: ...
def small_assign(rows: Any, centers: Any, metric: Any, n_jobs: Any, verbose: Any, /) -> tuple[_Ids, _Floats] | None: ...
def small_knn(
    rows: Any, tree: Index | None, queries: Any, k: Any, metric: Any, n_jobs: Any, verbose: Any, /
) -> tuple[_Floats, _Indices] | None: ...
def small_within(
    rows: Any, tree: Index | None, queries: Any, radius: float, listed: bool, metric: Any, n_jobs: Any, verbose: Any, /
) -> Any: ...
def small_spanning_tree(
    rows: Any, min_samples: Any, metric: Any, n_jobs: Any, verbose: Any, /
) -> tuple[_Indices, _Floats] | None: ...
def small_linkage(rows: Any, method: Any, metric: Any, n_jobs: Any, verbose: Any, /) -> _Doubles | None: ...
def small_grid_count(
    rows: Any, bins: Any, range: Any, n_jobs: Any, verbose: Any, /
) -> tuple[_Ids, _Indices, list[_Doubles]] | None: ...
