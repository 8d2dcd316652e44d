"""How good a sequence model is, in bits.

The public names are those in `__all__`. Each is imported at its first use, so that importing the
package, or asking the command for help, loads neither Numba nor SciPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

_HOMES = {
    "empirical.predictors": "NextSymbolModel",
    "errors": "ConvergenceError LimitError SeqdivError SeqdivWarning",
    "facts": "info",
    "formats.registry": "as_model load parse save",
    "measures": "cross_entropy entropy kl",
    "models.automaton": "Automaton",
    "models.families": "distribution hmm markov_chain random_automaton",
    "models.ngram": "NGramModel",
    "models.pair_hmm": "PairHMM",
    "plots.diagram": "draw",
    "plots.figures": "plot",
    "results": "Measure",
    "sampling": "convergence sample",
    "scores": "CorpusScore",
    "scoring": "score",
}
_MODULES = {name: module for module, names in _HOMES.items() for name in names.split()}

if TYPE_CHECKING:
    from seqdiv import limits, pair
    from seqdiv.empirical.predictors import NextSymbolModel
    from seqdiv.errors import ConvergenceError, LimitError, SeqdivError, SeqdivWarning
    from seqdiv.facts import info
    from seqdiv.formats.registry import as_model, load, parse, save
    from seqdiv.measures import cross_entropy, entropy, kl
    from seqdiv.models.automaton import Automaton
    from seqdiv.models.families import distribution, hmm, markov_chain, random_automaton
    from seqdiv.models.ngram import NGramModel
    from seqdiv.models.pair_hmm import PairHMM
    from seqdiv.plots.diagram import draw
    from seqdiv.plots.figures import plot
    from seqdiv.results import Measure
    from seqdiv.sampling import convergence, sample
    from seqdiv.scores import CorpusScore
    from seqdiv.scoring import score
else:

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return getattr(import_module(f"seqdiv.{_MODULES[name]}"), name)
        if name in __all__:
            return import_module(f"seqdiv.{name}")
        raise AttributeError(f"module 'seqdiv' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]


__all__ = [
    "Automaton",
    "ConvergenceError",
    "CorpusScore",
    "LimitError",
    "Measure",
    "NGramModel",
    "NextSymbolModel",
    "PairHMM",
    "SeqdivError",
    "SeqdivWarning",
    "as_model",
    "convergence",
    "cross_entropy",
    "distribution",
    "draw",
    "entropy",
    "hmm",
    "info",
    "kl",
    "limits",
    "load",
    "markov_chain",
    "pair",
    "parse",
    "plot",
    "random_automaton",
    "sample",
    "save",
    "score",
]
