"""Build one tree, cut it, judge it and draw it. Usage: python examples/hierarchy.py [picture.png]"""

import sys

from sklearn.datasets import load_wine

import clusterkit

X = clusterkit.standardize(load_wine().data)

model = clusterkit.AgglomerativeClustering(linkage="ward").fit(X)
print(f"cophenetic correlation {clusterkit.cophenetic_correlation(model, X):.2f}")
for k in 2, 3, 7:
    labels = model.cut(n_clusters=k)  # Exactly k clusters, counted from 0, without a new fit.
    silhouette, dbcv = clusterkit.silhouette_score(X, labels), clusterkit.dbcv_score(X, labels)
    print(f"k = {k}: silhouette {silhouette:.2f}, DBCV {dbcv:.2f}")

clusterkit.plot.dendrogram(model, n_clusters=3).figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "dendrogram.png")
