"""Find hot spots among places on Earth, despite repeated addresses and stray geocodes."""

import numpy as np
import pandas as pd

import clusterkit

random = np.random.default_rng(0)
spots = np.array([[29.76, -95.37], [29.70, -95.53], [29.94, -95.41], [29.72, -95.29]])
addresses = np.r_[
    spots.repeat(500, axis=0) + random.normal(0, 0.002, (2000, 2)),
    random.uniform([29.6, -95.6], [30.0, -95.2], (150, 2)),
    [[0, 0], [37.1, -95.7]],
]
places = pd.DataFrame(addresses[random.integers(0, len(addresses), 6000)], columns=["lat", "lon"])

eps = clusterkit.suggest_eps(places, min_samples=20, metric="geo")
model = clusterkit.DBSCAN(eps, min_samples=20, metric="geo").fit(places)
silhouette = clusterkit.silhouette_score(places, model.labels_, metric="geo")
print(f"eps = {eps:.0f} m; silhouette without noise = {silhouette:.2f}")
print(clusterkit.describe(places, model.labels_, metric="geo"))

found = model.predict(pd.DataFrame({"lat": [29.761, 29.85], "lon": [-95.369, -95.25]}))  # -1 outside every hot spot.
print(found)
