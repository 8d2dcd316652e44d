"""Linking names: from two lists to rows that say which entities match, and why.

`preparation` builds a `Screening`. A chunk of queries then passes through these forms:

    Found      the pairs of a query and a name that one model's `search` compared, with their links
    Evidence   those pairs with their weights, by `scoring`
    NameHits   the weighed pairs of all models together
    Hits       the pairs of a query and an entity, with aliases and fields added by `screening`
    Screened   the hits that `ranking` shows, with the `Reviews` that can explain them
    Match      a row with its status, by `verdicts`. Its `Grounds` point into those reviews
"""
