import difflib
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from rapidfuzz.distance import Hamming, JaroWinkler, Levenshtein, Postfix, Prefix
from support import THREADS, check_searches, rng

from clusterkit import assign, cdist, knn, pdist

pytestmark = pytest.mark.every_isa
ALPHABETS = ["ab", "abcdefghijklmnopqrstuvwxyz ", "aé́ж中😀\0\ud800", [chr(0x4E00 + i) for i in range(900)]]


def random_strings(random, count, longest, alphabet):
    """Some are a few edits from others."""
    texts = [
        "".join(alphabet[i] for i in random.integers(0, len(alphabet), random.integers(longest + 1)))
        for _ in range(count)
    ]
    for i in range(0, count, 3):
        source = texts[random.integers(count)]
        cut = random.integers(len(source) + 1)
        texts[i] = source[:cut] + alphabet[0] * random.integers(3) + source[cut + random.integers(3) :]
    return texts


def substring(a, b):
    longest = difflib.SequenceMatcher(None, a, b, autojunk=False).find_longest_match().size
    return 1 - longest / max(len(a), len(b)) if a or b else 0


def ngram(a, b):
    def weigh(text):
        weights = Counter()
        for i in range(len(text)):
            for gram in {text[i : i + size] for size in (1, 2, 3)}:
                weights[gram] += 0.6**i
        return weights

    return 1 - (weigh(a) & weigh(b)).total() / (weigh(a) | weigh(b)).total() if a or b else 0


ORACLES = {
    "levenshtein": Levenshtein.distance,
    "normalized_levenshtein": Levenshtein.normalized_distance,
    "hamming": Hamming.distance,
    "jaro_winkler": JaroWinkler.distance,
    "prefix": Prefix.normalized_distance,
    "suffix": Postfix.normalized_distance,
    "substring": substring,
    "ngram": ngram,
}


@pytest.mark.parametrize("metric", ORACLES)
def test_distances_equal_the_oracles(metric):
    params = {"pad": True} if metric == "hamming" else {}
    for seed, longest in enumerate([3, 9, 16, 17, 33, 70, 300, 2, 20, 140, 50, 600]):
        slow = metric in ("substring", "ngram")
        texts = random_strings(
            rng(seed),
            (12 if longest > 40 else 70) if slow else (140, 700)[seed in (1, 4, 7, 9)],
            longest,
            ALPHABETS[seed % 4],
        )
        found = cdist(texts[:9], texts, metric, n_jobs=THREADS[seed % 3], **params)
        assert found.dtype == (np.int32 if metric in ("levenshtein", "hamming") else np.float64)
        assert_allclose(found, [[ORACLES[metric](a, b) for b in texts] for a in texts[:9]], atol=1e-14)
        square = cdist(texts, texts, metric, **params)
        assert_array_equal(square, square.T)
        assert_array_equal(pdist(texts, metric, **params), square[np.triu_indices(len(texts), 1)])
        assert_array_equal(assign(texts, texts[:9], metric, **params), (found.argmin(0), found.min(0)))


@pytest.mark.parametrize("metric", [*ORACLES, "soundex"])
def test_searches_equal_the_matrix(metric):
    params = {"pad": True} if metric == "hamming" else {}
    for seed, (count, longest) in enumerate([(900, 12), (1500, 14), (300, 40), (70, 400), (130, 300), (5, 3)]):
        texts = random_strings(rng(seed), count, longest, ALPHABETS[seed % 4])
        for queries in texts, [text[1:] for text in texts[::4]]:
            D = cdist(queries, texts, metric, **params)
            check_searches(D, texts, queries, 4, float(np.quantile(D, 0.02, method="lower")), metric, **params)


def test_long_strings_do_not_wrap_around():
    assert cdist(["a" * 300], ["b" * 300], "levenshtein") == 300
    assert cdist(["a" * 32767], ["", "ab"], "levenshtein", out=np.empty((1, 2))).tolist() == [[32767, 32766]]


def test_textbook_words():
    by_edits = {
        "apetitoso": 1,
        "aceitosa": 2,
        "apestosa": 2,
        "aceitoso": 3,
        "acetoso": 4,
        "alentosa": 3,
        "aparatosa": 3,
    }
    by_stem = {"apetitoso": 0.0245, "apetito": 0.0331, "apetite": 0.0987, "apetitiva": 0.1227, "apetitivo": 0.1227}
    by_stem |= {"apetible": 0.2137, "apetencia": 0.3537, "apetecer": 0.3554, "apetecedor": 0.3628, "apestosa": 0.4718}
    assert cdist(["apetitosa"], list(by_edits), "levenshtein")[0].tolist() == list(by_edits.values())
    words = list(by_stem | by_edits)
    distances, rows = knn(words, ["apetitosa"], 10, "ngram")
    assert [words[row] for row in rows[0]] == list(by_stem)
    assert_allclose(distances[0], list(by_stem.values()), atol=5e-5)


def test_textbook_labels():
    assert pdist(["I233", "I522", "H242"], "prefix").tolist() == [0.75, 1, 1]
    assert pdist(["I233", "I522", "H242"], "hamming").tolist() == [3, 3, 3]


def test_soundex():
    # The keys are R163 twice, A261 twice, T522 twice, P236 twice, M460 twice, H555 and R150.
    same = [
        ("Robert", "Rupert"),
        ("Ashcraft", "Ascroft"),
        ("Tymczak", "Tomsek"),
        ("Pfister", "Pastor"),
        ("Müller", "miller"),
    ]
    assert not any(pdist(pair, "soundex") for pair in same)
    assert cdist(["Robert"], ["Honeyman", "Rubin", ""], "soundex").tolist() == [[4, 2, 4]]
    assert pdist(["Иванов", "Петров"], "soundex") > 0


def test_features_of_the_users_own():
    assert_allclose(pdist(["a b b", "b c", ""], "ngram", features=str.split), [3 / 4, 1, 1])
    assert_allclose(pdist(["ab", "abcd"], "ngram", features=lambda text: {"length": len(text)}), 0.5)


def test_every_container():
    texts = ["ant", "", "beetle", "😀"]
    for X in (
        np.array(texts),
        np.array(texts, "T"),
        np.c_[texts],
        tuple(texts),
        pd.Series(texts, [3, 2, 1, 0]),
        pl.Series(texts),
        pd.Series(texts, dtype="category"),
        pd.DataFrame({"name": texts}),
    ):
        assert pdist(X, "levenshtein").tolist() == [3, 5, 3, 6, 1, 6]
    assert cdist([], texts, "levenshtein").shape == (0, 4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pdist(["a", None], "levenshtein"), "has None at row 1"),
        (lambda: pdist(pd.Series(["a", None]), "prefix"), "at row 1"),
        (lambda: pdist([b"a", b"b"], "levenshtein"), "must hold strings"),
        (lambda: pdist("word", "levenshtein"), "list, array or Series of strings; got a str"),
        (lambda: pdist(np.ones((3, 2)), "levenshtein"), "of strings; got shape"),
        (lambda: pdist(["a", "bc"], "hamming"), "one length, or pad=True"),
        (lambda: pdist(["a", "b" * 40_000], "levenshtein"), "40,000 characters at row 1"),
        (lambda: pdist(["a", "b"]), "levenshtein"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
