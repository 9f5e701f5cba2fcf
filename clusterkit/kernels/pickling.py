"""What every pickled object checks."""


def check_version(owner: object, found: int, known: int) -> None:
    if found > known:
        raise ValueError(f"This {type(owner).__name__} was pickled by a later clusterkit: upgrade to load it.")
