"""Sentences in both of the document's languages."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Literal, NamedTuple

Language = Literal["en", "zh"]


class Text(NamedTuple):
    en: str
    zh: str

    def say(self, language: Language) -> str:
        return self.zh if language == "zh" else self.en

    def fill(self, **values: object) -> "Text":
        """Fill `{name}` fields; a value that is itself a Text is taken in each language."""
        en, zh = values, values.copy()
        for name, value in values.items():
            if isinstance(value, Text):
                en[name], zh[name] = value
        return Text(self.en.format_map(en), self.zh.format_map(zh))


def neutral(words: str) -> Text:
    """Names and arithmetic, which read the same in both languages."""
    return Text(words, words)


def sentences(parts: Iterable[Text | None]) -> Text:
    present = [part for part in parts if part]
    return Text(" ".join(part.en for part in present), "".join(part.zh for part in present))


def printable(text: str) -> str:
    """Without the characters that steer a terminal, turn text around or cannot be encoded."""
    return re.sub("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]", " ", text)


def ascii_form(typed: str) -> str:
    """Full-width letters, digits and punctuation from a Chinese keyboard as their ASCII forms."""
    return unicodedata.normalize("NFKC", typed).strip()


def spelling_key(typed: str) -> str:
    """What is left of a name when letter case and separators are ignored."""
    return "".join(character for character in ascii_form(typed).lower() if character.isalnum())


def nearest(typed: str, known: Iterable[str], count: int = 1) -> list[str]:
    by_key = {spelling_key(name): name for name in known}
    return [by_key[key] for key in get_close_matches(spelling_key(typed)[:200], by_key, count)]


def did_you_mean(names: Iterable[str]) -> Text:
    """To follow a sentence's first part; empty without names."""
    listed = list(names)
    return (
        Text(f" (did you mean {' or '.join(listed)}?)", f"（是否想写 {' 或 '.join(listed)}？）")
        if listed
        else neutral("")
    )


def size_text(byte_count: int) -> str:
    """Bytes in the largest unit that shows them exactly."""
    for unit, size in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if byte_count >= size and byte_count % size == 0:
            return f"{byte_count // size} {unit}"
    return f"{byte_count} B"
