"""Guaranteed bounds on the measures of ambiguous automata."""
