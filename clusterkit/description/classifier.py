"""What crisp and fuzzy rules share."""

from abc import abstractmethod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clusterkit.description.features import Feature
from clusterkit.description.report import MOST_LINES, Page, Report, counted, shortened
from clusterkit.kernels.inputs import as_sparse_rows, is_sparse
from clusterkit.kernels.runtime import running
from clusterkit.kernels.tables import read_table
from clusterkit.kernels.types import Data, Doubles, Indices


class Rule(NamedTuple):
    label: Any
    text: str
    size: int
    precision: float
    coverage: float

    def __str__(self) -> str:
        return f"{self.label}: {self.text}"


class Classifier(Report):
    labels: list[Any]
    accuracy: float
    n_noise: int
    _keys: list[Any] | range  # Of all the fitted columns.
    _named: bool
    _features: dict[int, tuple[Any, ...]]  # Those in use, by place.
    _rules: list[tuple[Any, ...]]

    @property
    def rules(self) -> list[Rule]:
        """Each has a `label`, a `text`, and the number of fitted rows that it takes, `size`. The share of those that
        are in the cluster is its `precision`, and the share of the cluster that it takes is its `coverage`."""
        return list(map(Rule._make, self._rules))

    @abstractmethod
    def predict(self, X: Data) -> NDArray[Any]: ...

    def _read(self, X: Data) -> tuple[int, dict[int, Doubles]]:
        """The number of rows, and the columns in use."""
        with running(None) as run:
            if not is_sparse(X):
                table = read_table(X, "X", may_be_empty=True).matched(self._keys, self._named)
                return table.shape[0], {j: Feature(*each).encode(table, run) for j, each in self._features.items()}
            rows = as_sparse_rows(X, "X", run, may_be_empty=True)
        if rows.shape[1] != len(self._keys):
            raise ValueError(f"X has {rows.shape[1]} features, but {len(self._keys)} were fitted.")
        if any(Feature(*each).kind != "interval" for each in self._features.values()):
            raise TypeError("X is a sparse matrix, but the rules need a table with categories or times.")
        used = rows.data[:, list(self._features)].toarray().astype(float)
        return rows.shape[0], dict(zip(self._features, used.T, strict=True))

    def _score(self, texts: list[str], verdicts: Indices, taken: Indices, truth: Indices) -> None:
        """From each rule's cluster, and each fitted row's rule and cluster."""
        right, clustered = verdicts[taken] == truth, truth[truth >= 0]
        sizes, hits = np.bincount(taken, minlength=len(texts)), np.bincount(taken, right, len(texts))
        coverages = hits / np.bincount(clustered, minlength=len(self.labels))[verdicts].clip(1)
        fields = (verdicts.tolist(), texts, sizes.tolist(), (hits / sizes.clip(1)).tolist(), coverages.tolist())
        self._rules = [(self.labels[j], *rest) for j, *rest in zip(*fields, strict=True)]
        self.accuracy, self.n_noise = float(right.sum() / len(clustered)), len(truth) - len(clustered)

    def _name(self, verdicts: Indices) -> NDArray[Any]:
        numbers = len(kinds := set(map(type, self.labels))) == 1 and kinds <= {bool, int, float}
        return (np.array(self.labels) if numbers else np.fromiter(self.labels, object))[verdicts]

    def _columns(self) -> dict[str, Any]:
        names = ("cluster", "rule", "size", "precision", "coverage")
        return dict(zip(names, map(list, zip(*self._rules, strict=True)), strict=True))

    def _page(self) -> Page:
        rules, notes = self.rules, []
        lines = [
            {
                "cluster": shortened(label, 30),
                "size": f"{size:,}",
                "precision": f"{precision:.1%}",
                "coverage": f"{coverage:.1%}",
                "rule": text,
            }
            for label, text, size, precision, coverage in rules[:MOST_LINES]
        ]
        if len(rules) > MOST_LINES:
            notes.append(f"These are the first {MOST_LINES} rules; to_frame() has all.")
        if lacking := len(self.labels) - len({rule.label for rule in rules}):
            notes.append(f"No rule for {counted(lacking, 'cluster')}: raise max_rules or max_depth, or add columns.")
        if self.n_noise:
            notes.append(f"Noise ({counted(self.n_noise, 'row')}) gets no rule, and counts against precision.")
        title = f"{counted(len(rules), 'rule')} for {counted(len(self.labels), 'cluster')}"
        return Page(f"{title}, right for {self.accuracy:.1%} of their rows", lines, [{} for _ in lines], notes)
