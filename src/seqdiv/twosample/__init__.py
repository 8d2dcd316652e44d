"""Whether two samples of sequences differ by more than chance, and where, how much and when.

The unit of evidence is the whole case, and chance is measured by shuffling cases.

    censoring  says which steps an export may have cut off, as `exports` finds from the times
    steps      numbers each of the other steps: a next symbol with its context
    residuals  says how far the steps of some cases are from what all cases together lead to expect
    shuffles   deals the cases, or their users, to the groups at random
    testing    turns residuals and shuffles into p-values that allow for the many steps
    naming     chooses the steps and activities to report
    size       measures a change in bits
    groups     compares groups of cases
    changes    finds the cuts at which a log changed
    locating   places each cut, and tells a gradual change from a sudden one
    timeline   follows a few steps along the log, for a picture
"""
