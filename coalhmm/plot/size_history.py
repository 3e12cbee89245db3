"""Ne(t) with its band, beside single samples' estimates and other tools' results."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from coalhmm.analyses.size_history import SizeEstimate
from coalhmm.data.history import SizeHistory
from coalhmm.plot.style import colours, panels, plain, theme


@theme()
def plot_size_history(
    estimate: SizeEstimate,
    others: Mapping[str, SizeEstimate | SizeHistory] | None = None,
    *,
    samples: Iterable[SizeEstimate] = (),
    label: str = "coalhmm",
) -> Figure:
    """Draw an estimate, in years if it has a generation time.

    Args:
        others: By name: further estimates, or histories such as `coalhmm.size_history` reads.
        samples: Estimates from single samples, drawn as thin lines.
    """
    figure, (ax,) = panels(1, size=(6.4, 4))
    scale, curves = estimate.generation_time or 1.0, [(label, estimate), *(others or {}).items()]
    singles = list(samples)
    estimates = [own for _, own in curves if isinstance(own, SizeEstimate)] + singles
    span = (
        min(own.generation[0] for own in estimates) / 1.5,
        max(own.generation[-1] for own in estimates) * 1.5,
    )
    legend: list[tuple[Any, str]] = []
    for (name, own), colour in zip(curves, colours(range(len(curves))).values(), strict=True):
        if isinstance(own, SizeEstimate):
            ax.fill_between(
                own.generation * scale, own.lower, own.upper, color=colour, alpha=0.2, linewidth=0
            )
            (line,) = ax.plot(own.generation * scale, own.ne, color=colour, linewidth=2, zorder=3)
            name += f" ({100 * own.parameters['level']:g}% band)" if "level" in own.parameters else ""
        else:
            times = np.union1d(span, np.clip(own.times, *span))
            (line,) = ax.step(times * scale, own.size_at(times), where="post", color=colour, linewidth=1.2)
        legend.append((line, plain(name)))
    thin = [
        ax.plot(own.generation * scale, own.ne, color="0.4", linewidth=0.5, alpha=0.6)[0] for own in singles
    ]
    legend += [(line, "Single samples") for line in thin[:1]]
    ax.set(xscale="log", yscale="log", xlim=np.multiply(span, scale), ylabel="Effective size (diploids)")
    ax.set_xlabel("Years ago" if estimate.generation_time else "Generations ago")
    # Other tools' histories can run off to absurd sizes where their data end.
    low, high = ax.get_ylim()
    ax.set_ylim(
        max(min(low, estimate.ne.min() / 3), estimate.lower.min() / 30),
        min(max(high, estimate.ne.max() * 3), estimate.upper.max() * 30),
    )
    ax.legend(*zip(*legend, strict=True))
    return figure
