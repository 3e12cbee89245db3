"""The generated pages of the figures: the conclusions in `README.md`, and a page of details for each part."""

import inspect
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import pandas as pd

from coalhmm import publish
from coalhmm.bench import number
from evaluation.framework import index
from evaluation.framework.claims import RULES, Claim, Paper, tally
from evaluation.framework.means import Means

Entries = Mapping[str, Mapping[str, Any]]

PARTS = {"asmc": "The ASMC paper", "xsmc": "The XSMC paper", "comparisons": "Comparisons", "speed": "Speed"}
_OPENING = """# Do the papers' claims hold?

Each verdict is computed from the results that its row links to. A *reproduction* tests a published number;
a *self-check* tests only a direction or a target of our own. See [the rules](#how-verdicts-are-reached)."""
_DETAILS = """[Conclusions](README.md) and [the rules for verdicts](README.md#how-verdicts-are-reached) are on
the first page. Numbers in brackets are standard errors over replicates."""
_MAKING = """A claim disagrees if any of its rows does, and agrees only if all do. Self-checks decide only a
claim that has no reproduction.

`make figures` writes these pages, with a CSV for each result. "The figures" in `docs/benchmark.md` has its
options."""


def markdown(table: pd.DataFrame) -> str:
    def cell(value: Any) -> str:
        text = number(value) if isinstance(value, float) else "" if value is None else str(value)
        return " ".join(text.split()).replace("|", r"\|").replace("<", "&lt;")

    rows = [table.columns, ["---"] * table.shape[1], *table.itertuples(index=False)]
    return "\n".join(f"| {' | '.join(map(cell, row))} |" for row in rows)


def _table(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    table = pd.DataFrame(rows, columns=list(columns))
    return markdown(table) if len(table) else ""


def _marked(verdict: str) -> str:
    return f"**{verdict}**" if verdict == "disagrees" else verdict


def _claims(claims: Sequence[Claim], kind: str) -> list[str]:
    """A table of one kind of claim. A note that several rows share is printed once, below it."""
    own = [claim for claim in claims if claim.kind == kind]
    notes = list(dict.fromkeys(claim.note for claim in own if claim.note))
    rows = []
    for claim in own:
        verdict = _marked(claim.verdict) + (f" (note {notes.index(claim.note) + 1})" if claim.note else "")
        rows.append((claim.what, claim.published, claim.ours, claim.rule, verdict))
    columns = [kind.capitalize(), "Published", "Ours", "Agrees if", "Verdict"]
    return [_table(columns, rows), "\n".join(f"{count}. {note}" for count, note in enumerate(notes, 1))]


def _size(module: ModuleType, size: str) -> str:
    if size == "quick":
        return "**Size:** a toy run, whose numbers mean nothing."
    cut = getattr(module, "CUT", "")
    if size == "full":
        return "**Size:** a `--full` run." + (cut and f" The default: {cut}")
    return cut and f"**Size:** {cut}"


def entry(name: str, module: ModuleType, table: pd.DataFrame, means: Means) -> dict[str, Any]:
    """A result's part of the gallery."""
    title, _, caption = inspect.cleandoc(module.__doc__ or name).partition("\n")
    title, claims = title.rstrip("."), list(module.compare(table)) if hasattr(module, "compare") else []
    parts = [f'<a id="{name}"></a>', f"## {title}", caption.strip()]
    if hasattr(module, "draw"):
        parts.append(f"![{title}]({name}.png)")
    if hasattr(module, "summary"):
        parts.append(markdown(module.summary(table)))
    parts += [*_claims(claims, "reproduction"), *_claims(claims, "self-check")]
    if "status" in table and len(missed := table[table["status"] != "ok"]) and not hasattr(module, "summary"):
        rows = missed[[column for column in ("method", "status") if column in table]].drop_duplicates()
        parts.append(markdown(rows))
    parts.append(_size(module, means.size))
    for label, names in {"Made with": means.used, "Made without": means.lacks}.items():
        parts.append(f"**{label}:** {', '.join(names)}." if names else "")
    parts.append(f"Data: [{name}.csv]({name}.csv). Code: `{module.__name__.replace('.', '/')}.py`.")
    return {"title": title, "claims": list(map(asdict, claims)), "text": "\n\n".join(filter(None, parts))}


def _part(name: str) -> str:
    prefix = name.partition("_")[0]
    return prefix if prefix in PARTS else "comparisons"


def _tally(claims: Iterable[Claim], kind: str) -> str:
    return tally([claim.verdict for claim in claims if claim.kind == kind])


def _headlines(paper: Paper, claims: Mapping[str, Sequence[Claim]]) -> str:
    rows = []
    for headline in paper.headlines:
        found = headline.judge(claims)
        links = [f"[{name.partition('_')[2] or name}]({_part(name)}.md#{name})" for name in found.results]
        verdicts = [_marked(found.verdict) * (found.kind == kind) for kind in ("reproduction", "self-check")]
        rows.append((headline.text, *verdicts, found.evidence, ", ".join(links)))
    return _table(["Claim", "Reproduction", "Self-check", "Evidence", "Results"], rows)


def _pages(entries: Entries, papers: Mapping[str, Paper]) -> dict[str, list[str]]:
    claims = {name: [Claim(**row) for row in own["claims"]] for name, own in entries.items()}
    pages, contents = {}, []
    for part, title in PARTS.items():
        if names := [name for name in entries if _part(name) == part]:
            kinds = ("reproduction", "self-check") if any(claims[name] for name in names) else ()
            rows = [
                (f"[{entries[name]['title']}](#{name})", *(_tally(claims[name], kind) for kind in kinds))
                for name in names
            ]
            listing = _table(["Result", *(f"{kind.capitalize()}s" for kind in kinds)], rows)
            pages[f"{part}.md"] = [
                f"# {title}",
                _DETAILS,
                listing,
                *(entries[name]["text"] for name in names),
            ]
            every = [claim for name in names for claim in claims[name]]
            tallies = (_tally(every, kind) for kind in ("reproduction", "self-check"))
            contents.append((f"[{title}]({part}.md)", len(names), *tallies))
    front = [_OPENING]
    if any(own.get("means", {}).get("size") == "quick" for own in entries.values()):
        front.append("**These results come from a toy run, so the verdicts mean nothing.**")
    for paper in papers.values():
        front += [f"## {paper.title}", _headlines(paper, claims)]
    front += ["## Details", _table(["Page", "Results", "Reproductions", "Self-checks"], contents)]
    absent = [(paper.title, *item) for paper in papers.values() for item in paper.absent.items()]
    front += ["## What is absent", _table(["Paper", "Item", "Why"], absent)]
    return pages | {"README.md": [*front, "## How verdicts are reached", RULES, _MAKING]}


def write(folder: Path, names: Collection[str], papers: Mapping[str, Paper]) -> None:
    """The pages, for those of the folder's results that are among `names` and have been drawn."""
    entries = {name: own for name, own in index.read(folder).items() if name in names and "claims" in own}
    texts = {page: "\n\n".join(filter(None, parts)) + "\n" for page, parts in _pages(entries, papers).items()}
    publish({folder / page: partial(Path.write_text, data=text) for page, text in texts.items()}, force=True)
    for page in {f"{part}.md" for part in PARTS} - texts.keys():
        (folder / page).unlink(missing_ok=True)
