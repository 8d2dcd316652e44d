"""Learn a Markov chain with AALpy's ALERGIA, and measure it against its target."""

from pathlib import Path

from aalpy import run_Alergia

import seqdiv

target = seqdiv.load(Path(__file__).with_name("target.pcfg"))

for count in (10, 100, 1_000, 10_000):
    # AALpy wants a start marker, and takes the end marker for a state that is never left.
    strings = [["^", *string, "$"] for string in seqdiv.sample(target, count, seed=1)]
    learned = run_Alergia(strings, automaton_type="mc")
    print(f"Learned from {count:,} strings")
    result = seqdiv.kl(target, learned)
    print(result)
    if result.witness is not None:
        print(seqdiv.kl(target, learned, smooth=1e-6))
    print()
