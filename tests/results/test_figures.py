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


@pytest.mark.parametrize("count", range(2, 11))
def test_a_corpus_with_one_point_is_in_the_picture(count):
    model = seqdiv.parse("S -> 'a' S [0.5] | [0.5]")
    [axes] = seqdiv.plot(seqdiv.score(model, ["a" * k for k in range(count)])).axes
    low, high = axes.get_xlim()
    assert 1.1 * low < count < high / 1.1
