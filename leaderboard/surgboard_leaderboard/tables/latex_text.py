"""Text as LaTeX that needs no package, and how wide it prints."""

import re
import unicodedata

_MATH = {
    **{"±": "pm", "×": "times", "÷": "div", "·": "cdot", "≥": "geq", "≤": "leq", "≠": "neq"},
    **{"≈": "approx", "∞": "infty", "→": "rightarrow", "←": "leftarrow", "↑": "uparrow"},
    **{"↓": "downarrow", "↔": "leftrightarrow", "√": "surd", "∑": "Sigma", "∆": "Delta"},
    **{
        "∇": "nabla",
        "∂": "partial",
        "ℓ": "ell",
        "µ": "mu",
        "•": "bullet",
        "★": "star",
        "ς": "varsigma",
    },
    **{
        "∈": "in",
        "⊕": "oplus",
        "⊗": "otimes",
        "∼": "sim",
        "✓": "surd",
        "ε": "varepsilon",
        "φ": "varphi",
    },
}
_RAISED = {"†": r"\dagger", "‡": r"\ddagger", "§": r"\S", "¶": r"\P", "°": r"\circ", "′": r"\prime"}
_TEXT = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"},
    **{"*": "{*}", "–": "--", "—": "---", "−": "$-$", "…": r"\ldots{}", "\n": " ", "\u00a0": "~"},
    **{'"': r"\texttt{\char34}", "`": r"\`{}", "“": "{``}", "”": "{''}", "‘": "{`}", "’": "{'}"},
    **{"„": "{,}{,}", "«": r"$\ll$", "»": r"$\gg$", "™": r"$^{\mathrm{TM}}$", "©": r"\copyright{}"},
    **{"ı": r"\i{}", "ß": r"\ss{}", "æ": r"\ae{}", "Æ": r"\AE{}", "œ": r"\oe{}", "Œ": r"\OE{}"},
    **{"ø": r"\o{}", "Ø": r"\O{}", "ł": r"\l{}", "Ł": r"\L{}", "£": r"\pounds{}"},
    **{character: f"$\\{name}$" for character, name in _MATH.items()},
    **{character: f"$^{name}$" for character, name in _RAISED.items()},
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True)),
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327",
        "`'^~=u.\"rHvdc",
        strict=True,
    )
)
_GREEK = re.compile(r"GREEK (SMALL|CAPITAL) LETTER (\w+)")
_WIDTHS = {
    **dict.fromkeys("ijl.,:;'[]|!", 0.31),
    **dict.fromkeys("fI- ", 0.37),
    **dict.fromkeys("rst()", 0.4),
    **dict.fromkeys("0123456789acegoz/*–†‡§°", 0.51),
    **dict.fromkeys("bdhknpquvxy", 0.56),
    **dict.fromkeys("ABCDEFGHJKLNOPQRSTUVXYZw±≥=+", 0.79),
}
_WIDEST = 1.03


def latex_text(text: str) -> str:
    # Two hyphens or two apostrophes together would become one sign.
    parts = re.split(r"(?<=[-–—'])(?=[-–—'])", unicodedata.normalize("NFC", text))
    return "{}".join("".join(map(_character, part)) for part in parts)


def _character(character: str) -> str:
    """One that pdfLaTeX has no glyph for is written as its code point."""
    if character in _TEXT:
        return _TEXT[character]
    if character.isascii() and character.isprintable():
        return character
    name = unicodedata.name(character, "")
    base, *accents = list(unicodedata.normalize("NFKD", character))
    if greek := _GREEK.fullmatch(name):
        letter = greek[2].lower().replace("lamda", "lambda")
        if "Α" <= character <= "ω":
            return f"$\\{letter if greek[1] == 'SMALL' else letter.capitalize()}$"
    if name.startswith(("SUPERSCRIPT", "SUBSCRIPT")) and base.isascii():
        return f"${'^' if name.startswith('SUPER') else '_'}{{{base}}}$"
    if base.isascii() and base.isalpha() and accents and set(accents) <= _ACCENTS.keys():
        written = rf"\{base}" if base in "ij" and accents[0] < "\u0320" else base
        for accent in accents:
            written = f"\\{_ACCENTS[accent]}{{{written}}}"
        return written
    return " " if character.isspace() else f"U+{ord(character):04X}"


def width_of(text: str) -> float:
    """In ems of Computer Modern, the widest of the usual fonts. It errs on the wide side."""
    total = 0.0
    for character in unicodedata.normalize("NFC", text):
        written = _character(character)
        total += 0.8 * len(written) if written.startswith("U+") else _WIDTHS.get(character, _WIDEST)
    return total


def pieces(word: str, width: float) -> list[str]:
    """A word that is wider than this, cut after its punctuation, and further where it must be."""
    if width_of(word) <= width:
        return [word]
    found = []
    for part in re.findall(r"[^,=\[/_.:-]+[,=\[/_.:-]*|[,=\[/_.:-]+", word):
        found.append("")
        for character in part:
            if found[-1] and width_of(found[-1] + character) > width:
                found.append("")
            found[-1] += character
    return found


def breakable(text: str, width: float) -> str:
    """As LaTeX, with places to break in each word that is wider than this."""
    words = [
        r"\allowbreak{}".join(map(latex_text, pieces(word, width))) for word in text.split(" ")
    ]
    return " ".join(words)


def lines_of(text: str, width: float) -> list[str]:
    lines = [""]
    for word in text.split():
        for at, piece in enumerate(pieces(word, width)):
            joined = f"{lines[-1]} {piece}".strip() if at == 0 else lines[-1] + piece
            if lines[-1] and width_of(joined) > width:
                lines.append(piece)
            else:
                lines[-1] = joined
    return lines
