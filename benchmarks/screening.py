"""Screening against a sanctions list, beside nomenklatura's logic-v2 and RapidFuzz.

seqdiv raises an alert where `any_match` is at least 0.5 at the default prior, logic-v2 at its usual
score of 0.7, and RapidFuzz where `token_sort_ratio` of the romanised, lower-case names is 85.

logic-v2 scores one pair of entities at a time, which is too slow for a whole list. It is given the
20 entities that RapidFuzz ranks first and the true one, with all their aliases and birth dates. It
is also told whether the query is a person, an organisation or a craft. All this is in its favour:
no search can lose the true entity, and the rest of the list raises no false alert. Of the listed
names that are typed exactly, it gets the first of every ten. RapidFuzz cannot use birth dates.
"""

import csv
import random
import unicodedata
from collections import defaultdict
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from benchmarks.harness import SEQDIV, Row, process
from benchmarks.names import romanised
from benchmarks.trials import Measure, list_trials, read_rows
from seqdiv import pair

_SEQDIV_THRESHOLD, _LOGIC_THRESHOLD, _RAPIDFUZZ_THRESHOLD = 0.5, 0.7, 0.85
#: The options that the manual recommends for screening.
_MANUALS_OPTIONS = {"prior": 0.01, "min_probability": 0.05}
_LOGIC_CANDIDATES, _LOGIC_EXACT_STEP = 20, 10
_SCHEMATA = {
    "person": "Person",
    "organisation": "Organization",
    "vessel": "Vessel",
    "aircraft": "Airplane",
}
_LISTED_NAMES = 20_000
#: The share of recombined people whose surname is a token that the data does not have.
_NEW_SURNAMES = 0.1


class Outcome(NamedTuple):
    """The entity that a matcher ranks first for a query, its score, and whether it is an alert."""

    best_id: str | None
    score: float
    alert: bool


def seqdiv_outcomes(trial):
    """Return seqdiv's outcome for each query.

    Names that are typed exactly get the manual's options, and any row but a clear one is an alert.
    """
    queries, options = {"name": trial.queries}, {}
    if trial.born:
        queries["born"], options["born"] = trial.born, "born"
    if trial.measure is Measure.CLEARED:
        options |= _MANUALS_OPTIONS
    matches = pair.match(
        "auto",
        queries,
        trial.candidates,
        query_column="name",
        candidate_column="name",
        candidate_id="id",
        **options,
    )
    outcomes = [Outcome(None, 0.0, False)] * len(trial.queries)
    for match in matches:
        if match.candidate_index is None:
            continue
        if trial.measure is Measure.CLEARED:
            alert = match.status != "clear"
        else:
            alert = match.any_match >= _SEQDIV_THRESHOLD
        best_id = trial.candidates["id"][match.candidate_index]
        outcomes[match.query_index] = Outcome(best_id, match.any_match, alert)
    return outcomes


def rapidfuzz_rankings(trial):
    """Return for each query its best entities, as a mapping of id to a score of at most 1."""
    from rapidfuzz import fuzz, utils
    from rapidfuzz.process import cdist

    queries, names = romanised(trial.queries), romanised(trial.candidates["name"])
    scores = cdist(queries, names, scorer=fuzz.token_sort_ratio, processor=utils.default_process)
    rankings = []
    for query_scores in scores:
        ranking = {}
        for row in np.argsort(-query_scores, kind="stable"):
            ranking.setdefault(trial.candidates["id"][row], float(query_scores[row]) / 100)
            if len(ranking) == _LOGIC_CANDIDATES:
                break
        rankings.append(ranking)
    return rankings


def best_outcome(scores, threshold):
    """Return the outcome for a mapping of id to score. A tie goes to the earlier id."""
    best_id = max(scores, key=scores.get)
    return Outcome(best_id, scores[best_id], scores[best_id] >= threshold)


def logic_entity(kind, names, born):
    """Return a FollowTheMoney entity. `born` is a cell of dates, with semicolons between them."""
    from followthemoney import EntityProxy, model

    # nomenklatura caches parsed names by the entity's id, so the id must follow from the names.
    entity = EntityProxy(model.get(_SCHEMATA[kind]), {"id": repr((kind, names, born))})
    entity.add("name", names)
    if kind == "person":
        entity.add("birthDate", born.split(";"))
    return entity


def logic_outcomes(trial, rankings):
    """Return logic-v2's outcome for each query, among the ranked entities and the true one."""
    from nomenklatura.matching import LogicV2

    table, config = trial.candidates, LogicV2.default_config()
    kinds, born = (dict(zip(table["id"], table[key], strict=True)) for key in ("kind", "born"))
    aliases = defaultdict(list)
    for entity_id, name in zip(table["id"], table["name"], strict=True):
        aliases[entity_id].append(name)
    entities = {key: logic_entity(kinds[key], aliases[key], born[key]) for key in aliases}

    outcomes = []
    for index, (name, ranking) in enumerate(zip(trial.queries, rankings, strict=True)):
        kind, ids = "person", list(ranking)
        if trial.true_ids:
            kind, ids = kinds[trial.true_ids[index]], [*ids, trial.true_ids[index]]
        query = logic_entity(kind, [name], trial.born[index] if trial.born else "")
        scores = {key: LogicV2.compare(query, entities[key], config).score for key in ids}
        outcomes.append(best_outcome(scores, _LOGIC_THRESHOLD))
    return outcomes


