"""Population size through time."""

from coalhmm.analyses.size_history.penalised import fit_prior

__all__ = ["fit_prior"]
