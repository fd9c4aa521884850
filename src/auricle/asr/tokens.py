"""From the text of each token to words."""

from collections.abc import Sequence

from auricle.base.text import has_letters, word_starts


def spelled_words(pieces: Sequence[str]) -> list[tuple[str, range]]:
    """Each word with its punctuation, and the tokens that spell it without.

    `pieces` has each token's text. A token that holds the end of one word and the start of the
    next makes them one.
    """
    words: list[tuple[str, range]] = []
    starts, first, length = set(word_starts("".join(pieces))), 0, 0
    for index, piece in enumerate(pieces):
        if not piece:
            continue
        if length in starts:
            words.append((piece, range(first, index + 1)))
        else:
            text, spelling = words[-1]
            if not has_letters(text):
                spelling = range(first, index + 1)
            elif has_letters(piece):
                spelling = range(spelling.start, index + 1)
            words[-1] = (text + piece, spelling)
        first, length = index + 1, length + len(piece)
    return [word for word in words if has_letters(word[0])]
