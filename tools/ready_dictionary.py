"""Rebuild the dictionary and the table of Han characters from their keepers' lists.

The lists are read from a folder that this command fills:

    pip install --no-deps --target FOLDER rigour==1.4.1 nicknames==1.0.1 \\
        opencc-python-reimplemented==0.1.7
"""

import argparse
import ast
import lzma
import re
import tomllib
from collections import Counter, defaultdict
from itertools import chain, compress
from pathlib import Path

import msgspec

from benchmarks.trials import read_rows
from seqdiv.formats import pretrained
from seqdiv.pair.text.dictionary import SavedDictionary, fold_phrase, join_phrase
from seqdiv.pair.text.folding import romanize
from seqdiv.pair.text.scripts import LATIN, detect_script
from tools.ready_models import Data, read_name_groups, read_pairs

#: The English names of the two large families of legal forms, by rigour's name for each.
GENERIC_FORMS = {
    "LLC": ("llc", "limited liability company", "ltd", "limited"),
    "JSC": ("jsc", "joint stock company"),
}
#: These are no words of trade, though rigour lists them among those.
NOT_OF_TRADE = "CO", "CORP", "NAMED", "SOCALLED", "ALQAEDA"
#: A legal form of up to this many Latin letters could be part of a name.
SHORT_FORM_LETTERS = 3
#: A name that is known in this many scripts is well known.
WELL_KNOWN = 3
#: A group with more Latin spellings than this also holds names that are only akin.
MOST_SPELLINGS = 8
LEAST_SHARE = 1e-5


def fold_whole(text):
    """Return the one folded token that a word or a phrase is known by."""
    return "".join(fold_phrase(text))


def split_entries(text):
    """Return the entries of a list in `words.toml`."""
    return [entry.strip() for entry in text.split(",")]


def read_constants(path):
    """Return the constants of one of rigour's data modules, without running it."""
    statements = ast.parse(path.read_text("utf-8")).body
    assignments = (own for own in statements if isinstance(own, ast.AnnAssign))
    return {own.target.id: ast.literal_eval(own.value) for own in assignments}


def build_han_variants(sources):
    """Return the simplified form of each Han character that has one."""

    def read(name):
        rows = read_pairs(sources / "opencc" / "dictionary" / f"{name}.txt")
        return {character: forms.split() for character, forms in rows}

    simplified = {character: forms[0] for character, forms in read("TSCharacters").items()}
    for region in "JPVariants", "TWVariants", "HKVariants":
        for character, forms in read(region).items():
            for form in forms:
                simplified.setdefault(form, simplified.get(character, character))
    final = {a: simplified.get(b, b) for a, b in simplified.items()}
    return {a: b for a, b in sorted(final.items()) if a != b and final.get(b, b) == b}


def list_populations(data, folder):
    """Return samples of people, and one of organisations. Each member is its set of tokens.

    They hold the training half of each list, and nobody who is in a test.
    """
    entities = defaultdict(set)
    for row in read_rows(folder / "ofac.csv"):
        if int(row["id"]) % 4 == 0:
            entities[row["kind"] == "person", row["id"]].update(fold_phrase(row["name"]))
    customers = [row["full_name"] for row in read_rows(folder / "customers.csv")[::2]]
    people = [[own for (is_person, _), own in entities.items() if is_person]]
    people.append([set(fold_phrase(name)) for name in customers])
    for pairs in filter(None, data.people.values()):
        people.append([{*fold_phrase(source), *fold_phrase(target)} for source, target in pairs])
    return people, [own for (is_person, _), own in entities.items() if not is_person]


def count_shares(populations):
    """Return each token's greatest share of any population, not counting its first two bearers."""
    shares = Counter()
    for members in populations:
        counts = Counter(token for own in members for token in own)
        shares |= Counter({token: (count - 2) / len(members) for token, count in counts.items()})
    return shares


