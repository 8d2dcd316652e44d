"""Causal language models. Only `network`, `sums` and `passes` import PyTorch."""
