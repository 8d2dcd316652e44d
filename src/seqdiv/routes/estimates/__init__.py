"""Measures from sampled strings, with 95% intervals."""