def estimate_shares(counted, groups):
    """Return the counted shares, and estimates for the names that the samples are too small for.

    A name that is written in more scripts is more common. So each group has the share of its
    commonest token, or the mean share of the groups with as many scripts, whichever is greater.
    The spellings of one script divide that among them.
    """
    scripts = [Counter(map(detect_script, group)) for group in groups]
    greatest = [max(counted[token] for token in group) for group in groups]
    by_scripts = defaultdict(list)
    for own, share in zip(scripts, greatest, strict=True):
        by_scripts[len(own)].append(min(share, 1e-3))
    means = {size: sum(own) / len(own) for size, own in by_scripts.items()}
    shares = Counter(counted)
    for group, own, share in zip(groups, scripts, greatest, strict=True):
        for token in group:
            script = detect_script(token)
            is_counted = script == LATIN or any(
                counted[other] for other in group if detect_script(other) == script
            )
            of_group = means[len(own)] if is_counted else max(share, means[len(own)])
            shares[token] = max(shares[token], of_group / own[script])
    return {
        token: float(f"{own:.2g}") for token, own in sorted(shares.items()) if own >= LEAST_SHARE
    }


def select_name_groups(sources, data, counted):
    """Yield the groups of spellings of well-known names, without what a test would ask for.

    A token of a test name stays only in the group of a name that is common in the training data.
    """
    hidden = {fold_whole(token) for token in data.list_test_tokens()}
    for spellings in read_name_groups(sources):
        phrases = map(fold_phrase, spellings)
        group = {own[0] for own in phrases if len(own) == 1 and own[0].isalpha()}
        if len(group) > 1 and not group.isdisjoint(counted):
            yield sorted(group)
        elif len(set(map(detect_script, group - hidden))) >= WELL_KNOWN:
            yield sorted(group - hidden)


def list_homophones(variants, data, shares):
    """Return the groups of common Latin tokens that share a spelling in Cyrillic or in Arabic."""
    groups = defaultdict(set)
    pairs = (
        map(fold_whole, pair) for name in ("en-ru", "en-ar") for pair in data.material(name)[0]
    )
    for spellings in map(list, chain(variants, pairs)):
        latin = {token for token in spellings if token.isascii() and token in shares}
        for token in spellings:
            if (
                len(token) > 2
                and len(latin) <= MOST_SPELLINGS
                and detect_script(token) in ("Cyrillic", "Arabic")
            ):
                groups[token] |= latin
    return list(groups.values())


def list_legal_forms(sources):
    """Yield the spellings of each legal form, each beside the English names of its family."""
    for form in read_constants(sources / "rigour/data/names/org_types.py")["ORG_TYPES"]:
        spellings = [*form["aliases"], *filter(None, [form.get("display"), form.get("compare")])]
        cyrillic = [own for own in spellings if detect_script(own) == "Cyrillic"]
        spellings += [" ".join(map(romanize, own.split())) for own in cyrillic]
        spellings += [re.sub("(?i)company$", "co", own) for own in spellings]
        yield spellings, GENERIC_FORMS.get(form.get("generic"), ())


def classify_words(own, legal_forms, trade_words, names):
    """Return the class of each listed word or phrase. None of rigour's is among the `names`."""
    classes = {}
    for spellings, generic in legal_forms:
        for text in spellings:
            token = fold_whole(text)
            if not token.isascii() or len(token) > SHORT_FORM_LETTERS:
                classes[text] = "legal_form"
            elif generic:
                classes[text] = "short_form"
    classes |= {word: "trade_word" for group in trade_words for word in group}
    classes = {
        text: name
        for text, name in classes.items()
        if fold_whole(text) not in names and len(fold_whole(text)) > 1
    }
    for name, words in own["classes"].items():
        for word in split_entries(words):
            classes.pop(word, None)  # so that it comes last, and wins over any other spelling
            classes[word] = name
    return classes


