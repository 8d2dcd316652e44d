"""Exact measures: pair the states, give each pair a local term, and solve for the total."""
