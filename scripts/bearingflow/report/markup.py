"""Escaping of text for LaTeX and Markdown, except for the mathematics that an experiment's `math_titles` allows."""

import html
import re
from collections.abc import Callable, Collection, Iterable

MATH_PATTERN = re.compile(r"\$[^$]+\$")
# pdfLaTeX has no glyphs for these characters in text.
GREEK_LETTERS = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi "
    "chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
TEX_SYMBOLS = {"±": "pm", "≤": "leq", "≥": "geq", "≈": "approx", "≠": "neq", "∞": "infty"} | {
    html.unescape(f"&{name};"): name for name in GREEK_LETTERS.split()
}
TEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: f"$\\{command}$" for character, command in TEX_SYMBOLS.items()}
    # Braces keep these from being read as an argument of the previous row's \\, or as part of a ligature.
    | {character: f"{{{character}}}" for character in "[*`"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "\N{MINUS SIGN}": "$-$", "\n": " "}
)


def find_formulas(titles: Iterable[str]) -> list[str]:
    """Return the distinct `$...$` spans of `titles`."""
    return list(dict.fromkeys(formula for title in titles for formula in MATH_PATTERN.findall(title)))


def escape_around_formulas(text: str, formulas: Collection[str], escape_text: Callable[[str], str]) -> str:
    """Return `text` with `escape_text` applied to everything but the occurrences of `formulas`."""
    spans = re.split(f"({'|'.join(map(re.escape, formulas))})", text) if formulas else [text]
    return "".join(span if index % 2 else escape_text(span) for index, span in enumerate(spans))


def escape_tex(text: str) -> str:
    """Return LaTeX source that prints `text`."""
    return re.sub("-(?=-)", "-{}", text.translate(TEX_ESCAPES))


def escape_markdown(text: str) -> str:
    """Return Markdown source that prints `text` on one line."""
    return re.sub(r"[\\`*|<>\[\]&$]|(?<!\w)_|_(?!\w)", r"\\\g<0>", text).replace("\n", " ")
