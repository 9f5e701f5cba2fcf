"""Reduce a photograph to 64 colours, with clusterkit and with scikit-learn, and save the picture.

Usage: python photo_colors.py OUTPUT.png
"""

import sys
import time

import numpy as np
import sklearn.cluster
from PIL import Image
from sklearn.datasets import load_sample_image

import clusterkit

photo = load_sample_image("china.jpg")  # By danielbuechele on Flickr, CC BY 2.0.
pixels = photo.reshape(-1, 3).astype(np.float32)
clusterkit.show_config()
print(f"\nKMeans(64) on {len(pixels):,} pixels")

models, seconds = {}, {}
for name, library in [("clusterkit", clusterkit), ("scikit-learn", sklearn.cluster)]:
    library.KMeans(2).fit(pixels[:1000])  # Starts its threads.
    start = time.perf_counter()
    model = models[name] = library.KMeans(64, random_state=0).fit(pixels)
    seconds[name] = time.perf_counter() - start
    print(f"  {name:13}{seconds[name] * 1000:7.0f} ms, {model.n_iter_} steps, squared error {model.inertia_:.4g}")
print(f"  {seconds['scikit-learn'] / seconds['clusterkit']:.1f} times as fast")

ours = models["clusterkit"]
reduced = ours.cluster_centers_.round().astype(np.uint8)[ours.labels_].reshape(photo.shape)
output = sys.argv[1] if len(sys.argv) > 1 else "demo.png"
Image.fromarray(np.hstack([photo, reduced])).save(output)
print(f"Saved the original beside its 64 colours in {output}")
