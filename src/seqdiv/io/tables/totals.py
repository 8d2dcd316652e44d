"""The names that a spreadsheet gives to a row or a column of totals."""

import re

#: A total has one of the first words anywhere in its name, or is named by one of the others.
_TOTAL = re.compile(
    r"(?:.* )?(?:(?:sub)?totals?|totale|\w*totaal|totaux|totalt|gesamt\w*|insgesamt|summe"
    r"|yhteensä|razem|celkem|összesen|toplam|итого?|всего|всього|σύνολο"
    r"|[合総总總小][計计]|합계|총계|المجموع)(?: .*)?"
    r"|all|overall|sum|somme|som|suma|soma|summa|i alt|jumlah|разом|計|סה.כ"
)
NOT_THE_SUM = "looks like a total, but is not the sum of the others"


def is_named_total(name: str) -> bool:
    """Tell whether a name says, in some language, that its row or column is a total."""
    return bool(_TOTAL.fullmatch(name.casefold().strip("():：* ")))
