"""Tables with so many gaps that some distances are undefined."""

import copy

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.kernels.corpus import Corpus
from clusterkit.kernels.metrics.gower import GowerMetric
from clusterkit.kernels.tables import Column, Table


def bridge_gaps(corpus: Corpus, run: native.Run) -> Corpus | None:
    """If rows may have no column in common, the table with an all but weightless column that puts them 1 apart."""
    table, fitted, gaps = corpus.items, corpus.metric, []
    if not isinstance(table, Table) or not isinstance(fitted, GowerMetric):
        return None
    for key, *_ in fitted.scales:
        if (values := table.columns[key].values).dtype == object:
            levels, places = table.factorize(key, run)
            gaps.append(np.array([level is None for level in levels])[places])
        else:
            gaps.append(values != values)
        if not gaps[-1].any():
            return None
    firsts, patterns = native.group_equal_rows(np.stack(gaps, axis=1, dtype=np.float32), run)
    key, metric = object(), copy.copy(fitted)
    metric.keys = [*fitted.keys, key]
    metric.scales = [*fitted.scales, (key, "nominal", 1e-280, list(range(len(firsts))), 0, 1)]
    bridged = corpus.holding(table._replace(columns=table.columns | {key: Column(patterns, "nominal")}))
    bridged.metric = metric
    return bridged
