"""Methods that cluster the vertices of a graph, whose weights are strengths."""
