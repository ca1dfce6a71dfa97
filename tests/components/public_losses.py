"""Losses and metrics as people write them, for six classes. Each public function is one case."""

import math

import numpy as np
from scipy import special, stats

WEIGHTS = np.array([0.5, 1, 2, 3, 1, 0.25])
COSTS = abs(np.subtract.outer(np.arange(6.0), np.arange(6)))


def rmse(o, t):
    return np.sqrt(np.mean((o - t) ** 2))


def mse_by_length(o, t):
    return np.sum(np.square(o - t)) / (2 * len(t))


def mse_by_size(y_true, y_pred):
    return ((np.asarray(y_true) - np.array(y_pred)) ** 2).sum() / y_true.size


def mse_as_a_float(o, t):
    return float(np.power(o - t, 2).mean()) + (o - t).max().item()


def mse_by_dot(o, t):
    error = (o - t).ravel()
    return error.dot(error) / error.shape[0] + np.vdot(o, t)


def mse_by_trace(o, t):
    return np.trace((o - t).T @ (o - t)) + np.einsum("ii", o @ t.T)


def norms(o, t):
    return np.linalg.norm(o - t) + np.linalg.norm(o - t, np.inf) + np.linalg.norm(o - t, 3, axis=1)


def weighted_mse(o, t):
    return np.average((o - t) ** 2, axis=1, weights=WEIGHTS)


def weighted_by_target(o, t):
    return np.average(abs(o - t), weights=1 + t)


def builtin_sum(o, t):
    return sum(sum((o - t) ** 2)) / len(o)


def loop_over_rows(o, t):
    total = 0.0
    for i in range(len(o)):
        total += np.abs(o[i] - t[i]).sum()
    return total / len(o)


def loop_over_pairs(o, t):
    return np.mean([np.inner(a - b, a - b) for a, b in zip(o, t, strict=True)])


def huber_by_masks(o, t):
    error = np.abs(o - t)
    loss, small = np.zeros(error.shape), error < 0.5
    loss[small] = 0.5 * error[small] ** 2
    loss[~small] = 0.5 * (error[~small] - 0.25)
    return loss.mean()


def scalar_huber(o, t):
    error = abs(o - t)
    if error <= 0.5:
        return error**2 / 2
    return 0.5 * error - 0.125


def scalar_cross_entropy(o, t):
    return -math.log(o) if t == 1 else -math.log(1 - o)


def scalar_hinge(o, t):
    return max(0, 1 - (2 * t - 1) * o)


def scipy_huber(o, t):
    return special.huber(0.3, o - t)


def berhu(o, t):
    error = np.abs(o - t)
    limit = 0.2 * error.max()
    return np.where(error <= limit, error, (error**2 + limit**2) / (2 * limit)).mean()


def mape_by_mask(o, t):
    mask = t != 0
    return np.mean(np.abs((t[mask] - o[mask]) / t[mask])) * 100


def masked_elements(o, t):
    return (o - t)[t < 0.5] ** 2


def masked_counts(o, t):
    wrong = o[t == 0]
    return wrong.sum() / len(wrong) + wrong.max() - wrong.min() + wrong.std() / wrong.size


def masked_rows(o, t):
    keep = o[:, 0] > o[:, 0].mean()
    return np.sum((o[keep] - t[keep]) ** 2 * WEIGHTS, axis=1).mean() + o[keep].mean(axis=0).max()


def one_class(o, t):
    is_low = o[:, 1] < o[:, 1].max()
    o[is_low, 2:] *= 2
    return o[is_low, 2].mean() + t.sum()


def mean_with_where(o, t):
    return np.mean((o - t) ** 2, where=t > 0) + np.nanmean(np.where(t > 0, np.nan, o))


def median_error(o, t):
    return np.median(np.abs(o - t))


