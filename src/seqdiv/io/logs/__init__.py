"""Event logs: `table` and `xes` give their rows, and `log` gathers the rows into cases."""
