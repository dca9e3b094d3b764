"""Reads the Cranfield collection: 1,400 abstracts, 225 questions, and judgements of their relevance."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Question:
    text: str
    gains: dict[int, int]
    """How well each relevant abstract answers it, from 1 to 4, by the abstract's number."""


def abstracts(folder: Path) -> dict[int, str]:
    """Returns each abstract by its number. An abstract begins with its title."""
    return dict(enumerate(texts(folder / "cran.all.1400"), start=1))


def questions(folder: Path) -> list[Question]:
    gains: dict[int, dict[int, int]] = defaultdict(dict)
    for line in (folder / "cranqrel").read_text().strip().splitlines():
        question, abstract, grade = map(int, line.split())
        # Grade 1 is a complete answer, and 4 is of least interest. Any other is of none.
        if 1 <= grade <= 4:
            gains[question][abstract] = 5 - grade
    # The judgements number the questions by their position, and not by the ids in their file.
    return [Question(text, gains[number]) for number, text in enumerate(texts(folder / "cran.qry"), start=1)]


def texts(file: Path) -> list[str]:
    """A record starts at a line `.I NUMBER`, and its text at a line `.W`."""
    records = re.split(r"^\.I +\d+\s*$", file.read_text(), flags=re.MULTILINE)[1:]
    return [
        " ".join(" ".join(re.split(r"^\.W\s*$", record, flags=re.MULTILINE)[1:]).split())
        for record in records
    ]
