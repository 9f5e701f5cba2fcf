"""Gaussian mixtures on Dask."""

from typing import Any

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.base.components import Moments, Order, Rule, Sample
from clusterkit.distributed.coordinates import SplitCoordinates, SplitSample
from clusterkit.distributed.model import Distributed
from clusterkit.distributed.parts import Part, totals
from clusterkit.distributed.source import is_lazy
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, Doubles
from clusterkit.model import gaussian_mixture


class GaussianMixture(Distributed, gaussian_mixture.GaussianMixture):
    """`clusterkit.GaussianMixture` for Dask arrays and frames, with the same parameters and the same rounds.

    The starts "kmeans" and "k-means++" seed by k-means||. `labels_` is a lazy array.
    """

    def predict(self, X: Data) -> Any:
        """Each row's most probable component; lazy if X is."""
        return self._apply("predict", X)

    def predict_proba(self, X: Data) -> Any:
        """The probability that each row comes from each component; lazy if X is."""
        return self._apply("predict_proba", X)

    def score_samples(self, X: Data) -> Any:
        """The logarithm of the density at each row; lazy if X is."""
        return self._apply("score_samples", X)

    def _likelihood(self, X: Data, sample_weight: Any) -> tuple[float, float]:
        if not is_lazy(X):
            return super()._likelihood(X, sample_weight)
        with running(self.n_jobs) as run:
            data = self._read_against(X, sample_weight, "means_", run)
            mass = float(data.parts.partitions.survey.mass)
            return -data.cost(self._components(), Rule.SOFTMAX) / mass, mass

    def _read_sample(self, X: Data, sample_weight: Any, afresh: bool, run: native.Run) -> SplitSample:
        partitions = self._partitions(X, sample_weight, remember=afresh)
        self._check_count(partitions, "n_components")
        return SplitSample(SplitCoordinates(partitions, False, run))

    def _label(self, data: Any) -> Any:
        return data.cheapest(self._components()).astype(np.int64)

    def _kmeans_moments(self, sample: Any, order: Order, random: np.random.RandomState) -> Moments:
        start = sample.data.as_centers(sample.data.spread_rows(self.n_components, None, random))
        return sample.nearest_moments(order, sample.data.kmeans(start, None).centers)

    def _random_moments(self, sample: Any, order: Order, random: np.random.RandomState) -> Moments:
        k, mean = self.n_components, sample.overall.centers
        sums = totals(sample.data.parts.map(_random_sums, order, mean, k, int(random.randint(2**31))))
        return Moments.from_sums(mean.repeat(k, axis=0), *sums)

    def _random_rows(self, sample: Sample, random: np.random.RandomState) -> Any:
        return sample.data.draw_rows(self.n_components, None, random)


def _random_sums(order: Order, mean: Doubles, k: int, seed: int, part: Part) -> list[Doubles]:
    random = np.random.RandomState(np.random.MT19937([seed, part.offset]))
    shares = gaussian_mixture.random_shares(Sample(part.data, part.weights), k, random)
    labels = np.zeros(part.data.size, np.int32)
    sums = [
        Sample(part.data, share.copy()).sums(order, mean, labels, None, Rule.CHEAPEST, 2, None, 0)[2:]
        for share in shares.T
    ]
    return [np.concatenate(field) for field in zip(*sums, strict=True)]
