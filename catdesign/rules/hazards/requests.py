"""Codes that `new` reports about a request or its files, and that no check of a choice yields."""

from catdesign.rules.checks import Hazard

Hazard(
    "max-extension",
    "The formula needs more new code than the request allows",
    wrong_when="The least extension level that computes the formula is above `max_extension`.",
    result="The request is refused.",
    fix="Raise `max_extension`, or simplify the formula.",
)
Hazard(
    "execution-mismatch",
    "The simulated run does not give the formula's result",
    wrong_when="A configuration passes every check, and its tiled run differs from the formula beyond the tolerance.",
    result="That recipe is dropped. If no other is left, the request is refused.",
    fix="Use a wider output or input type, or a formula that loses less precision.",
)
Hazard(
    "bad-input",
    "An answer file is unusable",
    wrong_when="One of several answer files cannot be read, or lacks answers.",
    result="The other files are still designed, and the exit status is 2.",
    fix="The message names the line and the remedy.",
)
Hazard(
    "edited-file",
    "A file in the way holds someone's writing",
    wrong_when="The document, prototype or a figure was edited outside a notes area, or catdesign did not write it.",
    result="Nothing is written for that operator.",
    fix="Move the text into a chapter's notes area, or give --force to replace the file.",
)
Hazard(
    "out-of-date",
    "The written design is not what the answers give now",
    wrong_when="`new --check` finds a difference between the files and a fresh design.",
    result="The difference is printed, and the exit status is 1.",
    fix="Run `catdesign new` without --check, and commit the result.",
)
