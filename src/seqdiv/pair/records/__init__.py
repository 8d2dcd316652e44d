"""The fields of a record other than its name, as terms of a Fellegi-Sunter match weight.

A field puts each pair of a query and an entity on a *level*, such as "same" or "differs", and gives
it the weight log(m/u) in nats. Here m is the chance of what is seen if the two are one person, and
u is its chance if they are two. A missing value weighs exactly 0. `options.py` reads them.
"""
