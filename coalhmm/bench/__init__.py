"""Simulate data with a known truth, run methods on them, and score the methods."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
