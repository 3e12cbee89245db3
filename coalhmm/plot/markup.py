"""Text that stays text in LaTeX, and figures as vector files."""

import io
import re
import unicodedata
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from coalhmm.plot.style import save, theme

_COLOUR_CODES = re.compile(r"\x1b\[[0-9;]*m")
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi _ pi rho varsigma sigma tau"
)
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
_LATEX = {
    **{sign: "\\" + sign for sign in "#$%&_{}"},
    **{sign: "{" + sign + "}" for sign in "-[]*'"},  # no ligature, and no option of the command before
    **{chr(0x3B1 + n): f"$\\{name}$" for n, name in enumerate(_GREEK.split()) if name != "_"},
    **{chr(0x2080 + digit): f"$_{digit}$" for digit in range(10)},
    **{
        sign: f"\\{name}{{}}"
        for sign, name in {
            "\\": "textbackslash",
            "^": "textasciicircum",
            "~": "textasciitilde",
            "`": "textasciigrave",
            "<": "textless",
            ">": "textgreater",
            "|": "textbar",
            "ß": "ss",
            "ø": "o",
            "æ": "ae",
            "\N{EN DASH}": "textendash",
            "\N{EM DASH}": "textemdash",
            "…": "dots",
        }.items()
    },
    '"': r"\texttt{\symbol{34}}",
    "²": "$^2$",
    "\N{MINUS SIGN}": "$-$",
}


def printable(text: Any) -> str:
    """On one line, and without the control characters that XML and TeX forbid."""
    letters = _COLOUR_CODES.sub("", str(text))
    return "".join(letter if letter.isprintable() else " " for letter in letters)


def _latex_letter(letter: str) -> str:
    if letter in _LATEX or letter.isascii():
        return _LATEX.get(letter, letter)
    base, *accents = list(unicodedata.normalize("NFD", letter))
    if base.isascii() and base.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        return f"\\{_ACCENTS[accents[0]]}{{{base}}}"
    # pdfLaTeX stops at a character that it does not know, so it prints the number instead.
    return rf"{{\ifdefined\Umathchar {letter}\else [U+{ord(letter):04X}]\fi}}"


def latex(text: Any) -> str:
    r"""
    >>> print(latex(r"a_b & 5% \input{é}"))
    a\_b \& 5\% \textbackslash{}input\{\'{e}\}
    """
    escaped = "".join(map(_latex_letter, unicodedata.normalize("NFC", printable(text))))
    return re.sub(r"(?<=\w)\{([-'])\}(?=\w)", r"\1", escaped)


def svg(figure: Figure, name: str) -> str:
    """Its text can be edited. Figures of different `name`s share no identifier, so fit in one page."""
    text = io.StringIO()
    with theme(), matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": name}):
        figure.savefig(text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return re.sub(r'<g id="[^"]*"', "<g", text.getvalue()[text.getvalue().index("<svg") :])


def save_pdf(figure: Figure, path: Path) -> None:
    with matplotlib.rc_context({"pdf.fonttype": 42}):  # journals refuse the default, Type 3
        save(figure, path)
