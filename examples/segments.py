"""Segment a mixed table with gaps: choose the number of segments, describe them, and place new rows."""

import numpy as np
import pandas as pd

import clusterkit

random = np.random.default_rng(0)
kind = random.integers(0, 3, 400)
customers = pd.DataFrame(
    {
        "age": np.array([24, 41, 66])[kind] + random.integers(-6, 7, 400),
        "spend": (np.array([15, 90, 40])[kind] * random.lognormal(0, 0.2, 400)).round(2),
        "plan": pd.Categorical(np.array(["basic", "family", "basic"])[kind]),
        "paper_bill": (kind == 2) ^ (random.random(400) < 0.02),
    }
)
customers.loc[random.random(400) < 0.1, "spend"] = np.nan

selection = clusterkit.select_k(clusterkit.KMedoids(metric="gower"), customers, k=range(2, 9), random_state=0)
model = selection.best_estimator_
print(selection)
print(clusterkit.describe(customers, model.labels_))
print(clusterkit.explain(customers, model.labels_))

# Columns are matched by name, the ranges are the fitted ones, and a new level is welcome.
newcomers = pd.DataFrame({"plan": ["student", "family"], "paper_bill": False, "age": [21, 45], "spend": [None, 80]})
segments = model.predict(newcomers)
print(segments)
