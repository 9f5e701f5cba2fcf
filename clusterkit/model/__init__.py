"""Methods whose clusters are models: mixtures, fuzzy clusters, neural maps and concepts."""
