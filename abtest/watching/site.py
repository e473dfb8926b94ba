"""Write the site. A page never changes, and is there before an index names it. So the site is always whole."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from abtest.commands import export
from abtest.errors import AbtestError
from abtest.experiments import lookup
from abtest.report import brief, page, plots
from abtest.watching import queue, rows
from abtest.watching.entries import Branch, Watched, replace_file
from abtest.watching.rows import Row

_PAGES = "pages"


class Site:
    def __init__(self, folder: Path, name: str) -> None:
        if any((folder / own).exists() for own in ("index.html", _PAGES)) and not (folder / "index.json").exists():
            raise AbtestError(
                f"{folder} holds another site, which would be written over.", "Give --site an empty folder."
            )
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._name = name
        self._templates = page.templates_of("abtest.watching")
        if not (folder / "index.json").exists():
            replace_file(folder / "index.json", b'{"entries": []}')

    def write(self, watched: Watched) -> None:
        branch, entries = watched.branch, rows.of(watched.entries.values())
        steps = [row for row in rows.of(branch.steps.values() if branch else ()) if row.state in queue.MOVED]
        pages = [self._page_of(row) for row in (*entries, *steps) if row.page]
        plotted = self._plots_of(branch) if branch and branch.history else None
        index: dict[str, Any] = {"format": 1, "base": watched.base, "entries": rows.as_json(entries)}
        if branch:
            index["branch"] = {
                "commit": branch.tip,
                "page": plotted,
                "error": branch.error,
                "steps": rows.as_json(steps),
            }
        script = page.with_its_digest(self._templates, "index.js")
        html = self._rendered("index.html", rows=entries, steps=steps, watched=watched, plotted=plotted, **script)
        replace_file(self._folder / "index.json", json.dumps(index, indent=1).encode())
        replace_file(self._folder / "feed.xml", rows.feed([*entries, *steps], self._name))
        replace_file(self._folder / "index.html", html)
        self._drop_all_but([*pages, plotted or ""])

    def _page_of(self, row: Row) -> str:
        path = self._folder / (row.page or "")
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            reply, files = self._write_report(row.id, path.parent) if row.id else ("", [])
            replace_file(path, self._rendered("entry.html", row=row, reply=reply, files=files))
        return row.page or ""

    def _write_report(self, experiment: str, folder: Path) -> tuple[str, list[str]]:
        """Returns the reply, and the names of the files. The user may have removed the experiment."""
        try:
            stored = lookup.find(experiment, Path())
            result = lookup.result_of(stored)
            export.run(stored, folder / "bundle.zip")
        except AbtestError:
            return "", []
        (folder / "report.html").write_text(page.render(result, lookup.trials(experiment)), encoding="utf-8")
        shutil.copymode(folder / "report.html", folder / "bundle.zip")
        return brief.render(result), ["report.html", "bundle.zip"]

    def _plots_of(self, branch: Branch) -> str:
        path = self._folder / _PAGES / (branch.history or "") / "index.html"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            result = lookup.result_of(lookup.find(branch.history, Path()))
            figures = [(each, plots.history(each, result.conditions.threshold)) for each in result.scenarios]
            replace_file(path, self._rendered("branch.html", branch=branch, figures=figures))
        return path.relative_to(self._folder).as_posix()

    def _rendered(self, template: str, **values: Any) -> bytes:
        return self._templates.get_template(template).render(**values).encode()

    def _drop_all_but(self, pages: Sequence[str]) -> None:
        kept = {(self._folder / each).parent for each in pages}
        for folder in set(self._folder.glob(f"{_PAGES}/*/")) - kept:
            shutil.rmtree(folder)
