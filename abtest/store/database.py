"""The store. Each row is committed as it is written, so a kill loses at most the trial under way."""

import json
import shutil
import sqlite3
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from abtest.errors import AbtestError
from abtest.model import Trial

FORMAT = 1
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS experiments (
    id TEXT PRIMARY KEY, repo BLOB NOT NULL, created TEXT NOT NULL,
    plan TEXT NOT NULL, conditions TEXT, result TEXT);
CREATE TABLE IF NOT EXISTS trials (
    experiment TEXT NOT NULL REFERENCES experiments, key TEXT NOT NULL, samples TEXT NOT NULL,
    PRIMARY KEY (experiment, key));
CREATE TABLE IF NOT EXISTS failures (
    experiment TEXT NOT NULL REFERENCES experiments, key TEXT NOT NULL, failure TEXT NOT NULL,
    PRIMARY KEY (experiment, key));
PRAGMA user_version = {FORMAT};
COMMIT;
"""


@dataclass(frozen=True)
class Stored:
    id: str
    created: str
    plan: Any
    conditions: Any
    result: Any  # None until it has ended


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.db = sqlite3.connect(folder / "abtest.sqlite", isolation_level=None, timeout=60, check_same_thread=False)
        (version,) = self.db.execute("PRAGMA user_version").fetchone()
        if version > FORMAT:
            raise AbtestError(
                f"The store in {folder} has format {version}; this abtest reads up to {FORMAT}.",
                "Upgrade abtest, or set ABTEST_HOME to another folder.",
            )
        if version < FORMAT:
            self.db.executescript(_SCHEMA)

    def folder_of(self, experiment: str) -> Path:
        """For its trees, logs and the patches that it writes."""
        return self.folder / "experiments" / experiment

    def begin(self, experiment: str, repo: Path, plan: Any) -> None:
        row = experiment, bytes(repo), json.dumps(plan)
        self.db.execute("INSERT INTO experiments (id, repo, created, plan) VALUES (?, ?, datetime(), ?)", row)

    def remove(self, experiment: str) -> None:
        with self.db:
            self.db.execute("BEGIN IMMEDIATE")
            for table, column in (("trials", "experiment"), ("failures", "experiment"), ("experiments", "id")):
                self.db.execute(f"DELETE FROM {table} WHERE {column} = ?", (experiment,))
        shutil.rmtree(self.folder_of(experiment), ignore_errors=True)

    def set_plan(self, experiment: str, plan: Any) -> None:
        self.db.execute("UPDATE experiments SET plan = ? WHERE id = ?", (json.dumps(plan), experiment))

    def set_conditions(self, experiment: str, conditions: Any) -> None:
        self.db.execute("UPDATE experiments SET conditions = ? WHERE id = ?", (json.dumps(conditions), experiment))

    def set_result(self, experiment: str, result: Any) -> None:
        self.db.execute("UPDATE experiments SET result = ? WHERE id = ?", (json.dumps(result), experiment))

    def add_trial(self, experiment: str, key: str, trial: Trial) -> None:
        self.db.execute("INSERT INTO trials VALUES (?, ?, ?)", (experiment, key, json.dumps(asdict(trial))))

    def add_record(self, experiment: str, key: str, record: Any) -> None:
        """The result of a job that is no trial. Most are failures, after which the table is named."""
        self.db.execute("INSERT OR REPLACE INTO failures VALUES (?, ?, ?)", (experiment, key, json.dumps(record)))

    def drop_record(self, experiment: str, key: str) -> None:
        self.db.execute("DELETE FROM failures WHERE experiment = ? AND key = ?", (experiment, key))

    def trials(self, experiment: str) -> dict[str, Trial]:
        rows = self.db.execute("SELECT key, samples FROM trials WHERE experiment = ? ORDER BY rowid", (experiment,))
        return {key: Trial(**json.loads(samples)) for key, samples in rows}

    def records(self, experiment: str) -> dict[str, Any]:
        rows = self.db.execute("SELECT key, failure FROM failures WHERE experiment = ?", (experiment,))
        return {key: json.loads(failure) for key, failure in rows}

    def experiments(self, repo: Path | None = None, prefix: str = "") -> list[Stored]:
        """Newest first. `prefix` is the start of an id, or a whole name."""
        rows = self.db.execute(
            "SELECT id, created, plan, conditions, result FROM experiments "
            "WHERE (:repo IS NULL OR repo = :repo) "
            "AND (substr(id, 1, length(:id)) = :id OR json_extract(plan, '$.name') = :id) ORDER BY rowid DESC",
            {"repo": repo and bytes(repo), "id": prefix},
        )
        return [
            Stored(name, created, *(json.loads(text or "null") for text in texts)) for name, created, *texts in rows
        ]

    def close(self) -> None:
        self.db.close()
