"""The functions that algorithms and other packages build on, with their input checks, metrics and threads."""

from importlib.util import find_spec

if find_spec("clusterkit._clusterkit_native") is None:
    raise ImportError(
        "clusterkit's C++ extension is not built. In the checkout, run `pip install -e .`; or run `pip install .` "
        "and import clusterkit from another folder."
    )
