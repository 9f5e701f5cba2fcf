"""Metrics on strings, by code points."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clusterkit import _clusterkit_native as native
from clusterkit._clusterkit_native import Formula, GapForm, StringMetric
from clusterkit.kernels.metrics.metric import Metric, Plan
from clusterkit.kernels.metrics.numeric import Columnwise
from clusterkit.kernels.parameters import ParameterError, check_flag, check_integer, check_real
from clusterkit.kernels.precision import DOUBLE, SINGLE
from clusterkit.kernels.tables import fingerprint
from clusterkit.kernels.types import Data, Indices

_COUNTS = Plan(SINGLE, np.dtype(np.int32))
_SHARES = Plan(DOUBLE, DOUBLE)


class Strings(NamedTuple):
    name: str
    texts: list[str]

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.texts),)

    @property
    def data(self) -> NDArray[np.object_]:
        return np.array(self.texts, object)

    def take(self, chosen: Indices) -> Strings:
        return Strings(self.name, [self.texts[i] for i in chosen.tolist()])

    def joined(self, *others: Strings) -> Strings:
        return Strings(self.name, [text for part in (self, *others) for text in part.texts])


def read_strings(X: Data, name: str) -> Strings:
    """From a sequence, or a table of one column."""
    if type(X) is list and native.are_strings(X):
        return Strings(name, X)
    array = np.asarray(
        X if isinstance(X, np.ndarray | list | tuple) or not hasattr(X, "to_numpy") else X.to_numpy(), object
    )
    if array.ndim == 0 or array.shape[1:] not in ((), (1,)):
        got = f"shape {array.shape}" if array.ndim else f"a {type(X).__name__}"
        raise ValueError(f"{name} must be a list, array or Series of strings; got {got}.")
    texts = array.ravel().tolist()
    if not native.are_strings(texts):
        row = next(row for row, text in enumerate(texts) if not isinstance(text, str))
        raise ValueError(f"{name} must hold strings, but has {texts[row]!r} at row {row}.")
    return Strings(name, texts)


class Compared(Metric[Strings]):
    """A native comparison of the strings, or of keys made from them."""

    def __init__(self, kind: StringMetric, key: Callable[[str], str] | None = None, /) -> None:
        self.kind, self.key = kind, key

    def read(self, X: Data, name: str, run: native.Run) -> Strings:
        return read_strings(X, name)

    def plan(self, *inputs: Strings) -> Plan:
        return _COUNTS if self.kind in (StringMetric.LEVENSHTEIN, StringMetric.HAMMING) else _SHARES

    def space(self, items: Strings, plan: Plan, run: native.Run) -> native.Space:
        texts = items.texts if self.key is None else list(map(self.key, items.texts))
        return native.string_space(*native.encode_strings(texts, items.name), self.kind, plan.working)


def reverse(text: str) -> str:
    return text[::-1]


_SOUNDS = {
    letter: str(code)
    for code, group in enumerate(["AEIOUY", "BFPV", "CGJKQSXZ", "DT", "L", "MN", "R"])
    for letter in group
}


def soundex(text: str) -> str:
    """The American Soundex key. Accents are dropped, and a letter of another script stands for itself."""
    letters = [letter for letter in unicodedata.normalize("NFKD", text).upper() if letter.isalpha()]
    if not letters:
        return ""
    key, last = letters[0], _SOUNDS.get(letters[0], letters[0])
    for letter in letters[1:]:
        if letter not in "HW" and (sound := _SOUNDS.get(letter, letter)) != last:
            key, last = key + sound * (sound != "0"), sound
    return (key + "000")[:4]


class Hamming(Metric[Any]):
    """For rows, the share of the columns that differ. For strings, the number of places."""

    def __init__(self, w: Any = None, pad: bool = False) -> None:
        self.pad = check_flag(pad, "pad")
        self._rows, self._strings = Columnwise(Formula.HAMMING, w=w), Compared(StringMetric.HAMMING)

    def read(self, X: Data, name: str, run: native.Run) -> Any:
        flat = isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1
        return (self._strings if flat and isinstance(next(iter(X), ""), str) else self._rows).read(X, name, run)

    def plan(self, *inputs: Any) -> Plan:
        if not any(isinstance(items, Strings) for items in inputs):
            return self._rows.plan(*inputs)
        if not all(isinstance(items, Strings) for items in inputs) or self._rows.w is not None:
            raise ValueError("hamming compares strings only with strings, and without w.")
        if not self.pad and len(lengths := {length for items in inputs for length in map(len, items.texts)}) > 1:
            raise ValueError(
                f"hamming needs strings of one length, or pad=True; got lengths {min(lengths)} and {max(lengths)}."
            )
        return _COUNTS

    def space(self, items: Any, plan: Plan, run: native.Run) -> native.Space:
        return (self._strings if isinstance(items, Strings) else self._rows).space(items, plan, run)


class Ngrams(Metric[Strings]):
    """The weighted Jaccard distance between the strings' features.

    By default each substring of 1 to `n` characters that starts at place i weighs `decay ** i`, so that words of one
    stem are close. `features` may instead give a string's features, or a mapping of them to weights.
    """

    def __init__(
        self, n: int = 3, decay: float = 0.6, features: Callable[[str], Iterable[Hashable]] | None = None
    ) -> None:
        self.n, self.decay = check_integer(n, "n", 1, 3), check_real(decay, "decay", positive=True, most=1)
        if features is not None and not callable(features):
            raise ParameterError(f"features must be a function of a string; got {features!r}.")
        self.features = features

    def read(self, X: Data, name: str, run: native.Run) -> Strings:
        return read_strings(X, name)

    def plan(self, *inputs: Strings) -> Plan:
        return _SHARES

    def space(self, items: Strings, plan: Plan, run: native.Run) -> native.Space:
        if self.features is None:
            values, keys, starts = native.ngram_features(
                *native.encode_strings(items.texts, items.name), self.n, self.decay, run
            )
        else:
            found = (each if isinstance(each, Mapping) else Counter(each) for each in map(self.features, items.texts))
            rows = [sorted((fingerprint(feature), weight) for feature, weight in each.items()) for each in found]
            entries = np.array([entry for row in rows for entry in row], DOUBLE).reshape(-1, 2)
            if not ((entries[:, 1] >= 0) & (entries[:, 1] < 1e290)).all():
                raise ValueError("features must give weights that are finite and not negative.")
            values, keys, starts = entries[:, 1].copy(), entries[:, 0].astype(np.int64), np.cumsum([0, *map(len, rows)])
        return native.sparse_space(values, keys, starts, False, GapForm.JACCARD, 1, plan.working)
