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
