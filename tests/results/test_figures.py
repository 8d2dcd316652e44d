import pytest

import seqdiv
from seqdiv import SeqdivError


def test_plot_says_what_it_draws(tmp_path):
    model = seqdiv.parse("S -> 'a' S [0.5] | [0.5]")
    scores = seqdiv.score(model, ["a", "aa"])
    for other in seqdiv.kl(model, model), model, scores.models[0], [scores], None:
        with pytest.raises(SeqdivError, match=r"score, pair\.evaluate or convergence"):
            seqdiv.plot(other, tmp_path / "figure.png")
    assert list(tmp_path.iterdir()) == []
