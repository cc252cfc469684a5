"""Splitting text into words."""

import unicodedata

# Leaves ASCII letters, and every byte of a longer UTF-8 sequence, as they are.
_BLANK_ASCII = bytes(b if b >= 0x80 or chr(b).isalpha() else 0x20 for b in range(256))


class _BlankOthers(dict[int, int]):
    """A table for `str.translate` that learns each character when it first meets it."""

    def __missing__(self, code: int) -> int:
        self[code] = code if unicodedata.category(chr(code))[0] in "LM" else 0x20
        return self[code]


_BLANK_OTHERS = _BlankOthers()


def words(text: str) -> list[str]:
    """The maximal runs of Unicode letters and combining marks in `text`, case kept."""
    found = text.encode().translate(_BLANK_ASCII).decode().split()
    if text.isascii() or "".join(found).isalpha():
        return found
    return text.translate(_BLANK_OTHERS).split()
