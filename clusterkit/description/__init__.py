"""Descriptions of clusters, rules for them, and searches through them."""
