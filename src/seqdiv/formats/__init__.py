"""Files: one module a format, and one table, in `registry`, that picks among them."""
