"""The word lists in `words.toml`, as patterns for folded text."""

import re

from dlos.text.lexicon import any_of, packaged

_FILE = packaged("dlos.checks.arithmetic", "words.toml")


def _meanings(table: str) -> dict[str, str]:
    return {word: name for name, words in _FILE[table].items() for word in words}


DOUBTED = re.compile(any_of(_FILE["doubted"]))
LEADS_IN = re.compile(any_of(_FILE["leads_in"]) + "$")
NOT_LABEL = re.compile(any_of(_FILE["not_labels"]))
CONTINUES = re.compile(rf"[b-z](?![a-z'])|{any_of(_FILE['continues'])}")
PREFIXED = re.compile(rf"{any_of(_FILE['prefixes'], whole=False)}|[kmgt][a-z]{{1,2}}\b")
AND_A_HALF = re.compile(f" ?{any_of(_FILE['links']['half'])}")
WITH = re.compile(rf"{any_of(_FILE['links']['with'])}([^,，;；:]+)")
SAME = re.compile(rf"(?: *+{any_of(_FILE['links']['same'])}){{1,4}}+ *")
SYMBOLS = _meanings("symbols")
FACTORS = _meanings("factors")
PERCENTS = _meanings("percents")
IMPLIED = re.compile(any_of([*FACTORS, *PERCENTS]))

_CUES = {word: [name for name, words in _FILE["cues"].items() if word in words] for word in _meanings("cues")}
_CUE = re.compile(any_of(_CUES))


_PERIODS = _meanings("periods")
_PERIOD = re.compile(any_of(_PERIODS))


def period(before: str, after: str) -> str:
    """The period that an amount between two folded texts is for, such as "month"; or nothing."""
    following = _PERIOD.search(after)
    if following and re.fullmatch(" ?(?:[a-z]+ )?", after[: following.start()]):  # "$5 more a month"
        return _PERIODS[following[0]]
    return next((_PERIODS[word] for word in reversed(_PERIOD.findall(before))), "")


def cues(text: str) -> frozenset[str]:
    """The kinds of cue in folded text."""
    return frozenset(name for word in _CUE.findall(text) for name in _CUES[word])