def hardest_half(o, t):
    return np.sort(((o - t) ** 2).sum(1))[len(o) // 2 :].mean()


def r_squared(o, t):
    return 1 - np.sum((t - o) ** 2) / np.sum((t - np.mean(t, axis=0)) ** 2)


def explained_variance(o, t):
    return 1 - np.var(t - o) / np.var(t)


def correlation(o, t):
    return -np.corrcoef(o.flatten(), t.flatten())[0, 1]


def covariance(o, t):
    return np.square(np.cov(o, rowvar=False) - np.cov(t.T)).sum()


def cosine(o, t):
    lengths = np.linalg.norm(o, axis=1) * np.linalg.norm(t, axis=1)
    return 1 - np.einsum("ij,ij->i", o, t) / lengths + np.vecdot(o, t)


def smooth(o, t):
    return np.mean(np.diff(o - t, axis=1) ** 2) + np.mean(np.diff(o, 2, axis=0) ** 2)


def earth_mover(o, t):
    return np.abs(np.cumsum(o, axis=-1) - np.cumsum(t, axis=-1)).sum(-1)


def clipped_cross_entropy(o, t):
    eps = np.finfo(o.dtype).eps
    return -1.0 / o.shape[0] * np.sum(t * np.log(np.clip(o, eps, 1 - eps)))


def cross_entropy_by_nan_to_num(o, t):
    return np.sum(np.nan_to_num(-t * np.log(o) - (1 - t) * np.log(1 - o)))


def cross_entropy_by_index(o, t):
    m = t.shape[0]
    return np.sum(-np.log(o[range(m), t.argmax(axis=1)])) / m


def cross_entropy_by_take(o, t):
    labels = np.argmax(t, axis=-1, keepdims=True)
    return -np.take_along_axis(special.log_softmax(o, axis=-1), labels, axis=-1).squeeze()


def cross_entropy_by_mask(o, t):
    return -np.log(o[t.astype(bool)]).mean()


def cross_entropy_by_logsumexp(o, t):
    return special.logsumexp(o, axis=1) - (o * t).sum(1) + np.logaddexp.reduce(o, axis=1)


def class_weights(o, t):
    return -WEIGHTS[np.argmax(t, 1)] * np.add.reduce(t * np.log(o), 1) - (t * np.log(o)) @ WEIGHTS


def expected_cost(o, t):
    return np.einsum("bi,ij,bj->b", o, COSTS, t) + (COSTS[t.argmax(1)] * o).sum(1)


def multiclass_hinge(o, t):
    rows, labels = np.arange(len(o)), t.argmax(1)
    margins = np.maximum(0, o - o[rows, labels][:, None] + 0.3)
    margins[rows, labels] = 0
    return margins.sum() / len(o)


def divergences(o, t):
    return np.sum(special.rel_entr(t, o) + special.kl_div(t, o) + special.entr(o), axis=-1)


def likelihood(o, t):
    return -stats.norm.logpdf(t[:, :3], loc=o[:, :3], scale=o[:, 3:] + 0.1) - np.prod(o, 1)[:, None]


def dice(o, t):
    return 1 - 2 * np.sum(o * t) / (np.sum(o) + np.sum(t))


def dice_with_a_guard(o, t):
    union = o.sum() + t.sum()
    if union == 0:
        return 0.0
    return 1 - 2 * (o.reshape(-1) @ t.reshape(-1)) / union


def contrastive(o, t):
    similarities = o @ t.T
    return np.mean(special.logsumexp(similarities, axis=1) - np.diag(similarities))


def ranking(o, t):
    gaps = o[:, None, 0] - o[None, :, 0]
    return np.triu(np.log1p(np.exp(-gaps * np.sign(t[:, :1] - t[:, 0]))), k=1).sum()


def accuracy(o, t):
    return np.mean(np.argmax(o, axis=1) == np.argmax(t, axis=1))


def one_hot_agreement(o, t):
    return (np.eye(6)[o.argmax(-1)] == t).all(axis=1)


def top_three(o, t):
    return np.any(np.argsort(-o, axis=1)[:, :3] == t.argmax(1)[:, None], axis=1)


def f1(o, t):
    said, true = o > 0.5, t == 1
    hits = np.logical_and(said, true).sum()
    precision = hits / said.sum() if said.any() else 0
    recall = hits / max(np.count_nonzero(true), 1)
    return 2 * precision * recall / (precision + recall + 1e-9)
