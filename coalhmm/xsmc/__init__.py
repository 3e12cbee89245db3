"""XSMC: the exact continuous-time decoder."""
