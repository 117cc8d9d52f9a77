"""Fitting the segment ranker: for each field, a linear SVM that tells its labelled segments from all others."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_matrix, vstack
from sklearn.svm import LinearSVC

from ..extraction.layout.tokens import Floats
from ..extraction.learnt.features import Keys, SparseFeatures, keys_of
from ..extraction.learnt.segment_ranker import SegmentRanker, Sparse, blend, tf_idf
from .datasets import FieldExample

_MOST_FEATURES = 100_000
_PAIR, _LAYOUT = 0.5, 0.15  # beside a word
_C, _LABEL_WEIGHT, _QUESTION_WEIGHT = 0.1, 5, 10


def shared_keys(documents: Sequence[Keys]) -> Keys:
    """Those that two documents have. The others say little of a third, and would give away what one holds."""
    keys, counts = np.unique(np.concatenate([np.empty(0, np.uint32), *map(np.unique, documents)]), return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:_MOST_FEATURES]
    return np.sort(keys[commonest[counts[commonest] > 1]])


def as_matrix(entries: Sparse, shape: tuple[int, int]) -> csr_matrix:
    return csr_matrix((entries.values, (entries.rows, entries.columns)), shape)


def vocabulary_of(documents: Sequence[SparseFeatures], wordings: Sequence[str]) -> tuple[Keys, Floats]:
    """The keys that count, and the scale of each."""
    questions = [np.fromiter(keys_of(each), np.uint32) for each in wordings]
    keys = np.union1d(shared_keys([sparse.keys for sparse in documents]), np.concatenate(questions))
    seen = np.concatenate([keys, *(sparse.keys[np.isin(sparse.keys, keys)] for sparse in documents)])
    rarity = 1 + np.log(
        (1 + sum(len(sparse.headings) for sparse in documents)) / np.unique(seen, return_counts=True)[1]
    )
    return keys, np.choose(keys & 3, [rarity, _PAIR * rarity, _LAYOUT]).astype(np.float16)


def fit_segment_ranker(questions: Sequence[str], labels: Sequence[Sequence[FieldExample]]) -> SegmentRanker:
    """The question is one more labelled segment, and all there is to go by for a field that no document has."""
    documents = {case.text: case.sparse for cases in labels for case in cases}
    asked = [np.fromiter(keys_of(question), np.uint32) for question in questions]
    keys, scales = vocabulary_of([*documents.values()], questions)
    own, blended = {}, {}
    for text, sparse in documents.items():
        count = len(sparse.headings)
        own[text] = as_matrix(tf_idf(keys, scales, sparse.keys, sparse.rows), (count, len(keys)))
        blended[text] = as_matrix(blend(sparse), (count, count)) @ own[text]
    weights, centroids = (np.zeros((len(questions), len(keys)), np.float16) for _ in range(2))
    biases = np.full(len(questions), -1.0)
    for row, (words, cases) in enumerate(zip(asked, labels, strict=True)):
        question = as_matrix(tf_idf(keys, scales, words, np.zeros(len(words), np.intp)), (1, len(keys)))
        labelled = [np.isin(np.arange(len(case.sparse.headings)), case.segments) for case in cases]
        total = np.asarray(vstack([question, *(own[case.text][case.segments] for case in cases)]).sum(0))[0]
        centroids[row] = total / max(float(np.linalg.norm(total)), 1e-9)
        targets = np.concatenate([[True], *labelled])
        if not targets.all():
            counts = np.append(_QUESTION_WEIGHT, np.where(targets[1:], _LABEL_WEIGHT, 1))
            inputs = vstack([question, *(blended[case.text] for case in cases)], "csr")
            model = LinearSVC(C=_C, tol=0.1, dual=True, random_state=0).fit(inputs, targets, counts)
            weights[row], biases[row] = model.coef_[0], model.intercept_[0]
    return SegmentRanker(keys, scales, weights, centroids, biases)
