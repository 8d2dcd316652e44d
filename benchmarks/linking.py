"""Linking and de-duplicating FEBRL's synthetic records, beside Splink.

Records whose `rec_id` has the same number are one person. Each person has one original record, and
up to five duplicates with typing errors, missing cells and swapped fields.
"""

import logging
import math
import random
from collections import Counter

from benchmarks.harness import Row
from benchmarks.trials import read_rows
from seqdiv import pair

_NAME = ["given_name", "surname"]
_BORN = "date_of_birth"
_ADDRESS = ["street_number", "address_1", "suburb", "postcode", "state"]
#: The share of the originals that are removed, so that their duplicates can be linked falsely.
_REMOVED = 0.2
_LINK_THRESHOLD = 0.5
#: Splink's documentation clusters at 0.95. The lower threshold suits a model of few columns.
_SPLINK_THRESHOLDS = 0.95, 0.5


def person_of(record):
    """Return the number that all the records of one person share."""
    return record["rec_id"].split("-")[1]


def select_columns(records, headings):
    """Return a mapping of heading to column. It never holds `rec_id`, which is the answer."""
    return {heading: [record[heading] for record in records] for heading in headings}


def link_duplicates(job, duplicates, originals):
    """Return the row of precision and recall for linking each duplicate to its original."""
    matches = pair.match(
        "auto",
        select_columns(duplicates, [*_NAME, _BORN]),
        select_columns(originals, [*_NAME, _BORN]),
        query_column=_NAME,
        candidate_column=_NAME,
        born=_BORN,
    )
    links = [
        (duplicates[match.query_index], originals[match.candidate_index])
        for match in matches
        if match.candidate_index is not None and match.probability >= _LINK_THRESHOLD
    ]
    right = sum(person_of(duplicate) == person_of(original) for duplicate, original in links)
    present = set(map(person_of, originals))
    linkable = sum(person_of(duplicate) in present for duplicate in duplicates)
    return Row(job, f"precision {right / max(len(links), 1):.3f}, recall {right / linkable:.3f}")


def count_pairs(labels):
    """Return the number of pairs of records that share a label."""
    return sum(math.comb(size, 2) for size in Counter(labels).values())


def pairwise_f1(clusters, people):
    """Return the F1 of the pairs within a cluster, against the pairs that are one person."""
    right = count_pairs(zip(clusters, people, strict=True))
    return 2 * right / (count_pairs(clusters) + count_pairs(people))


def splink_settings(with_address):
    """Return a model that allows for typing errors in each column, and for swapped names."""
    import splink.comparison_library as library
    from splink import SettingsCreator, block_on

    comparisons = [
        library.ForenameSurnameComparison(*_NAME, forename_surname_concat_col_name="full_name"),
        library.DamerauLevenshteinAtThresholds(_BORN, [1, 2]),
    ]
    blocking = [*map(block_on, [*_NAME, _BORN]), "l.given_name = r.surname"]
    blocking += ["l.surname = r.given_name"]
    blocking += [block_on("substr(given_name, 1, 2)", "substr(surname, 1, 2)")]
    if with_address:
        address = [
            library.ExactMatch("street_number"),
            library.DamerauLevenshteinAtThresholds("address_1", [1, 2]),
            library.DamerauLevenshteinAtThresholds("suburb", [1, 2]),
            library.DamerauLevenshteinAtThresholds("postcode", [1, 2]),
            library.ExactMatch("state"),
        ]
        comparisons += [each.configure(term_frequency_adjustments=True) for each in address]
        blocking += map(block_on, ["address_1", "suburb", "postcode"])
    return SettingsCreator(
        link_type="dedupe_only",
        comparisons=comparisons,
        blocking_rules_to_generate_predictions=blocking,
    )


def splink_clusters(table):
    """Return a cluster for each row, at each threshold.

    The training is that of Splink's quickstart: the prior from strict rules, the u probabilities
    from random pairs, and the m probabilities from two rounds of expectation maximisation.
    """
    import pandas as pd
    from splink import DuckDBAPI, Linker, block_on

    frame = pd.DataFrame(table).replace("", None)
    frame["full_name"] = frame["given_name"] + " " + frame["surname"]
    frame["unique_id"] = frame.index
    settings = splink_settings(with_address="postcode" in table)
    linker = Linker(DuckDBAPI().register(frame), settings, log_level=logging.ERROR)
    strict_rules = [block_on(*_NAME), *(block_on(part, _BORN) for part in _NAME)]
    linker.training.estimate_probability_two_random_records_match(strict_rules, recall=0.8)
    linker.training.estimate_u_using_random_sampling(max_pairs=1e7, seed=1)
    for rule in block_on(*_NAME), block_on(_BORN):
        linker.training.estimate_parameters_using_expectation_maximisation(rule)
    pairs, clusters = linker.inference.predict(threshold_match_weight=-10), {}
    for threshold in _SPLINK_THRESHOLDS:
        found = linker.clustering.cluster_pairwise_predictions_at_threshold(pairs, threshold)
        rows = found.as_duckdbpyrelation().order("unique_id").select("cluster_id").fetchall()
        clusters[threshold] = [cluster for (cluster,) in rows]
    return clusters


def dedupe_beside_splink(job, records, other_columns):
    """Return the row of pairwise F1, and how far seqdiv is from Splink at its better threshold."""
    table = select_columns(records, [*_NAME, _BORN, *other_columns])
    people = [person_of(record) for record in records]
    result = pair.dedupe("auto", table, column=_NAME, born=_BORN, same=other_columns)
    ours = pairwise_f1(result.clusters, people)
    theirs = {at: pairwise_f1(clusters, people) for at, clusters in splink_clusters(table).items()}
    figures = ", ".join(f"{f1:.3f} at {threshold}" for threshold, f1 in theirs.items())
    return Row(job, f"{ours:.3f}", f"Splink: {figures}", f"{ours - max(theirs.values()):+.3f}")


def febrl(places):
    """Yield the rows for linking duplicates to originals, and for de-duplicating the whole file."""
    records = read_rows(places.data / "lists/febrl3.csv")
    duplicates = [record for record in records if "-dup-" in record["rec_id"]]
    originals = [record for record in records if record["rec_id"].endswith("-org")]
    fewer = random.Random(0).sample(originals, round(len(originals) * (1 - _REMOVED)))
    job = f"Linking {len(duplicates):,} duplicates by name and birth date, to"
    yield link_duplicates(f"{job} all {len(originals):,} originals", duplicates, originals)
    yield link_duplicates(f"{job} {len(fewer):,} of the originals", duplicates, fewer)

    job = f"Pairwise F1 of `dedupe` on {len(records):,} records, by name"
    yield dedupe_beside_splink(f"{job} and birth date", records, [])
    yield dedupe_beside_splink(f"{job}, birth date and address", records, _ADDRESS)
