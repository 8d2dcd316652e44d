"""Validated, immutable models and their transformations. Nothing here reads or writes files."""
