"""Scores of a labelling, and the choice of parameters by them."""
