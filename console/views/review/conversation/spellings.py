"""Patterns for a value as people write it. Each matches whole tokens only."""

import calendar
import re
from datetime import date

from approvals.values.money import Money

# Thai, Chinese, Japanese and Korean put no space beside an id, so their letters end a token.
_LETTER = r"[^\W\u0e00-\u0e7f\u2e80-\ud7ff]"
_SIGNS = "$€£¥₹₩"
_BEFORE_A_NUMBER = rf"(?<!{_LETTER})(?<!\d[.,:/-])"
_AFTER_A_NUMBER = rf"(?!{_LETTER}|[.,:/-]\d|%)"


def token(text: str, *, spelt: str = "") -> str:
    """Punctuation inside a value also joins it to its neighbours: A-1 is not in A-1-2."""
    joiners = re.escape("".join(sorted(set(text) & set("-./:@+"))))
    before = rf"(?<!{_LETTER}[{joiners}])" if joiners else ""
    after = rf"(?![{joiners}]{_LETTER})" if joiners else ""
    return rf"(?<!{_LETTER}){before}{spelt or re.escape(text)}(?!{_LETTER}){after}"


def phrase(text: str) -> str:
    """A code such as one_way is also found as "one way" and "one-way". SEA is not "sea"."""
    spelt = "[ _-]".join(map(re.escape, re.split("[ _]", text)))
    return token(text, spelt=spelt if len(text) > 3 else f"(?-i:{spelt})")


def number(value: int | float) -> str:
    return _BEFORE_A_NUMBER + re.escape(str(value)) + _AFTER_A_NUMBER


def day(value: date) -> str:
    """In ISO form, or with its month in English. With another year beside it, it is another day."""
    month = rf"(?:{calendar.month_name[value.month]}|{calendar.month_abbr[value.month]}\.?)"
    nth = rf"0?{value.day}(?:st|nd|rd|th)?"
    year = rf"(?:,? {value.year}|(?!,? \d{{4}}))"
    forms = rf"(?:{value.isoformat()}|(?:{month} {nth}|{nth} (?:of )?{month}){year})"
    return rf"(?<!{_LETTER}){forms}(?!{_LETTER})"


def amount(money: Money) -> str:
    """$1,250.50, 1250.5 and 1.250,50 are one amount. Beside another currency's sign, it is not."""
    whole, _, decimals = f"{abs(money.major):f}".partition(".")
    groups, decimals = f"{int(whole):,}".split(","), decimals.rstrip("0")
    spare = f"0{{0,{max(money.exponent - len(decimals), 0)}}}"

    def written(between: str, point: str) -> str:
        if decimals:
            return f"{between.join(groups)}{point}{decimals}{spare}"
        # Never three zeros, which would read as thousands.
        return f"{between.join(groups)}(?:{point}00?)?"

    english, continental = written("[,'\u00a0\u202f ]?", r"\."), written("[.\u00a0\u202f ]?", ",")
    figure = f"(?:{english}|{continental})"
    own = [sign for sign in _SIGNS if sign in str(money)]
    unit = "(?:{})".format("|".join([money.currency, *(f"[A-Z]{{0,2}}[{sign}]" for sign in own)]))
    others = "".join(sign for sign in _SIGNS if sign not in own)
    forms = [f"{unit} ?{figure}", rf"{figure} ?{unit}(?!\d)"]
    # A lone digit is more often a count, or the number of an item in a list.
    if decimals or len(whole) > 1:
        forms.append(f"(?<![{_SIGNS}])(?<![{others}] ){figure}(?! ?[{others}])")
    return f"{_BEFORE_A_NUMBER}(?:{'|'.join(forms)}){_AFTER_A_NUMBER}"
