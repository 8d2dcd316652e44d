from itertools import count

import pytest

import seqdiv
from tests.oracles import precise
from tests.oracles.fitting import read_arpa
from tests.oracles.ngrams import arpa_text, expanded, random_model


@pytest.fixture
def ngrams(write):
    """A random model that stops, loaded and as the plain automaton that it stands for."""
    numbers = count()

    def ngrams(rng, order, make=random_model, **options):
        model = make(rng, order, **options)
        while not precise.stops(precise.of_ngrams(model)):
            model = make(rng, order, **options)
        return seqdiv.load(write(f"{next(numbers)}.arpa", arpa_text(model))), expanded(model)

    return ngrams


@pytest.fixture
def written(tmp_path):
    """A model as the dictionary of the ARPA file that seqdiv writes for it."""

    def written(model):
        seqdiv.save(model, tmp_path / "written.arpa")
        return read_arpa(tmp_path / "written.arpa")

    return written
