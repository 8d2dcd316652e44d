"""Rebuild the table of how Hong Kong spells each Chinese character in a name.

The readings are Unihan's, in Jyutping. Identity cards follow the government's older spelling, which
marks no tone, writes an unaspirated stop like its aspirated one, and varies by family.
"""

import argparse
import bz2
import re
from collections import defaultdict
from itertools import product
from pathlib import Path

from seqdiv.formats import pretrained
from seqdiv.pair.text.folding import fold

#: The spellings of the initials and finals that Hong Kong does not write as Jyutping does.
INITIALS = {"b": "p", "d": "t", "g": "k", "gw": "kw", "z": "ch ts", "c": "ch ts", "j": "y"}
FINALS = {
    **{f"aa{end}": f"a{end}" for end in ("i", "u", "m", "n", "ng", "p", "t", "k")},
    **{"aa": "a ah ar", "am": "am um", "an": "an un", "at": "at ut", "ei": "ei ee i", "i": "i ee"},
    **{"ik": "ik ick", "o": "o or", "oi": "oi oy", "ou": "o", "u": "u oo", "un": "un oon"},
    **{"uk": "uk ook", "eoi": "ui", "eon": "un", "eot": "ut", "oeng": "eung", "oek": "euk"},
    **{"yu": "u ue", "yun": "uen", "yut": "uet"},
}
#: The further spellings of whole syllables.
SYLLABLES = {"zau": "chow", "zi": "tsz tze", "ci": "tsz", "si": "sze", "jip": "ip", "mei": "may"}
#: The readings that characters have only as surnames.
SURNAMES = {"區": "au", "單": "sin", "仇": "kau", "查": "zaa", "樂": "lok", "解": "haai"}
_JYUTPING = re.compile("(gw|kw|ng(?=[aeo])|[bpmfdtnlgkhwzcsj](?=[aeiouy])|)([a-z]+)")
_READING = re.compile(r"^U\+([4-9][0-9A-F]{3})\tkCantonese\t([a-z]+)", re.MULTILINE)


def spell_syllable(jyutping):
    """Return Hong Kong's spellings of a syllable that is given without its tone."""
    initial, final = _JYUTPING.fullmatch(jyutping).groups()
    initials = ["s", "sh"] if initial == "s" else INITIALS.get(initial, initial).split(" ")
    regular = map("".join, product(initials, FINALS.get(final, final).split()))
    return {*regular, *SYLLABLES.get(jyutping, "").split()}


def main():
    parser = argparse.ArgumentParser(prog="python -m tools.ready_cantonese", description=__doc__)
    parser.add_argument("unihan", type=Path, help="Unihan_Readings.txt.bz2")
    text = bz2.decompress(parser.parse_args().unihan.read_bytes()).decode()
    readings = [(chr(int(point, 16)), own) for point, own in _READING.findall(text)]
    spellings, characters = defaultdict(set), defaultdict(str)
    for character, reading in [*readings, *SURNAMES.items()]:
        spellings[fold(character)] |= spell_syllable(reading)
    for character, own in sorted(spellings.items()):
        characters[" ".join(sorted(own))] += character
    lines = (f"{own} {spelled}\n" for spelled, own in sorted(characters.items()))
    pretrained.HAN_CANTONESE.write_text("".join(lines), "utf-8")


if __name__ == "__main__":
    main()
