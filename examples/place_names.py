"""Train and test a pair HMM on the English and Russian place names that come with Babel.

This is the experiment of Peter Nabende, "Cross Entropy for Measuring quality in models".

Usage: python examples/place_names.py [FIGURE.png]
"""

import random
import sys

from babel import Locale

import seqdiv

english, russian = Locale("en"), Locale("ru")
countries = {(name, russian.territories.get(code)) for code, name in english.territories.items()}
cities = {
    (zone.rpartition("/")[2].replace("_", " "), names.get("city"))
    for zone, names in russian.time_zones.items()
}
pairs = sorted(pair for pair in countries | cities if all(n and n.isalpha() for n in pair))
random.Random(0).shuffle(pairs)
test, train = pairs[:100], pairs[100:]
print(f"Training on {len(train)} pairs, and testing on {len(test)}\n")
model = seqdiv.pair.train(train, kind="classic")

print("Figure 1", seqdiv.pair.align(model, "jefferson", "джефферсон"), sep="\n", end="\n\n")

scores = seqdiv.pair.score(model, test)
print("Table 1", scores, sep="\n", end="\n\n")

queries, candidates = [source for source, _ in test], [target for _, target in pairs]
for by in ("forward", "viterbi", "log-odds", "viterbi-log-odds"):
    matches = seqdiv.pair.match(model, queries, candidates, by=by)
    right = sum((match.query, match.candidate) in test for match in matches)
    print(f"By {by}, the right name is first of {len(candidates)} for {right} of {len(test)}")

figure = sys.argv[1] if len(sys.argv) > 1 else "place_names.png"
seqdiv.plot(scores, figure)
print(f"\nFigure 2 is in {figure}")
