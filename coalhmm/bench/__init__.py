"""Simulate data with a known truth, run methods on them, and score the methods."""

from coalhmm.bench.cache import cached
from coalhmm.bench.dataset import Dataset
from coalhmm.bench.method import Estimate, Method, Task, Unavailable
from coalhmm.bench.methods import known_methods
from coalhmm.bench.metrics import TrackErrors, r2, track_scores
from coalhmm.bench.precision import PrecisionRecall, common_recall
from coalhmm.bench.scenario import Scenario, standard
from coalhmm.bench.scoring import METRICS, Scores
from coalhmm.bench.simulation import simulate
from coalhmm.bench.trial import evaluate, run_method
from coalhmm.bench.worker import Outcome

__all__ = [
    "METRICS",
    "Dataset",
    "Estimate",
    "Method",
    "Outcome",
    "PrecisionRecall",
    "Scenario",
    "Scores",
    "Task",
    "TrackErrors",
    "Unavailable",
    "cached",
    "common_recall",
    "evaluate",
    "known_methods",
    "r2",
    "run_method",
    "simulate",
    "standard",
    "track_scores",
]
