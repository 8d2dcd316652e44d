"""Exact measures, and estimates, where P is a context-free grammar."""
