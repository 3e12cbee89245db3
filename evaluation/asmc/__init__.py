"""The results of the ASMC paper."""
