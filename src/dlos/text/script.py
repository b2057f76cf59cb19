"""Evens out script and character width. Every function here keeps each offset where it was."""

import re
import unicodedata

from opencc import OpenCC

from dlos.types import Language

HAN = "\u3400-\u9fff"
_HAN = re.compile(f"[{HAN}]")
_LATIN_WORD = re.compile("[A-Za-z]{2,}")
_TERMINAL_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_SIMPLIFIER = OpenCC("t2s")
# Chinese punctuation tells a pause from the comma in 1,000, so it keeps its width.
_KEEP_WIDE = "，；！？（）"
_LOOKALIKES = {"’": "'", "‘": "'", "−": "-", "\u2011": "-", "\r": " ", "\t": " "}


class _Simple(dict[int, str]):
    def __missing__(self, code: int) -> str:
        char = chr(code)
        category = unicodedata.category(char)
        if category in ("Zs", "Cf") or (category == "Cc" and char != "\n"):
            simple = " "
        elif _HAN.match(char):
            simple = _SIMPLIFIER.convert(char)
        elif "\uff01" <= char <= "\uffe6" and char not in _KEEP_WIDE:
            simple = unicodedata.normalize("NFKC", char)
        else:
            simple = _LOOKALIKES.get(char, char)
        self[code] = simple if len(simple) == 1 else char
        return self[code]


_SIMPLE = _Simple()


def simplify(text: str) -> str:
    """Simplified script, ASCII digits and letters, and plain spaces."""
    if "\x1b" in text:
        text = _TERMINAL_COLOUR.sub(lambda code: " " * len(code[0]), text)
    return text.translate(_SIMPLE)


def fold(text: str) -> str:
    """`simplify`, in lower case: the form that word lists and patterns are written for."""
    return simplify(text).replace("İ", "i").lower()  # İ alone grows when lowered


def language_of(text: str) -> Language:
    """The language that most of the text is in."""
    return "zh" if len(_HAN.findall(text)) > len(_LATIN_WORD.findall(text)) else "en"
