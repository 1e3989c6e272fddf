"""File names as labels."""

import re
from collections.abc import Sequence
from pathlib import Path

from textgan_tf.data.io.inputs import Source, source_name
from textgan_tf.data.labels import UNLABELLED, label_key

FILE_LABEL = "file"


def file_labels(sources: Sequence[Source]) -> list[str]:
    """`books.train.txt` is "books"; where that does not tell the files apart, more of the path."""
    paths = [Path(source_name(source)) for source in sources]
    options = (
        [path.name.partition(".")[0] for path in paths],
        [path.absolute().parent.name for path in paths],
        [path.name for path in paths],
    )
    distinct = (names for names in options if len(set(map(label_key, names)) - {""}) == len(paths))
    return next(distinct, [str(number) for number in range(1, len(paths) + 1)])


def match_by_name(sources: Sequence[Source], known: Sequence[Source]) -> list[int]:
    """For each source, the place of the one `known` file that it is named like, or UNLABELLED.

    Only words that tell the known files apart count: `neg_dev.txt` is like `train/neg.txt`.
    """
    names = [_words(source) for source in known]
    telling = [words - set.intersection(*names) for words in names]
    places = []
    for words in map(_words, sources):
        # `not_spam` is like both `not_spam` and `spam`, and `spam` has no word of its own.
        overlaps = [(len(words & own), -len(own - words)) for own in telling]
        best = max(overlaps)
        is_like = best[0] > 0 or (
            best[1] == 0 and words & _words(known[overlaps.index(best)], False)
        )
        places.append(overlaps.index(best) if is_like and overlaps.count(best) == 1 else UNLABELLED)
    return places


def _words(source: Source, whole: bool = True) -> set[str]:
    """Of its name, up to the first dot; if `whole`, of the rest and of its folder's name too."""
    path = Path(source_name(source)).absolute()
    text = f"{path.parent.name} {path.name}" if whole else path.name.partition(".")[0]
    return set(re.findall(r"[^\W\d_]+|\d+", text.casefold()))
