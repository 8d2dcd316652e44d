"""Sampling, estimates, corpus scores and their intervals."""
