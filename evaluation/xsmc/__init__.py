"""The results of the XSMC paper."""
