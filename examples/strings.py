"""Group the spellings of one name, and the forms of one word."""

from itertools import takewhile

import numpy as np

import clusterkit

NAMES = np.array(
    [
        "Lakeside Learning Center",
        "Lakeside Learning Centre",
        "lakeside learning center.",
        "Lake Side Learning Center",
        "North Avenue Day Nursery",
        "North Ave. Day Nursery",
        "Nort Avenue Day Nursery",
        "Oak Park Public Library",
    ]
)
WORDS = np.array(["talot", "house", "talossa", "housing", "talosta", "houses", "taloon"])

# With min_samples=1 no name is noise: one without near-duplicates is a group of its own.
groups = clusterkit.DBSCAN(eps=0.2, min_samples=1, metric="normalized_levenshtein").fit_predict(np.char.lower(NAMES))
for group in range(groups.max() + 1):
    print(" | ".join(NAMES[groups == group]))

# Average linkage chains far less, and each group's medoid is its clean spelling.
linked = clusterkit.AgglomerativeClustering(
    None, metric="normalized_levenshtein", linkage="average", distance_threshold=0.4
).fit(np.char.lower(NAMES))
summary = clusterkit.describe(NAMES, linked.labels_)
for spelling, size in zip(summary.examples, summary.sizes, strict=True):
    print(spelling, "x", size)
print("new:", summary.examples[linked.predict(["north av day nursery"])[0]])

# "ngram" weighs the start of a word most, so a group's common prefix is its stem.
families = clusterkit.DBSCAN(eps=0.35, min_samples=1, metric="ngram").fit_predict(WORDS)
for family in range(families.max() + 1):
    forms = WORDS[families == family]
    shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*forms, strict=False))
    print("".join(letters[0] for letters in shared), "<-", *forms)
