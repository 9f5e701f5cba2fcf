"""Times every estimator and function on shapes that nobody tuned to, beside its fastest peer. See `__main__`."""
