"""The model's tokenizer."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from tokenizers import Tokenizer


class Tokens(NamedTuple):
    """Token ids, and each token's start and end in the text."""

    ids: list[int]
    offsets: list[tuple[int, int]]


class Vocabulary:
    """Turns text into tokens. It never truncates, and "[SEP]" in a user's text separates nothing."""

    def __init__(self, file: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(file))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self.cls, self.sep, self._unknown = (
            self._tokenizer.token_to_id(name) or 0 for name in ("[CLS]", "[SEP]", "[UNK]")
        )
        self._space = self._tokenizer.token_to_id("▁")
        self.encode = lru_cache(maxsize=1 << 13)(self._encode)

    def _encode(self, text: str) -> Tokens:
        encoding = self._tokenizer.encode(text, add_special_tokens=False)
        # The tokenizer opens Chinese text with a lone space, which would cost a token for every piece.
        skip = int(encoding.ids[:1] == [self._space] and not text[0].isascii() and len(encoding.ids) > 1)
        ids = [self._unknown if token in (self.cls, self.sep) else token for token in encoding.ids[skip:]]
        return Tokens(ids, encoding.offsets[skip:])
