"""Slow, plain twins of the ASMC kernels: dense float64 matrices, straight from the definitions."""

from itertools import pairwise

import numpy as np
from scipy.linalg import expm

from coalhmm.data.history import SizeHistory

BOTTLENECK = SizeHistory([0, 100, 700, 2500, 20_000], [150_000, 20_000, 3_000, 14_000, 19_000])


def generator(model, rho, eta):
    if model == "csc":
        return [
            [-rho, rho, 0, 0],
            [eta, -2 * eta - rho / 2, rho / 2, eta],
            [0, 4 * eta, -5 * eta, eta],
            [0] * 4,
        ]
    back = eta if model == "smc_prime" else 0
    return [[-rho, rho, 0, 0], [back, -eta - back, 0, eta], [0] * 4, [0] * 4]


def dense_transitions(history, starts, morgans, model="csc"):
    prior, means = history.interval_masses(starts), history.interval_means(starts)
    if np.isinf(morgans):
        return np.tile(prior, (len(prior), 1))
    if model.startswith("renewal"):
        fresh = prior * means / (prior @ means) if model == "renewal" else prior
        return np.diag(np.exp(-2 * morgans * means)) + np.outer(-np.expm1(-2 * morgans * means), fresh)
    cuts = np.unique(np.concatenate([starts, means, history.times]))
    state = {0.0: np.array([1.0, 0, 0, 0])}
    for left, right in pairwise(cuts):
        rates = generator(model, 2 * morgans, 0.5 / history.size_at(left))
        state[right] = state[left] @ expm(np.array(rates) * (right - left))
    ends = np.append(starts[1:], np.inf)
    matrix = np.zeros((len(starts),) * 2)
    for i, s in enumerate(means):
        for j, (left, right) in enumerate(zip(starts, ends, strict=True)):
            if j <= i:
                matrix[i, j] += state[min(right, s)][3] - state[left][3]
            if j >= i:
                stays_apart = np.exp(history.hazard(s) - history.hazard([max(left, s), right]))
                matrix[i, j] += state[s][1:3].sum() * (stays_apart[0] - stays_apart[1])
        matrix[i, i] += state[s][0]
    return matrix


def forward_backward(prior, matrices, log_emissions):
    """Posterior (steps, states) and log likelihood; `matrices[s]` leads from step s to s + 1."""
    shift = log_emissions.max(axis=1, keepdims=True)
    emissions = np.exp(log_emissions - shift)
    joint, alpha, beta, loglik = np.empty_like(emissions), prior, np.ones_like(prior), shift.sum()
    for s, emission in enumerate(emissions):
        alpha = (alpha @ matrices[s - 1] if s else alpha) * emission
        loglik += np.log(alpha.sum())
        joint[s] = alpha = alpha / alpha.sum()
    for s in range(len(emissions) - 1, 0, -1):
        beta = matrices[s - 1] @ (beta * emissions[s])
        beta /= beta.sum()
        joint[s - 1] *= beta
    return joint / joint.sum(axis=1, keepdims=True), loglik


def densities(posterior, history, starts):
    """Mass over width. The last interval is as wide as an even one with the same mean."""
    last = 2 * history.interval_means(starts)[-1] - starts[-1]
    return posterior / np.diff([*starts, last])


def best_path_score(prior, matrices, log_emissions):
    score = np.log(prior) + log_emissions[0]
    for matrix, emission in zip(matrices, log_emissions[1:], strict=True):
        score = (score[:, None] + np.log(matrix)).max(axis=0) + emission
    return score.max()


def path_score(path, prior, matrices, log_emissions):
    moves = sum(np.log(matrix[i, j]) for matrix, (i, j) in zip(matrices, pairwise(path), strict=True))
    return np.log(prior[path[0]]) + moves + log_emissions[np.arange(len(path)), path].sum()
