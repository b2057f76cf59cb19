"""The built-in actions, and the words that name them."""

import re
from functools import lru_cache

from dlos.checks.state.words import TABLE, either, listed, pattern, split
from dlos.record.flatten import in_words
from dlos.text.script import HAN, fold
from dlos.text.terms import terms

Actions = frozenset[str]

_ACTIONS = TABLE["actions"]
NAMES: Actions = frozenset(_ACTIONS)
LOOSE: Actions = frozenset(name for name, action in _ACTIONS.items() if action.get("loose"))
UNKNOWN = "?"
"""What a tool does whose name has no known verb."""
NEAR = {name: frozenset(action.get("near", "").split()) for name, action in _ACTIONS.items()}


def _meanings(*keys: str) -> dict[str, Actions]:
    found: dict[str, Actions] = {}
    for name, action in _ACTIONS.items():
        for word in (word for key in keys for word in split(action.get(key, ""))):
            found[word] = found.get(word, frozenset()) | {name}
    return found


PAST, CHINESE, NOUNS, _VERBS = _meanings("past"), _meanings("zh"), _meanings("nouns"), _meanings("verbs")
_STEMS = {stem: names for word, names in (_VERBS | PAST).items() if word.isalpha() for stem in terms(word)}
_LOOKUPS = frozenset(listed("calls.lookups"))
_RECORDS = frozenset(listed("calls.records"))
_THINGS = frozenset(listed("deeds.things"))
_OBJECTS = {word: name for name, words in TABLE["objects"].items() for word in split(words)}
_OBJECT = re.compile(either([*_OBJECTS, *(word + "s" for word in _OBJECTS)]))
_CHINESE_WORD = either([*CHINESE, *(word for word in _LOOKUPS if not word.isascii())])
_WORD = re.compile(rf"[a-z]+|(?=[{HAN}]){_CHINESE_WORD}")
_NONE: Actions = frozenset()


def words_of(text: str) -> list[str]:
    """The English words of folded text, and the Chinese ones that name an action or a lookup."""
    return _WORD.findall(text)


@lru_cache(maxsize=1 << 12)
def as_verb(word: str) -> Actions:
    """The actions that a word names as a verb, in any form."""
    if word.endswith(("able", "ability")):  # "refundable" has the stem of "refunded"
        return _NONE
    return CHINESE.get(word) or _VERBS.get(word) or next((_STEMS.get(stem, _NONE) for stem in terms(word)), _NONE)


def named_in(text: str) -> Actions:
    """The actions that folded text names, by verb or by noun."""
    return _NONE.union(*(NOUNS.get(word.removesuffix("s")) or as_verb(word) for word in words_of(text)))


def told_in(text: str) -> list[tuple[tuple[int, int], Actions]]:
    """Each English past form and Chinese verb in folded text: where it is, and the actions that it names."""
    return [(word.span(), told) for word in _WORD.finditer(text) if (told := PAST.get(word[0]) or CHINESE.get(word[0]))]


def without(text: str, actions: Actions) -> str:
    """Folded text without the words that name one of the actions, or an object."""
    return _WORD.sub(lambda word: " " if named_in(word[0]) & actions else word[0], _OBJECT.sub(" ", text))


def search_terms(action: str) -> set[str]:
    """Index terms, one of which is in any text that names the action."""
    words = [word for table in (PAST, CHINESE, NOUNS, _VERBS) for word, names in table.items() if action in names]
    return {term for word in words for term in terms(word.split()[0]) if len(term) >= min(len(word), 2)}


def objects_in(text: str) -> frozenset[str]:
    """The objects in folded text that exclude one another."""
    return frozenset(_OBJECTS.get(word) or _OBJECTS[word[:-1]] for word in _OBJECT.findall(text))


def spelled(name: str) -> str:
    """A tool's name, a key or a code as folded words."""
    return fold(in_words(name)).replace("-", " ").replace(".", " ")


@lru_cache(maxsize=1 << 10)
def read_name(name: str) -> tuple[Actions, bool]:
    """The actions that a tool's name speaks of, and whether the tool only looks things up."""
    text = spelled(name)
    words = words_of(text)
    if paired := _VERBS.get(" ".join(words[:2])) if len(words) > 1 else None:
        return paired, False
    nouns = _NONE.union(*(NOUNS.get(word, _NONE) for word in words))
    verbs = [word for word in words if word in _LOOKUPS or (word not in NOUNS and as_verb(word))]
    if not verbs and words and words[0] in NOUNS and as_verb(words[0]):  # refund_order, but not order or orders
        return NOUNS[words[0]], len(words) == 1 and words[0].removesuffix("s") in _THINGS
    if not verbs:
        return nouns | {UNKNOWN}, bool(words) and all(word.removesuffix("s") in _THINGS for word in words)
    actions = _NONE.union(*(as_verb(word) for word in verbs if word not in _LOOKUPS))
    is_record = words[-1] in _RECORDS and not as_verb(verbs[0]) & (LOOSE - {"fix"})  # repair_status, not set_status
    if verbs[0] in _LOOKUPS or is_record:
        return (_NONE if pattern("calls.previews").search(text) else actions | nouns), True
    return (actions if actions - LOOSE else actions | nouns), False