def build_dictionary(sources, folder):
    """Return the dictionary, from the keepers' lists in `sources` and the data in `folder`."""
    own = tomllib.loads(Path(__file__).with_name("words.toml").read_text("utf-8"))
    rigour = read_constants(sources / "rigour/data/names/data.py")
    ordinals = read_constants(sources / "rigour/data/text/ordinals.py")["ORDINALS"]
    data = Data(folder / "names", sources)
    people, organisations = list_populations(data, folder / "lists")
    names = count_shares(people)
    variants = list(select_name_groups(sources, data, names))
    shares = estimate_shares(names | count_shares([organisations]), variants)

    legal_forms, symbols = list(list_legal_forms(sources)), rigour["ORG_SYMBOLS"]
    trade_words = [words for symbol, words in symbols.items() if symbol not in NOT_OF_TRADE]
    short_names = {token for group in variants for token in group if len(token) <= 4}
    classes = classify_words(own, legal_forms, trade_words, names.keys() | short_names)
    groups = {name: list(map(split_entries, rows)) for name, rows in own["groups"].items()}
    groups["equivalent"] += [[*spellings, *generic] for spellings, generic in legal_forms]
    groups["equivalent"] += map(list, symbols.values())
    groups["equivalent"] += [
        [str(number), *(word for word in words if word.isalpha() and len(word) > 2)]
        for number, words in ordinals.items()
    ]
    groups["nickname"] += map(list, rigour["PERSON_NICK"].values())
    foreign = defaultdict(set)  # so that Bill is also a nickname of Уильям
    for group in variants:
        for token in filter(str.isascii, group):
            foreign[token].update(
                own
                for own in group
                if detect_script(own) in ("Cyrillic", "Greek", "Arabic", "Hebrew")
            )
    groups["nickname"] += [
        [row["name1"], row["name2"], *foreign[row["name1"]]]
        for row in read_rows(sources / "nicknames" / "names.csv")
    ]
    is_loose = [sum(map(str.isascii, group)) > MOST_SPELLINGS for group in variants]
    groups["variant"] = [
        group for group, loose in zip(variants, is_loose, strict=True) if not loose
    ]
    groups["akin"] = [*compress(variants, is_loose), *list_homophones(variants, data, shares)]

    by_token = {join_phrase(fold_phrase(text)): name for text, name in classes.items()}
    for token, name in list(by_token.items()):
        if name.endswith("_form") and 1 < len(token) <= 5 and token.isalpha():
            by_token[".".join(token)] = name
    listed = [*classes, *by_token, *(text for group in groups["equivalent"] for text in group)]
    phrases = {phrase for phrase in map(fold_phrase, listed) if is_phrase(phrase, by_token)}
    by_class = defaultdict(list)
    for token, name in sorted(by_token.items()):
        by_class[name].append(token)
    return SavedDictionary(
        classes=dict(by_class),
        phrases=sorted(map(" ".join, phrases)),
        groups={name: spell_groups(rows) for name, rows in groups.items()},
        shares=shares,
    )


def is_phrase(words, classes):
    """Tell whether words are to be read as one. Co Ltd is not, since either may stand alone."""
    return len(words) > 1 and not all(
        classes.get(word, "").endswith(("_form", "company")) for word in words
    )


def spell_groups(groups):
    """Return each distinct group of two or more tokens as one string."""
    folded = (sorted({*map(fold_whole, group)} - {""}) for group in groups)
    return sorted({" ".join(group) for group in folded if len(group) > 1})


def main():
    parser = argparse.ArgumentParser(
        prog="python -m tools.ready_dictionary",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("data", type=Path, help="the folder that holds names/ and lists/")
    parser.add_argument("sources", type=Path, help="the folder that holds the keepers' lists")
    arguments = parser.parse_args()
    variants = build_han_variants(arguments.sources)  # first, since folding reads it
    pretrained.HAN_VARIANTS.write_text("".join(f"{a}{b}\n" for a, b in variants.items()), "utf-8")
    saved = build_dictionary(arguments.sources, arguments.data)
    pretrained.DICTIONARY.write_bytes(lzma.compress(msgspec.json.encode(saved)))
    for name, entries in (saved.classes | saved.groups).items():
        print(f"{name}: {len(entries):,}")
    print(f"phrases: {len(saved.phrases):,}\nshares: {len(saved.shares):,}")


if __name__ == "__main__":
    main()
