"""The generated `README.md` of the figures."""

import fcntl
import inspect
import json
import os
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import pandas as pd

from coalhmm import publish
from coalhmm.bench import number
from evaluation.framework.claims import Claim

SECTIONS = {"": "Comparisons", "speed": "Speed", "asmc": "The ASMC paper", "xsmc": "The XSMC paper"}
INTRODUCTION = """# Figures

`make figures` writes this page, with a picture or a table and a CSV for each result. Numbers in
brackets are standard errors over replicates. Unless its row gives another rule, a value agrees with a
published one if they are within two joint standard errors, plus any tolerance that its module sets.
`python -m evaluation --full` restores the papers' sizes, and `--only NAME` runs one result.
"""


def markdown(table: pd.DataFrame) -> str:
    def cell(value: Any) -> str:
        text = number(value) if isinstance(value, float) else "" if value is None else str(value)
        return " ".join(text.split()).replace("|", r"\|").replace("<", "&lt;")

    rows = [table.columns, ["---"] * table.shape[1], *table.itertuples(index=False)]
    return "\n".join(f"| {' | '.join(map(cell, row))} |" for row in rows)


def _claims(claims: Sequence[Claim]) -> str:
    def verdict(claim: Claim) -> str:
        if claim.agrees is None:
            return "not measured"
        rule = f" ({claim.rule})" if claim.rule else ""
        return f"yes{rule}" if claim.agrees else f"**no.** {claim.reason or 'The cause is not established.'}"

    rows = [(claim.what, claim.published, claim.ours, verdict(claim)) for claim in claims]
    return markdown(pd.DataFrame(rows, columns=["", "Published", "Ours", "Agrees"]))


def entry(name: str, module: ModuleType, table: pd.DataFrame, size: str) -> dict[str, Any]:
    """A result's part of the gallery."""
    title, _, caption = inspect.cleandoc(module.__doc__ or name).partition("\n")
    title, claims = title.rstrip("."), list(module.compare(table)) if hasattr(module, "compare") else []
    parts = [f'<a id="{name}"></a>', f"### {title}", caption.strip()]
    if hasattr(module, "draw"):
        parts.append(f"![{title}]({name}.png)")
    if hasattr(module, "summary"):
        parts.append(markdown(module.summary(table)))
    if claims:
        parts.append(_claims(claims))
    if "status" in table and len(missed := table[table["status"] != "ok"]) and not hasattr(module, "summary"):
        rows = missed[[column for column in ("method", "status") if column in table]].drop_duplicates()
        parts.append(markdown(rows))
    if size == "quick":
        parts.append("**Size:** a toy run, whose numbers mean nothing.")
    elif size == "default" and hasattr(module, "CUT"):
        parts.append(f"**Size:** {module.CUT}")
    given = module.inputs() if hasattr(module, "inputs") else None
    values = given.values() if isinstance(given, dict) else given if isinstance(given, list) else ()
    outside = [own.name for own in values if isinstance(own, Path)]
    if outside:
        parts.append(f"**Outside files:** {', '.join(outside)}.")
    parts.append(f"Data: [{name}.csv]({name}.csv). Code: `{module.__name__.replace('.', '/')}.py`.")
    verdicts = [bool(claim.agrees) for claim in claims if claim.agrees is not None]
    agreeing = f"{sum(verdicts)} of {len(verdicts)}" if verdicts else ""
    return {"title": title, "agreeing": agreeing, "text": "\n\n".join(filter(None, parts))}


def _section(name: str) -> str:
    return SECTIONS.get(name.partition("_")[0], SECTIONS[""])


def update(folder: Path, new: dict[str, dict[str, Any]], names: Collection[str]) -> None:
    """Add entries to the gallery, and drop those not in `names`. `gallery.json` keeps them between runs."""
    handle = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX)
        index = folder / "gallery.json"
        entries = (json.loads(index.read_text()) if index.exists() else {}) | new
        order = sorted(
            entries.keys() & set(names),
            key=lambda name: (list(SECTIONS.values()).index(_section(name)), name),
        )
        contents = [
            (_section(name), f"[{entries[name]['title']}](#{name})", entries[name]["agreeing"])
            for name in order
        ]
        parts = [
            INTRODUCTION.strip(),
            markdown(pd.DataFrame(contents, columns=["", "Result", "Values that agree"])),
        ]
        for section in dict.fromkeys(map(_section, order)):
            parts += [
                f"## {section}",
                *(entries[name]["text"] for name in order if _section(name) == section),
            ]
        kept = json.dumps({name: entries[name] for name in order}, indent=1, ensure_ascii=False)
        texts = {index: kept, folder / "README.md": "\n\n".join(parts)}
        publish(
            {path: partial(Path.write_text, data=text + "\n") for path, text in texts.items()}, force=True
        )
    finally:
        os.close(handle)
