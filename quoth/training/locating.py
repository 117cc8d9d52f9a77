"""Fitting the locator: for each field, a linear SVM that tells its labelled parts from all others."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.svm import LinearSVC

from ..qa.learnt.features import Bags, Floats, Keys, keys_of
from ..qa.learnt.locator import Locator, Sparse, blend, tf_idf
from .cases import Case

_MOST_FEATURES = 100_000
_PAIR, _LAYOUT = 0.5, 0.15  # beside a word
_C, _LABEL_WEIGHT, _QUESTION_WEIGHT = 0.1, 5, 10


def shared_keys(documents: Sequence[Keys]) -> Keys:
    """Those that two documents have. The others say little of a third, and would give away what one holds."""
    keys, counts = np.unique(np.concatenate([np.empty(0, np.uint32), *map(np.unique, documents)]), return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:_MOST_FEATURES]
    return np.sort(keys[commonest[counts[commonest] > 1]])


def as_matrix(entries: Sparse, shape: tuple[int, int]) -> sparse.csr_matrix:
    return sparse.csr_matrix((entries.values, (entries.rows, entries.columns)), shape)


def _vocabulary(documents: Sequence[Bags], questions: Sequence[Keys]) -> tuple[Keys, Floats]:
    keys = np.union1d(shared_keys([bags.keys for bags in documents]), np.concatenate(questions))
    seen = np.concatenate([keys, *(bags.keys[np.isin(bags.keys, keys)] for bags in documents)])
    rarity = 1 + np.log((1 + sum(len(bags.headings) for bags in documents)) / np.unique(seen, return_counts=True)[1])
    return keys, np.choose(keys & 3, [rarity, _PAIR * rarity, _LAYOUT]).astype(np.float16)


def fit_locator(questions: Sequence[str], labels: Sequence[Sequence[Case]]) -> Locator:
    """The question is one more labelled part, and all there is to go by for a field that no document has."""
    documents = {case.text: case.bags for cases in labels for case in cases}
    asked = [np.fromiter(keys_of(question), np.uint32) for question in questions]
    keys, scales = _vocabulary([*documents.values()], asked)
    own, blended = {}, {}
    for text, bags in documents.items():
        count = len(bags.headings)
        own[text] = as_matrix(tf_idf(keys, scales, bags.keys, bags.rows), (count, len(keys)))
        blended[text] = as_matrix(blend(bags), (count, count)) @ own[text]
    weights, centroids = (np.zeros((len(questions), len(keys)), np.float16) for _ in range(2))
    biases = np.full(len(questions), -1.0)
    for row, (words, cases) in enumerate(zip(asked, labels, strict=True)):
        question = as_matrix(tf_idf(keys, scales, words, np.zeros(len(words), np.intp)), (1, len(keys)))
        labelled = [np.isin(np.arange(len(case.bags.headings)), case.parts) for case in cases]
        total = np.asarray(sparse.vstack([question, *(own[case.text][case.parts] for case in cases)]).sum(0))[0]
        centroids[row] = total / max(float(np.linalg.norm(total)), 1e-9)
        targets = np.concatenate([[True], *labelled])
        if not targets.all():
            counts = np.append(_QUESTION_WEIGHT, np.where(targets[1:], _LABEL_WEIGHT, 1))
            inputs = sparse.vstack([question, *(blended[case.text] for case in cases)], "csr")
            model = LinearSVC(C=_C, tol=0.1, dual=True, random_state=0).fit(inputs, targets, counts)
            weights[row], biases[row] = model.coef_[0], model.intercept_[0]
    return Locator(keys, scales, weights, centroids, biases)
