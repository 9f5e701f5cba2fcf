"""A summary of each cluster of any labelling."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.base.gaps import bridge_gaps
from clusterkit.base.groups import Groups
from clusterkit.base.labels import read_labels
from clusterkit.description.extents import Ruler, too_large
from clusterkit.description.features import is_strings, read_feature
from clusterkit.description.outlines import hulls, lopsidedness, sphere_centers
from clusterkit.description.overview import Description
from clusterkit.description.profiles import Profile, profile_sparse, profile_table
from clusterkit.description.report import shortened
from clusterkit.kernels.corpus import Corpus
from clusterkit.kernels.inputs import Rows, SparseRows, check_eager, is_sparse
from clusterkit.kernels.metrics.function import Objects
from clusterkit.kernels.metrics.gower import Gower, GowerMetric
from clusterkit.kernels.metrics.names import is_euclidean
from clusterkit.kernels.metrics.numeric import Columnwise, Mahalanobis
from clusterkit.kernels.metrics.places import Places
from clusterkit.kernels.metrics.precomputed import Distances
from clusterkit.kernels.metrics.strings import Hamming, Strings
from clusterkit.kernels.parameters import check_flag, check_integer
from clusterkit.kernels.runtime import running
from clusterkit.kernels.tables import Table, read_table
from clusterkit.kernels.types import Data, Doubles, Indices, MetricLike

_WORK = 2**32  # What may be spent on all pairs, in the units of `Space.cost`.


def describe(
    X: Data,
    labels: Any,
    metric: MetricLike | None = None,
    *,
    n_points: int = 5,
    n_features: int = 3,
    exact: bool = False,
    n_jobs: int | None = None,
    verbose: bool = False,
    **params: Any,
) -> Description:
    """Each cluster's size, centre, extent, outer rows, and the features that set it apart.

    Parameters
    ----------
    X : rows, a table, strings, or whatever else the metric takes
    labels : array-like of shape (n,)
        Of any kind. -1 and gaps are noise.
    metric : str or callable, optional
        By default "euclidean" for complete numbers, "levenshtein" for strings, and "gower" for any other table.
    n_points : int
        The most distant points of a cluster, and the most boundary points unless they are a hull.
    n_features : int
        The most features that are named for a cluster.
    exact : bool
        Compare all pairs in a cluster, however large. Otherwise the time is about linear, and the result says which
        figures are estimates.
    n_jobs, verbose, **params
        As for `cdist`.
    """
    n_points, n_features = check_integer(n_points, "n_points"), check_integer(n_features, "n_features", 0)
    exact, result = check_flag(exact, "exact"), Description()
    with running(n_jobs, verbose) as run:
        corpus = Corpus.read(X, _default_metric(X) if metric is None else metric, params, run)
        items, choice = corpus.items, corpus.choice
        if isinstance(items, Distances) and is_sparse(items.matrix):
            raise ValueError("describe needs every distance within a cluster, so a precomputed X cannot be sparse.")
        places, result.labels = read_labels(labels, len(corpus))
        groups = Groups.of(places)
        result.sizes, result.n_noise = groups.sizes, len(corpus) - len(groups.rows)
        result.metric = "gower" if isinstance(choice, Gower) else getattr(choice, "__name__", shortened(choice))
        gaps = plane = None
        if isinstance(items, Rows) and isinstance(corpus.metric, Places):
            result.columns = corpus.columns or ["latitude", "longitude"]
            centers, plane = sphere_centers(items.values, groups, corpus.metric.degrees)
            profile = Profile(centers, [[] for _ in result.labels])
        elif isinstance(items, SparseRows):
            result.columns = []
            profile, lengths = profile_sparse(items, groups, n_features)
            gaps = lengths if is_euclidean(choice, params) else None
        else:
            result.columns, profile = _profile(X, items, corpus, places, len(groups), n_features, run)
        result.centroids, result._contrasts = profile
        if bridged := bridge_gaps(corpus, run):
            corpus, result._bridged = bridged, True
        _measure(result, corpus, groups, gaps, plane, n_points, exact, n_jobs, run)
        result.examples = [str(items.texts[row]) for row in result.medoids] if isinstance(items, Strings) else None
    return result


def _default_metric(X: Data) -> str:
    check_eager(X, "X")
    if is_sparse(X):
        return "euclidean"
    if type(X) is np.ndarray and X.dtype.kind in "iuf":
        return "gower" if np.isnan(X).any() else "euclidean"
    if is_strings(X):
        return "levenshtein"
    columns = read_table(X, "X").columns.values()
    complete = all(each.kind == "interval" and not np.isnan(each.values.astype(float)).any() for each in columns)
    return "euclidean" if complete else "gower"


def _profile(
    X: Data, items: Any, corpus: Corpus, places: Indices, k: int, count: int, run: native.Run
) -> tuple[list[Any], Profile]:
    """The columns of dense items, if they have any, and their profile."""
    if isinstance(items, Distances) or (len(items.shape) == 1 and not (isinstance(items, Objects) and corpus.columns)):
        return [], Profile(None, [[] for _ in range(k)])
    table = items if isinstance(items, Table) else read_table(X if isinstance(items, Objects) else items.data, "X")
    if corpus.columns and not table.named and len(set(corpus.columns)) == len(corpus.columns):
        table = table.matched(corpus.columns, True)
    kinds: Mapping[Any, tuple[Any, ...]]
    if isinstance(corpus.metric, GowerMetric):
        kinds = {key: (kind, levels) for key, kind, _, levels, *_ in corpus.metric.scales}
    else:
        kind = None if isinstance(items, Objects) else "nominal" if isinstance(corpus.metric, Hamming) else "interval"
        kinds = dict.fromkeys(table.columns, (kind,))
    features = [read_feature(table, key, run, *given) for key, given in kinds.items()]
    return list(kinds), profile_table(table, features, places, k, count, run)


def _measure(
    result: Description,
    corpus: Corpus,
    groups: Groups,
    gaps: Doubles | None,
    plane: Doubles | None,
    count: int,
    exact: bool,
    n_jobs: int | None,
    run: native.Run,
) -> None:
    """Fill in what needs distances. The members' `gaps` to their centroids, and a `plane` map of them, may be known."""
    items, sizes, euclidean = corpus.items, groups.sizes, is_euclidean(corpus.choice, corpus.params)
    rows = items if isinstance(items, Rows) and isinstance(corpus.metric, Columnwise | Mahalanobis | Places) else None
    if rows is not None and len(groups):
        corpus = corpus.holding(rows.joined(rows._replace(values=result.centroids)))
    space = corpus.space(run)
    cost = items.shape[1] + 16 if isinstance(items, Rows | Table) else space.cost  # The same on every processor.
    budget = np.inf if exact or isinstance(items, Distances) else _WORK / cost
    ruler = Ruler(space, groups, large := too_large(sizes, budget), 1e-60 * result._bridged, run)
    pairs = ruler.pairs()
    result.center = "medoid" if rows is None and gaps is None else "centroid"
    if gaps is None:
        gaps = ruler.gaps(pairs.medoids if rows is None else np.arange(len(groups), dtype=np.int32) + rows.shape[0])
    ruler.add_outermost(pairs, gaps)
    result.distant = groups.listed(ruler.scatter(pairs, gaps, count))
    result.medoids, result.max_diameters = pairs.medoids.astype(np.int64), pairs.longest
    result.radii, result.max_radii = np.sqrt(groups.sum(gaps**2) / sizes), groups.max(gaps)
    result.diameters = result.radii * np.sqrt(2 * sizes / (sizes - 1).clip(1)) if euclidean else pairs.diameters

    scores, outlined, corners = pairs.sums, np.zeros(len(groups), bool), np.zeros(0, np.int64)
    if rows is not None and plane is None and rows.shape[1] <= 2:
        plane = np.pad(rows.values[groups.rows].astype(float), [(0, 0), (0, 2 - rows.shape[1])])
    if plane is not None:
        outlined, corners = ~np.isnan(plane[groups.starts[:-1], 0]), hulls(np.nan_to_num(plane), groups)
        scores, corners = np.where(outlined[groups.owners], -np.inf, scores), corners[outlined[groups.owners[corners]]]
    elif rows is not None and euclidean:
        scores = lopsidedness(rows.values, result.centroids, gaps, groups, scores > -np.inf, n_jobs)
    result.boundary = groups.listed(np.r_[corners, groups.top(scores, count)])

    names = ["medoids", *["radii", "max_radii", "distant"] * (result.center == "medoid")]
    estimated = dict.fromkeys([*names, *["diameters"] * (not euclidean), "max_diameters"], large)
    result.estimated = {
        name: at.copy() for name, at in (estimated | {"boundary": large & ~outlined}).items() if at.any()
    }
