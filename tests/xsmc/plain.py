"""Slow twins of the XSMC kernels, in coalescent units, and small inputs for them."""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special, stats

from coalhmm import decode_xsmc
from coalhmm.data.cohort import Cohort, Contig, Guidance
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.data.history import SizeHistory
from coalhmm.data.mask import Mask
from coalhmm.data.rates import RateMap
from coalhmm.run.execution import Execution
from coalhmm.xsmc.prior import GammaMixture

WINDOW = 1000
CONSTANT = SizeHistory.constant(0.5)
EPOCHS = SizeHistory(np.array([0, 0.1, 0.45, 2.0]), np.array([3.0, 0.15, 0.9, 0.4]))
MIXTURE = GammaMixture([0.3, 0.7], [2.5, 1.0], [1.7, 3.0])


@dataclass
class Case:
    """Mismatches (haplotypes, windows), and expected events per unit of time in and after each window."""

    counts: np.ndarray
    theta: np.ndarray
    rho: np.ndarray
    prior: SizeHistory | GammaMixture = CONSTANT
    hidden: np.ndarray | None = None  # (haplotypes, windows): masked in that haplotype alone

    @cached_property
    def exposure(self):
        return self.theta * (np.ones_like(self.counts) if self.hidden is None else ~self.hidden)

    @property
    def centres(self):
        return np.arange(len(self.theta)) * WINDOW + WINDOW // 2

    def cohort(self):
        size, windows = self.counts.shape
        window, haplotype = np.divmod(np.repeat(np.arange(self.counts.size), self.counts.T.ravel()), size)
        genotypes = np.eye(size + 1, dtype=np.int8)[haplotype + 1]
        positions = window * WINDOW + np.arange(len(window)) - np.searchsorted(window, window)
        data = Haplotypes.from_matrix(genotypes, positions, ploidy=1, span=(0, windows * WINDOW))
        edges = np.arange(windows + 1) * WINDOW
        if self.hidden is not None:
            masks = [Mask.of(edges[:-1][row], edges[1:][row]) for row in self.hidden]
            data = replace(data, uncalled=dict(enumerate(masks, 1)))
        genetic = RateMap(edges, np.append(0, np.cumsum(self.rho / 2)))
        contig = Contig(data, genetic, RateMap(edges, np.append(0, np.cumsum(self.theta / 2))))
        cohort = Cohort((contig,), guidance=Guidance(assume_sequence=True, trust_calls=True))
        return cohort.with_history(self.prior) if isinstance(self.prior, SizeHistory) else cohort

    def decode(self, **options):
        size = len(self.counts)
        options = {"panel": np.arange(1, size + 1) if size > 1 else None, "at": self.centres} | options
        mixture = self.prior if isinstance(self.prior, GammaMixture) else None
        return decode_xsmc(
            self.cohort(), window=WINDOW, prior=mixture, execution=Execution(threads=1), **options
        )

    @cached_property
    def between(self):
        return np.append((self.rho[1:] + self.rho[:-1]) / 2, 0)

    def log_prior(self, x):
        """Of the time, and of one particular haplotype being the neighbour."""
        prior = self.prior
        if isinstance(prior, GammaMixture):
            return np.log(stats.gamma.pdf(x[..., None], prior.shapes, scale=1 / prior.rates) @ prior.weights)
        return -np.log(2 * prior.size_at(x)) - len(self.counts) * prior.hazard(x)

    def integral(self, power, rate, upto=np.inf):
        """Of `x**power exp(-rate x)` against that prior, in closed form."""
        prior, size, power, rate = (
            self.prior,
            len(self.counts),
            *(np.asarray(v)[..., None] for v in (power, rate)),
        )
        if isinstance(prior, GammaMixture):
            scale = prior.weights * prior.rates**prior.shapes / special.gamma(prior.shapes)
            a, z, low, high = power + prior.shapes, rate + prior.rates, 0, upto
        else:
            scale = prior.rates * np.exp(size * (prior.rates * prior.times - prior.hazard(prior.times)))
            a, z = power + 1, rate + size * prior.rates
            low, high = np.minimum(prior.times, upto), np.minimum(np.append(prior.times[1:], np.inf), upto)
        share = np.where(
            z * low > a,
            special.gammaincc(a, z * low) - special.gammaincc(a, z * high),
            special.gammainc(a, z * high) - special.gammainc(a, z * low),
        )
        return (scale * np.exp(special.gammaln(a) - a * np.log(z)) * share).sum(axis=-1)

    @cached_property
    def mean_time(self):
        return len(self.counts) * self.integral(1, 0.0)

    def segment(self, start, stop):
        """For each haplotype, the constant, power and rate of windows `start:stop`, without their end."""
        counts, exposure = self.counts[:, start:stop], self.exposure[:, start:stop]
        constant = (exposure**counts / special.factorial(counts)).prod(axis=1) / (
            self.mean_time if start else 1
        )
        return (
            constant,
            counts.sum(axis=1) + (start > 0),
            exposure.sum(axis=1) + self.between[start : stop - 1].sum(),
        )

    def weight(self, start, stop, moment=0, upto=np.inf):
        constant, power, rate = self.segment(start, stop)
        ended = (
            self.integral(power + moment, rate + self.between[stop - 1], upto)
            if stop < len(self.theta)
            else 0
        )
        return constant * (self.integral(power + moment, rate, upto) - ended)

    def segmentations(self):
        windows = len(self.theta)
        for breaks in itertools.product([False, True], repeat=windows - 1):
            yield tuple(itertools.pairwise([0, *(np.flatnonzero(breaks) + 1).tolist(), windows]))

    def enumerated(self, threshold):
        """The likelihood; each window's mean, P(T < threshold) and haplotypes; segmentations' shares."""
        spans = list(itertools.combinations(range(len(self.theta) + 1), 2))
        weights = {span: self.weight(*span) for span in spans}
        joint = {cut: np.prod([weights[span].sum() for span in cut]) for cut in self.segmentations()}
        total = sum(joint.values())
        found = np.zeros((len(self.theta), 2 + len(self.counts)))
        for span in spans:
            if share := sum(value for cut, value in joint.items() if span in cut) / total:
                moments = self.weight(*span, moment=1).sum(), self.weight(*span, upto=threshold).sum()
                found[slice(*span)] += share * np.append(moments, weights[span]) / weights[span].sum()
        return total, found[:, 0], found[:, 1], found[:, 2:], {cut: p / total for cut, p in joint.items()}

    def on_grid(self, cuts=(), cells=150):
        """A plain HMM on a fine grid: its times, the log likelihood, and (window, haplotype, time) arrays of
        the forward and posterior probabilities."""
        edges = np.concatenate([[0], np.geomspace(1e-7, 200, cells), getattr(self.prior, "times", []), cuts])
        edges, (points, weights) = np.unique(edges), np.polynomial.legendre.leggauss(6)
        half = np.diff(edges)[:, None] / 2
        x = (edges[:-1, None] + half * (1 + points)).ravel()
        first = np.exp(self.log_prior(x).clip(-700)) * (half * weights).ravel()
        fresh, stay = first * x / self.mean_time, np.exp(-np.outer(self.between, x))
        leave = -np.expm1(-np.outer(self.between, x))
        emit = stats.poisson.pmf(self.counts.T[..., None], self.exposure.T[..., None] * x)
        forward, state, log_likelihood = np.empty_like(emit), first, 0.0
        for n in range(len(emit)):
            state = state * emit[n]
            log_likelihood += np.log(state.sum())
            forward[n] = state / state.sum()
            state = forward[n] * stay[n] + (forward[n] * leave[n]).sum() * fresh
        posterior, ahead = forward.copy(), np.ones_like(emit[0])
        for n in range(len(emit) - 2, -1, -1):
            ahead = ahead * emit[n + 1]
            ahead = stay[n] * ahead + leave[n] * (ahead * fresh).sum()
            ahead /= (forward[n] * ahead).sum()
            posterior[n] *= ahead
        return x, log_likelihood, forward, posterior

    def best_segment(self, start, stop, bonus=0.0):
        """Each haplotype's highest log density, in units of the pair's mean time, and its time."""
        constant, power, rate = (values[:, None] for values in self.segment(start, stop))
        prior, ends = self.prior, stop < len(self.theta)
        high = np.append(prior.times[1:], np.inf) * (1 - 1e-14)
        x = np.clip((power + ends) / (rate + len(self.counts) * prior.rates), prior.times, high)
        value = (
            np.log(constant * prior.mean_time) + special.xlogy(power + ends, x) - rate * x + self.log_prior(x)
        )
        value += np.log(max(self.between[stop - 1], 1e-100)) + bonus if ends else 0
        return value.max(axis=1), x[np.arange(len(x)), value.argmax(axis=1)]

    def best_score(self, bonus=0.0):
        """By the quadratic search over segments."""
        best = [0.0]
        for stop in range(1, len(self.theta) + 1):
            best.append(max(best[s] + self.best_segment(s, stop, bonus)[0].max() for s in range(stop)))
        return best[-1]

    def drawn(self, rng):
        """The same rates with data from the model, and the true times."""
        size, windows = self.counts.shape
        x = np.geomspace(1e-6, 60, 20_000)
        mass = np.exp(self.log_prior(x)) * x
        biased = np.interp(rng.random(windows), np.cumsum(mass * x) / (mass @ x), x)
        times = np.full(windows, np.interp(rng.random(), np.cumsum(mass) / mass.sum(), x))
        for n, luck in enumerate(rng.exponential(size=windows - 1)):
            times[n + 1] = biased[n] if luck < self.between[n] * times[n] else times[n]
        others = rng.exponential(size=(size, 1 + windows // 7)).repeat(7, axis=1)[:, :windows]
        return replace(self, counts=rng.poisson(self.exposure * (times + others - others.min(axis=0)))), times


def random_case(seed, windows, size=1, prior=CONSTANT, *, uneven=False, theta=0.4, rho=0.15):
    """`uneven` adds varying rates, a stretch without recombination, a mask for all and masks for some."""
    rng = np.random.default_rng(seed)
    rates, hidden = np.array([[theta], [rho]]) * np.ones(windows), None
    if uneven:
        run = 1 + windows // 12
        rates *= rng.lognormal(0, 0.7, (2, windows)).repeat(run, axis=1)[:, :windows]
        rates[0, windows // 2 :][:run], rates[1, 1 : 2 + run] = 0, 0
        hidden = rng.random((size, windows)) < 0.1
    return Case(np.zeros((size, windows), int), *rates, prior, hidden).drawn(rng)[0]
