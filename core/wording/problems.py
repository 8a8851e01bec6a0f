"""Turns pydantic's findings into sentences that name the key."""

import difflib
from collections.abc import Collection

from pydantic import ValidationError

from .text import shorten

MAX_PROBLEMS = 5


def explain(error: ValidationError, noun: str, known: Collection[str]) -> str:
    """A sentence for each problem. `noun` is what a key is called, and `known` holds the valid ones, dotted."""
    sentences = []
    for problem in error.errors(include_url=False)[:MAX_PROBLEMS]:
        key = shorten(".".join(map(str, problem["loc"])), 80)
        if problem["type"] == "extra_forbidden":
            sentences.append(f"Unknown {noun} `{key}`.")
            near = difflib.get_close_matches(key, known, 1)
            if near:
                sentences.append(f"Did you mean `{near[0]}`?")
        elif problem["type"] == "missing":
            sentences.append(f"The {noun} `{key}` is required.")
        else:
            message = problem["msg"].removeprefix("Value error, ")
            given = shorten(ascii(problem["input"]), 60)
            sentences.append(f"The {noun} `{key}` is {given}: {message[0].lower()}{message[1:]}.")
    return " ".join(sentences)
