"""Rebuild the ready pair models from the data, leaving out every test name."""

import argparse
from dataclasses import replace
from difflib import get_close_matches
from functools import cache
from pathlib import Path

import numpy as np
from anyascii import anyascii

import seqdiv
from seqdiv.formats import pretrained
from seqdiv.models.pair_hmm.whole_names import TokenMemory
from seqdiv.pair.text.scripts import detect_script
from seqdiv.pair.text.segmentation import split_words
from seqdiv.pair.text.syllables import to_wade_giles
from seqdiv.pair.text.tokens import list_words, normalize_token
from seqdiv.pair.training.known_tokens import find_common_tokens

TOKEN_FILES = "train-large.tsv", "train-ukrainian.tsv", "train-persian.tsv"
#: These models are trained on rigour's groups of spellings.
FROM_GROUPS = "en-bn", "en-ka", "en-hi", "en-hy"
#: The letters whose marks most writers leave out, though the data has them.
PLAIN_LETTERS = {"en-ru": str.maketrans("ёЁ", "еЕ")}


def read_pairs(*paths):
    """Return the rows of those of these TSV files that exist."""
    lines = (
        line for path in paths if path.exists() for line in path.read_text("utf-8").splitlines()
    )
    return [tuple(line.split("\t")) for line in lines]


def read_name_groups(sources):
    """Yield rigour's groups of spellings, each of which is one name in Wikidata."""
    for line in (sources / "rigour/data/names/persons.txt").read_text("utf-8").splitlines():
        yield line.partition(" => ")[0].split(", ")


def pair_spellings(sources, script):
    """Yield each word of a script in rigour's groups, after the nearest Latin word of its group."""
    for group in read_name_groups(sources):
        words = [word for word in group if len(list_words(word)) == 1]
        if latin := [word for word in words if word.isascii()]:
            for word in (own for own in words if detect_script(own) == script):
                yield get_close_matches(anyascii(word).lower(), latin, 1, 0)[0], word


@cache
def tokens_of(name):
    """Return the normal tokens of a name, with its hyphens open and closed."""
    return {*list_words(name), *map(normalize_token, split_words(name))}


def same(name):
    """What two writings of one name have in common, whatever their order."""
    return frozenset(list_words(name))


class Data:
    """The training data of every language, without the test names."""

    def __init__(self, folder, sources):
        self.folder, self.sources = folder, sources
        tested = read_pairs(*folder.glob("*/people-test.tsv"), *folder.glob("*/full-test.tsv"))
        self.tested = {same(name) for pair in tested for name in pair}
        #: The full names of each language, but for the people in any language's test.
        self.people = {
            name: list(filter(self.is_untested, read_pairs(folder / name / "people-train.tsv")))
            for name in pretrained.MODELS
        }

    def list_test_tokens(self):
        """Return every token of either side of any test."""
        tested = read_pairs(*self.folder.glob("*/*test.tsv"))
        return {token for pair in tested for name in pair for token in tokens_of(name)}

    def is_untested(self, pair):
        return self.tested.isdisjoint(map(same, pair))

    def material(self, language):
        """The pairs of tokens, those of full names, and the Latin names of all languages.

        Tokens were cut from the names of people, among them those in the test of full names. So a
        token of a test name stays only if someone else's name has it too, as many have Michael.
        """
        own = self.folder / language
        test_tokens = {t for source, _ in read_pairs(own / "test.tsv") for t in tokens_of(source)}

        def is_new(name):
            return test_tokens.isdisjoint(tokens_of(name))

        everyone = (source for listed in self.people.values() for source, _ in listed)
        latin = list(filter(is_new, dict.fromkeys(everyone)))
        tested = read_pairs(own / "people-test.tsv", own / "full-test.tsv")
        private = {t for name, _ in tested for t in tokens_of(name)}
        private -= {t for name in latin for t in tokens_of(name)}
        if language in FROM_GROUPS:
            given = pair_spellings(self.sources, pretrained.MODELS[language].script)
        else:
            given = read_pairs(*(own / name for name in TOKEN_FILES))
        tokens = [
            pair
            for pair in dict.fromkeys(given)
            if is_new(pair[0]) and private.isdisjoint(tokens_of(pair[0])) and self.is_untested(pair)
        ]
        return tokens, [pair for pair in self.people[language] if is_new(pair[0])], latin


def composed(tokens, latin):
    """For a language without full names: real Latin ones, put into it token by token."""
    partner = dict(reversed(tokens))
    split = ((name, name.lower().split()) for name in latin)
    known = ((name, own) for name, own in split if len(own) > 1 and all(map(partner.get, own)))
    return [(name, " ".join(map(partner.get, own))) for name, own in known]


def pinyin():
    """The first level of GB 2312 and the frequent characters of Big5, as AnyAscii spells them."""
    common = set()
    for encoding, first, last in ("gb2312", 0xB0A1, 0xD7F9), ("big5", 0xA440, 0xC67E):
        for code in range(first, last + 1):
            common.update(code.to_bytes(2).decode(encoding, "ignore"))
    return {c: anyascii(c).lower() for c in sorted(common) if detect_script(c) == "Han"}


def given_names(syllables):
    """Made-up Chinese given names, since the data has hardly any but foreign names.

    Each character is used once in Pinyin, and once in Wade-Giles.
    """
    rng, names = np.random.default_rng(0), []
    for spelled in syllables, {c: to_wade_giles(own) for c, own in syllables.items()}:
        characters = rng.permutation(list(spelled)).tolist()
        both = zip(characters[::2], characters[1::2], strict=False)
        names += [(spelled[a] + spelled[b], a + b) for a, b in both]
    return names


def with_plain_spellings(name, tokens):
    """Each pair of tokens also without its optional marks, as Петр is written for Пётр."""
    letters = PLAIN_LETTERS.get(name, {})
    plain = [(source, target.translate(letters)) for source, target in tokens]
    given = set(tokens)
    return tokens + [pair for pair in dict.fromkeys(plain) if pair not in given]


def trained(name, tokens, people, latin, workers=None):
    """Every model knows the common Latin tokens of all languages."""
    syllables = pinyin() if name in ("en-zh", "en-en") else {}
    if name == "en-en":  # whose pairs are rare spellings, of which no real full name is made
        tokens = [pair for pair in tokens if " " not in "".join(pair)]
    else:
        people = people or composed(tokens, latin)
    made_up = given_names(syllables) if name == "en-zh" else []
    model = seqdiv.pair.train(
        with_plain_spellings(name, tokens) + made_up + people, workers=workers
    )

    common, spelled = find_common_tokens(latin), set(made_up)
    kept = {
        source: tuple(target for target in targets if (source, target) not in spelled)
        for source, targets in model.memory.partners.items()
    }
    partners = {source: targets for source, targets in kept.items() if targets}
    shares = common, common if name == "en-en" else model.memory.shares[1]
    return replace(model, memory=TokenMemory(partners, shares, ({}, syllables)))


def main():
    parser = argparse.ArgumentParser(prog="python -m tools.ready_models", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds names/en-ru and its like")
    parser.add_argument("sources", type=Path, help="the folder that `ready_dictionary` also reads")
    parser.add_argument("models", nargs="*", help="by default, all")
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    data = Data(arguments.data / "names", arguments.sources)
    for name in arguments.models or pretrained.MODELS:
        tokens, people, latin = data.material(name)
        seqdiv.save(
            trained(name, tokens, people, latin, arguments.threads), pretrained.find_file(name)[0]
        )
        print(f"{name}: {len(tokens):,} pairs of tokens and {len(people):,} of full names")


if __name__ == "__main__":
    main()
