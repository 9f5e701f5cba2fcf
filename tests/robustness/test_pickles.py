"""Models that earlier versions pickled still load, and answer as they did.

`CLUSTERKIT_ADD_PICKLES=1 pytest tests/robustness/test_pickles.py` adds the files that are missing, and never rewrites
one. A file is named for its state version, so a class that raises its version gets a new file and keeps the old.
"""

import io
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from robustness.subjects import INDEXES, MODELS, fitted

FOLDER = Path(__file__).with_name("pickles")


class PlainUnpickler(pickle.Unpickler):
    """Refuses the classes of other packages, whose formats may change, and our own private paths."""

    def find_class(self, module, name):
        plain = module in ("clusterkit", "builtins") or module.startswith(("numpy", "scipy.sparse"))
        assert plain, f"the pickle names {module}.{name}"
        return super().find_class(module, name)


def answers(model, X):
    if type(model).__name__ in INDEXES:
        return dict(zip(("distances", "rows"), model.knn(X, 2), strict=True))
    methods = [method for method in ("predict", "predict_proba", "score_samples") if hasattr(model, method)]
    found = {method: getattr(model, method)(X) for method in methods}
    found |= {"labels": model.labels_} if hasattr(model, "labels_") else {}
    return found | ({"cut": model.cut(len(model.linkage_matrix_))} if hasattr(model, "linkage_matrix_") else {})


@pytest.mark.parametrize(("name", "kind"), MODELS)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_kept_pickles_load_and_answer_as_they_did(name, kind):
    model, X = fitted(name, kind)
    stem = f"{name}-{kind}" if kind else name
    current = FOLDER / f"{stem}.v{model.__getstate__()['_pickled_version']}.pickle"
    if os.environ.get("CLUSTERKIT_ADD_PICKLES") == "1" and not current.exists():
        current.write_bytes(pickle.dumps((model, X, answers(model, X)), protocol=4))
    assert current.exists(), "Add it with CLUSTERKIT_ADD_PICKLES=1."
    for path in FOLDER.glob(f"{stem}.v*.pickle"):
        loaded, X, expected = PlainUnpickler(io.BytesIO(path.read_bytes())).load()
        assert type(loaded) is type(model)
        assert loaded.__getstate__().keys() == model.__getstate__().keys(), "Raise _state_version, and migrate."
        assert name in INDEXES or repr(loaded) == repr(model)
        found = answers(loaded, X)
        assert expected
        for key, values in expected.items():
            if np.issubdtype(values.dtype, np.floating):
                assert_allclose(found[key], values, rtol=1e-9, atol=1e-12)  # Instruction sets round differently.
            else:
                assert_array_equal(found[key], values)


@pytest.mark.parametrize("name", ["KMeans", "DBSCAN", "GaussianMixture", "Birch"])
def test_arrays_that_arrive_at_odd_addresses(name):
    model, X = fitted(name, None)
    buffers = []
    head = pickle.dumps(model, protocol=5, buffer_callback=buffers.append)
    loaded = pickle.loads(head, buffers=[memoryview(bytearray(b"-" + bytes(each.raw())))[1:] for each in buffers])
    assert not loaded.labels_.flags.aligned
    assert_array_equal(loaded.predict(X), model.predict(X))
