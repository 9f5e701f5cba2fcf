"""Metrics: each reads its own kind of data, learns what it needs from them, and makes native spaces of them."""
