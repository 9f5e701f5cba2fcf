"""Metrics by name."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from clusterkit import _clusterkit_native as native
from clusterkit._clusterkit_native import Formula, GapForm, StringMetric
from clusterkit.kernels.inputs import check_same_columns, column_names
from clusterkit.kernels.metrics.binary import Binary
from clusterkit.kernels.metrics.function import Function
from clusterkit.kernels.metrics.gower import Gower, GowerMetric
from clusterkit.kernels.metrics.metric import Metric, Plan
from clusterkit.kernels.metrics.numeric import Angular, Columnwise, Mahalanobis, StandardizedEuclidean, minkowski
from clusterkit.kernels.metrics.places import Places
from clusterkit.kernels.metrics.precomputed import Precomputed
from clusterkit.kernels.metrics.strings import Compared, Hamming, Ngrams, reverse, soundex
from clusterkit.kernels.parameters import ParameterError, is_word
from clusterkit.kernels.types import Data, MetricLike

_BY_NAME: dict[str, Callable[..., Metric[Any]]] = {
    "braycurtis": partial(Columnwise, Formula.BRAYCURTIS),
    "canberra": partial(Columnwise, Formula.CANBERRA),
    "chebyshev": partial(Columnwise, Formula.CHEBYSHEV),
    "cityblock": partial(Columnwise, Formula.CITYBLOCK),
    "correlation": partial(Angular, True),
    "cosine": partial(Angular, False),
    "euclidean": partial(Columnwise, Formula.SQUARED, True),
    "dice": partial(Binary, GapForm.DICE),
    "geo": partial(Places, True),
    "gower": GowerMetric,
    "hamming": Hamming,
    "haversine": partial(Places, False),
    "jaccard": partial(Binary, GapForm.JACCARD),
    "jaro_winkler": partial(Compared, StringMetric.JARO_WINKLER),
    "levenshtein": partial(Compared, StringMetric.LEVENSHTEIN),
    "matching": partial(Binary, GapForm.PLAIN),
    "ngram": Ngrams,
    "normalized_levenshtein": partial(Compared, StringMetric.NORMALIZED_LEVENSHTEIN),
    "prefix": partial(Compared, StringMetric.PREFIX),
    "rogerstanimoto": partial(Binary, GapForm.ROGERS_TANIMOTO),
    "sokalsneath": partial(Binary, GapForm.SOKAL_SNEATH),
    "soundex": partial(Compared, StringMetric.LEVENSHTEIN, soundex),
    "substring": partial(Compared, StringMetric.SUBSTRING),
    "suffix": partial(Compared, StringMetric.PREFIX, reverse),
    "mahalanobis": Mahalanobis,
    "minkowski": minkowski,
    "precomputed": Precomputed,
    "seuclidean": StandardizedEuclidean,
    "sqeuclidean": partial(Columnwise, Formula.SQUARED),
}
_BY_NAME |= {"manhattan": _BY_NAME["cityblock"], "l1": _BY_NAME["cityblock"], "l2": _BY_NAME["euclidean"]}


def make_metric(metric: MetricLike, params: Mapping[str, Any]) -> Metric[Any]:
    if isinstance(metric, Gower):
        return make_metric("gower", {"kinds": metric.kinds, "weights": metric.weights, **params})
    if callable(metric):
        return Function(metric, params)
    if not isinstance(metric, str) or metric not in _BY_NAME:
        raise ParameterError(f"metric must be a callable or one of {', '.join(sorted(_BY_NAME))}; got {metric!r}.")
    if params:
        parameters = inspect.signature(_BY_NAME[metric]).parameters.values()
        known = [each.name for each in parameters if each.kind is not each.POSITIONAL_ONLY]
        if unknown := sorted(params.keys() - known):
            raise ParameterError(f"metric {metric!r} takes {' and '.join(known) or 'nothing'}, not {unknown[0]!r}.")
    return _BY_NAME[metric](**params)


def make_spaces(
    metric: MetricLike, params: Mapping[str, Any], run: native.Run, **data: Data
) -> tuple[list[native.Space], Plan]:
    """Spaces of one or two named sets of data, under a metric fitted to them all. The same data share one."""
    made = make_metric(metric, params)
    if isinstance(made, Precomputed):
        raise ParameterError("This function works distances out, so metric cannot be 'precomputed'.")
    (name, first), (last_name, last) = next(iter(data.items())), next(reversed(data.items()))
    if last is not first and not made.matches_columns:
        check_same_columns(column_names(first), column_names(last), " and ".join(data))
    inputs = [made.read(first, name, run)] * len(data)
    if last is not first:
        inputs[-1] = made.read(last, last_name, run)
    made.fit(*inputs, run=run)
    plan = made.plan(*inputs)
    spaces = [made.space(inputs[0], plan, run)] * len(data)
    if last is not first:
        spaces[-1] = made.space(inputs[-1], plan, run)
    return spaces, plan


def is_euclidean(metric: MetricLike, params: Mapping[str, Any]) -> bool:
    return is_word(metric, "euclidean", "l2", "minkowski") and all(
        key == "p" and value == 2 for key, value in params.items()
    )
