"""Figures and state diagrams."""
