"""The simulation pipelines behind the figures, built on the public API of coalhmm."""