def format_figure(trial, outcomes):
    """Return what the trial measures, as a cell of the table."""
    alerts = sum(outcome.alert for outcome in outcomes)
    match trial.measure:
        case Measure.FOUND:
            pairs = zip(outcomes, trial.true_ids, strict=True)
            return f"{np.mean([each.alert and each.best_id == true for each, true in pairs]):.1%}"
        case Measure.FALSE_ALERTS:
            return f"{1000 * alerts / len(outcomes):.1f}"
        case Measure.CLEARED:
            return f"{len(outcomes) - alerts:,} of {len(outcomes):,}"
        case Measure.PROBABILITY:
            return f"{outcomes[0].score:.2f}"


def format_label(trial):
    """Return the trial's name, with its size and target."""
    match trial.measure:
        case Measure.FOUND:
            return f"{trial.name} ({len(trial.queries):,} queries, target {trial.target:.0%})"
        case Measure.FALSE_ALERTS:
            return f"{trial.name} ({len(trial.queries):,} queries, target {trial.target})"
        case Measure.CLEARED:
            return f"{trial.name} (target {trial.target})"
        case Measure.PROBABILITY:
            return f"{trial.name} (target under {trial.target})"


def peer_figures(trial):
    """Return the figures of logic-v2 and of RapidFuzz."""
    rankings = rapidfuzz_rankings(trial)
    outcomes = [best_outcome(ranking, _RAPIDFUZZ_THRESHOLD) for ranking in rankings]
    rapidfuzz = "" if trial.born else format_figure(trial, outcomes)
    if trial.measure is Measure.CLEARED:
        sample = slice(None, None, _LOGIC_EXACT_STEP)
        trial = trial._replace(queries=trial.queries[sample], true_ids=trial.true_ids[sample])
        rankings = rankings[sample]
    return format_figure(trial, logic_outcomes(trial, rankings)), rapidfuzz


def trials_beside_peers(places):
    """Yield a row for each trial, on the held-out ids."""
    for trial in list_trials(places.data / "lists"):
        ours = format_figure(trial, seqdiv_outcomes(trial))
        yield Row(format_label(trial), ours, *peer_figures(trial))


def random_birth_date(rng):
    """Return a day in the 65 years from 1940, in ISO form."""
    return (date(1940, 1, 1) + timedelta(days=rng.randrange(65 * 365))).isoformat()


def recombine_people(people, count, rng):
    """Yield so many (given, middle, surname) triples, with parts from people of one script.

    Scripts and parts keep the frequencies that they have in `people`. Some surnames are new tokens,
    the start of one surname and the end of another, so that the vocabulary grows with the count.
    """
    by_script = defaultdict(list)
    for person in people:
        by_script[unicodedata.name(person[2][0]).split()[0]].append(person)
    groups = list(by_script.values())
    for group in rng.choices(groups, weights=[len(group) for group in groups], k=count):
        given, middle, surname = (rng.choice(group)[part] for part in range(3))
        if rng.random() < _NEW_SURNAMES:
            other = rng.choice(group)[2]
            surname = surname[: (len(surname) + 1) // 2] + other[len(other) // 2 :]
        yield given, middle, surname


def write_table(path, headings, rows):
    """Write a CSV file, and return its path."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(headings)
        writer.writerows(rows)
    return path


def write_long_list(places):
    """Write OFAC's names, and people recombined from them to make 20,000, and return the path."""
    rng, listed = random.Random(0), read_rows(places.data / "lists/ofac.csv")
    rows, people = [(row["id"], row["name"], row["born"]) for row in listed], []
    for row in listed:
        surname, _, given_names = row["name"].partition(", ")
        if row["kind"] == "person" and given_names and surname[0].isalpha():
            given, _, middle = given_names.partition(" ")
            people.append((given, middle, surname))
    recombined = recombine_people(people, _LISTED_NAMES - len(rows), rng)
    for number, (given, middle, surname) in enumerate(recombined, start=1_000_000):
        rows.append((number, f"{surname}, {given} {middle}".strip(), random_birth_date(rng)))
    return write_table(places.scratch / "listed.csv", ("id", "name", "born"), rows)


def write_customers(places, count):
    """Write so many customers with their birth dates, and return the path."""
    rng, customers = random.Random(count), read_rows(places.data / "lists/customers.csv")
    people = [(row["first_name"], row["middle_name"], row["last_name"]) for row in customers]
    rows = (
        (" ".join(filter(None, parts)), random_birth_date(rng))
        for parts in recombine_people(people, count, rng)
    )
    return write_table(places.scratch / "customers.csv", ("name", "date_of_birth"), rows)


def many_customers(places):
    """Yield the time and peak memory of the whole command, for two numbers of customers."""
    listed = write_long_list(places)

    def screen(count):
        files = write_customers(places, count), listed
        options = "--candidate-id", "id", "--born", "date_of_birth:born"
        output = "-o", places.scratch / "out.tsv"
        return process(*SEQDIV, "pair", "match", "auto", *files, *options, *output, repeat=1)

    screen(1000)  # This run compiles the kernels, so that no timed run has to.
    job = f"`pair match`, {{:,}} customers against {_LISTED_NAMES:,} names"
    small = screen(100_000)
    yield Row(job.format(100_000), str(small))
    large = screen(1_000_000)
    ratio = f"{large.seconds / small.seconds:.1f} × the time"
    yield Row(job.format(1_000_000), str(large), "the row above", ratio)
