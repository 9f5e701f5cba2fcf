"""References written straight from the definitions, in extended precision."""

import numpy as np


def distances(A, B, metric="euclidean", p=2, w=None, V=None, VI=None):
    A, B = np.asarray(A, np.longdouble), np.asarray(B, np.longdouble)
    w = np.ones(A.shape[1]) if w is None else np.asarray(w)
    if metric == "correlation":
        A, B = (M - (M @ w / w.sum())[:, None] for M in (A, B))
    if metric in ("cosine", "correlation"):
        return 1 - (A * w) @ B.T / np.sqrt(np.outer(A**2 @ w, B**2 @ w))

    def ratio(top, bottom):
        return top / np.where(top == 0, 1, bottom)

    formula = {
        "euclidean": lambda a: np.sqrt((a - B) ** 2 @ w),
        "sqeuclidean": lambda a: (a - B) ** 2 @ w,
        "cityblock": lambda a: abs(a - B) @ w,
        "chebyshev": lambda a: (abs(a - B) * (w > 0)).max(axis=1),
        "minkowski": lambda a: (abs(a - B) ** p @ w) ** (1 / np.longdouble(p)),
        "seuclidean": lambda a: np.sqrt(((a - B) ** 2 / V).sum(axis=1)),
        "mahalanobis": lambda a: np.sqrt(((a - B) @ VI * (a - B)).sum(axis=1)),
        "canberra": lambda a: ratio(abs(a - B), abs(a) + abs(B)) @ w,
        "braycurtis": lambda a: ratio(abs(a - B) @ w, abs(a + B) @ w),
        "hamming": lambda a: (a != B) @ w / w.sum(),
    }[metric]
    return np.array([formula(a) for a in A])


def lloyd(X, centers, steps, weights=None, spherical=False, nearest=None):
    """The centres and labels after some steps. An empty cluster takes the farthest row that can be spared."""
    nearest = nearest or (lambda X, centers: distances(X, centers, "sqeuclidean"))
    weights = np.ones(len(X)) if weights is None else weights
    if spherical:
        X, centers = (M / np.linalg.norm(M, axis=1, keepdims=True) for M in (X, centers))
    centers = centers.copy()
    for _ in range(steps):
        squares = nearest(X, centers)
        labels, before = squares.argmin(axis=1), centers.copy()
        farthest = iter(np.argsort(-squares.min(axis=1), kind="stable"))
        for empty in sorted(set(range(len(centers))) - set(labels)):
            labels[next(row for row in farthest if (labels == labels[row]).sum() > 1)] = empty
        for j in range(len(centers)):
            mean = np.average(X[labels == j].astype(np.longdouble), axis=0, weights=weights[labels == j])
            centers[j] = mean / np.sqrt(mean @ mean) if spherical else mean
        if np.array_equal(before, centers):
            break
    return centers, nearest(X, centers).argmin(axis=1)


def greedy_seeds(X, k, random, weights):
    """The rows that greedy k-means++ picks."""

    def draw(masses, draws):
        return np.searchsorted(np.cumsum(masses), draws * masses.sum(), "right")

    chosen = [draw(weights, random.random_sample())]
    nearest = distances(X[chosen], X, "sqeuclidean")[0]
    while len(chosen) < k:
        trials = draw(weights * nearest, random.random_sample(2 + int(np.log(k))))
        outcomes = np.minimum(nearest, distances(X[trials], X, "sqeuclidean"))
        best = np.argmin(outcomes @ weights)
        chosen.append(trials[best])
        nearest = outcomes[best]
    return chosen


def components(adjacent):
    """Labels by first appearance."""
    labels = np.full(len(adjacent), -1)
    for start in range(len(adjacent)):
        if labels[start] < 0:
            reached = np.arange(len(adjacent)) == start
            while (wider := reached | adjacent[reached].any(axis=0)).sum() > reached.sum():
                reached = wider
            labels[reached] = labels.max() + 1
    return labels


def kruskal(D):
    """The edges (i, j), i < j, of the forest that the order (weight, i, j) defines."""
    sets, edges = np.arange(len(D)), []
    i, j = np.triu_indices(len(D), 1)
    for pair in np.argsort(D[i, j], kind="stable"):
        a, b = i[pair], j[pair]
        if sets[a] != sets[b] and D[a, b] < np.inf:
            sets[sets == sets[b]] = sets[a]
            edges.append((a, b))
            if len(edges) == len(D) - 1:
                break
    return np.array(edges, int).reshape(-1, 2)


def mutual_reachability(D, min_samples, alpha=1):
    cores = np.sort(D, axis=1)[:, min_samples - 1]
    return np.maximum(D / alpha, np.maximum.outer(cores, cores))


def dbscan(D, eps, min_samples, weights=None, nearest=False):
    """The labels, and which rows are cores."""
    weights = np.ones(len(D)) if weights is None else weights
    near = D.astype(float) <= eps
    core = (near @ weights >= min_samples) & (weights > 0)
    labels = np.full(len(D), -1)
    labels[core] = components(near[core][:, core])
    for row in np.flatnonzero(~core & near[:, core].any(axis=1)):
        labels[row] = min((D[row, c] * nearest, labels[c]) for c in np.flatnonzero(near[row] & core))[1]
    return labels, core


def hdbscan(D, min_cluster_size, min_samples, leaves=False):
    """The labels, from the components of each level set of the mutual reachability."""
    M = mutual_reachability(D, min_samples)
    levels = np.unique(M[tuple(kruskal(M).T)])[::-1]
    zero = levels[levels > 0].min(initial=2) / 2

    def descend(members, birth):
        """A cluster's best stability, the clusters that reach it, and those of its children."""
        rows, stability = members, 0.0
        for level in levels[levels <= M[np.ix_(rows, rows)].max()]:
            parts = components(M[np.ix_(rows, rows)] < level)
            large = [rows[parts == part] for part in np.flatnonzero(np.bincount(parts) >= min_cluster_size)]
            density = 1 / (level or zero)
            stability += (density - birth) * (len(rows) - (len(large[0]) if len(large) == 1 else 0))
            if len(large) != 1:
                break
            rows = large[0]
        children = [descend(part, density) for part in large]
        below, chosen = sum(child[0] for child in children), [each for child in children for each in child[1]]
        wins = not children if leaves else stability * (1 + 1e-12) >= below
        return (stability, [members], chosen) if wins else (below, chosen, chosen)

    labels = np.full(len(D), -1)
    for label, rows in enumerate(sorted(descend(np.arange(len(D)), 0)[2], key=min)):
        labels[rows] = label
    return labels


def optics(D, min_samples, max_eps):
    """The ordering, reachabilities and predecessors."""
    cores = np.sort(D, axis=1)[:, min_samples - 1]
    reach, before, left, order = np.full(len(D), np.inf), np.full(len(D), -1), np.ones(len(D), bool), []
    while left.any():
        order.append(row := np.flatnonzero(left)[reach[left].argmin()])
        left[row] = False
        offers = np.maximum(D[row], cores[row])
        better = left & (offers <= max_eps) & (offers < reach)
        reach[better], before[better] = offers[better], row
    return order, reach, before
