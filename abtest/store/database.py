"""The store. Each row is committed as it is written, so a kill loses at most the trial under way."""

import json
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from abtest import damage
from abtest.errors import AbtestError
from abtest.model import Trial
from abtest.store import salvage, shared_files

# The statements that lead to each format from the one before it.
_MIGRATIONS = {
    1: [
        "CREATE TABLE IF NOT EXISTS experiments (id TEXT PRIMARY KEY, repo BLOB NOT NULL, created TEXT NOT NULL, "
        "plan TEXT NOT NULL, conditions TEXT, result TEXT)",
        "CREATE TABLE IF NOT EXISTS trials (experiment TEXT NOT NULL REFERENCES experiments, key TEXT NOT NULL, "
        "samples TEXT NOT NULL, PRIMARY KEY (experiment, key))",
        "CREATE TABLE IF NOT EXISTS failures (experiment TEXT NOT NULL REFERENCES experiments, key TEXT NOT NULL, "
        "failure TEXT NOT NULL, PRIMARY KEY (experiment, key))",
    ],
    2: [
        # `subject` is equal for experiments that measure the same thing from the same base.
        "CREATE TABLE entries (experiment TEXT PRIMARY KEY REFERENCES experiments, "
        "name TEXT, subject TEXT, error TEXT)",
        "INSERT INTO entries (experiment, name) "
        "SELECT id, CASE WHEN json_valid(plan) THEN json_extract(plan, '$.name') END FROM experiments",
        "CREATE INDEX entries_by_subject ON entries (subject)",
        "CREATE INDEX experiments_by_repo ON experiments (repo)",
    ],
    3: [
        # The results of jobs that are no trials. `type` names the class that `fields` belong to.
        "CREATE TABLE records (experiment TEXT NOT NULL REFERENCES experiments, key TEXT NOT NULL, "
        "type TEXT NOT NULL, fields TEXT NOT NULL, PRIMARY KEY (experiment, key))",
        "INSERT INTO records SELECT experiment, key, CASE WHEN NOT json_valid(failure) THEN 'Failure' "
        "WHEN json_type(failure, '$.digest') NOT NULL THEN 'BuildDigest' "
        "WHEN json_type(failure, '$.lanes') NOT NULL THEN 'Width' "
        "WHEN json_type(failure, '$.samples') NOT NULL THEN 'Clues' "
        "WHEN json_type(failure, '$.reason') NOT NULL THEN 'Unmovable' ELSE 'Failure' END, failure FROM failures",
        "DROP TABLE failures",
        "UPDATE experiments SET result = json_insert(result, '$.conditions.host.core_kinds', json('[]')) "
        "WHERE json_valid(result)",
    ],
}
FORMAT = max(_MIGRATIONS)
# The keys of trials that were taken over from another experiment begin so.
ADOPTED = "adopted "


@dataclass(frozen=True)
class Stored:
    id: str
    created: str
    plan: Any  # None if it is damaged
    conditions: Any
    result: Any  # None until it has ended
    error: str | None = None  # what ended it last time
    name: str | None = None


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / "abtest.sqlite"
        if self.path.exists() and not self.path.stat().st_size and any(folder.glob("experiments/*")):
            damage.report(f"{self.path} was emptied, so its experiments are lost.")
        try:
            self._open()
        except sqlite3.DatabaseError as error:
            self._salvage(error)

    def _open(self, wanted: int = FORMAT) -> None:
        self.db = sqlite3.connect(self.path, isolation_level=None, timeout=60, check_same_thread=False)
        self.db.text_factory = lambda text: text.decode(errors="replace")
        self.db.execute("SELECT count(*) FROM sqlite_master")  # which notices a file that is too short
        (version,) = self.db.execute("PRAGMA user_version").fetchone()
        if version > FORMAT:
            raise AbtestError(
                f"The store in {self.folder} has format {version}; this abtest reads up to {FORMAT}.",
                "Upgrade abtest, or set ABTEST_HOME to another folder.",
            )
        if version < wanted:
            self._migrate(wanted)

    def _salvage(self, error: sqlite3.DatabaseError) -> None:
        """Raises `error` unless it speaks of damage."""
        if not salvage.is_damage(error):
            raise error
        self.db.close()
        aside = self.path.rename(self.path.with_name(f"damaged-{time.time_ns()}.sqlite"))
        self._open(min(salvage.format_of(aside) or FORMAT, FORMAT))
        salvage.copy(aside, self.db)
        self._migrate(FORMAT)
        self.db.execute("INSERT OR IGNORE INTO entries (experiment) SELECT id FROM experiments")
        (count,) = self.db.execute("SELECT count(*) FROM experiments").fetchone()
        damage.report(f"{self.path} was damaged. What could be read is kept ({count} experiments); it is now {aside}.")

    def _execute(self, statement: str, values: Any = ()) -> list[Any]:
        is_one_of_several = self.db.in_transaction
        try:
            return self.db.execute(statement, values).fetchall()
        except sqlite3.DatabaseError as error:
            self._salvage(error)
        if is_one_of_several:
            raise AbtestError(f"{self.path} was damaged, and has been repaired.", "Give the command again.")
        return self.db.execute(statement, values).fetchall()

    def _parsed(self, text: str | None, what: str, experiment: str) -> Any:
        """None for a value that is damaged, or that is not there."""
        try:
            return None if text is None else json.loads(text)
        except (ValueError, TypeError):
            damage.report(f"In {self.path}, {what} of the experiment {experiment} is damaged, and is left out.")
            return None

    def _migrate(self, wanted: int) -> None:
        """All of it or none, and once, though several processes begin at the same time."""
        with self.db:
            self.db.execute("BEGIN IMMEDIATE")
            (version,) = self.db.execute("PRAGMA user_version").fetchone()
            for number in range(version + 1, wanted + 1):
                for statement in (*_MIGRATIONS[number], f"PRAGMA user_version = {number}"):
                    self.db.execute(statement)

    def folder_of(self, experiment: str) -> Path:
        """For its trees, logs and the patches that it writes."""
        return self.folder / "experiments" / experiment

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self._execute("BEGIN IMMEDIATE")
        try:
            yield
        except BaseException:
            self.db.rollback()
            raise
        self.db.commit()

    def begin(self, experiment: str, repo: Path, plan: Any, subject: str | None = None) -> None:
        row = experiment, bytes(repo), json.dumps(plan)
        with self._transaction():
            self._execute("INSERT INTO experiments (id, repo, created, plan) VALUES (?, ?, datetime(), ?)", row)
            self._execute("INSERT INTO entries VALUES (?, ?, ?, NULL)", (experiment, plan.get("name"), subject))

    def remove(self, experiment: str) -> None:
        with self._transaction():
            for table in ("trials", "records", "entries"):
                self._execute(f"DELETE FROM {table} WHERE experiment = ?", (experiment,))
            self._execute("DELETE FROM experiments WHERE id = ?", (experiment,))
        shutil.rmtree(self.folder_of(experiment), ignore_errors=True)
        shared_files.drop_unused(self.folder)

    def set_plan(self, experiment: str, plan: Any) -> None:
        self._execute("UPDATE experiments SET plan = ? WHERE id = ?", (json.dumps(plan), experiment))

    def drop_name(self, experiment: str) -> None:
        with self._transaction():
            self._execute("UPDATE entries SET name = NULL WHERE experiment = ?", (experiment,))
            unnamed = "UPDATE experiments SET plan = json_set(plan, '$.name', NULL) WHERE id = ? AND json_valid(plan)"
            self._execute(unnamed, (experiment,))

    def set_conditions(self, experiment: str, conditions: Any) -> None:
        self._execute("UPDATE experiments SET conditions = ? WHERE id = ?", (json.dumps(conditions), experiment))

    def set_result(self, experiment: str, result: Any) -> None:
        self._execute("UPDATE experiments SET result = ? WHERE id = ?", (json.dumps(result), experiment))

    def set_error(self, experiment: str, cause: str | None) -> None:
        text = cause and cause.encode(errors="replace").decode()
        self._execute("UPDATE entries SET error = ? WHERE experiment = ?", (text, experiment))

    def adopt_trials(self, experiment: str, earlier: str) -> None:
        """Copies, so that either experiment can be removed. Those that it has already stay as they are."""
        self._execute(
            "INSERT INTO trials SELECT :new, :mark || rowid, samples FROM trials WHERE experiment = :old "
            "AND NOT EXISTS (SELECT 1 FROM trials WHERE experiment = :new) ORDER BY rowid",
            {"new": experiment, "old": earlier, "mark": ADOPTED},
        )

    def add_trial(self, experiment: str, key: str, trial: Trial) -> None:
        self._execute("INSERT OR REPLACE INTO trials VALUES (?, ?, ?)", (experiment, key, json.dumps(asdict(trial))))

    def add_record(self, experiment: str, key: str, record: Any) -> None:
        """The result of a job that is no trial, as a dataclass."""
        row = experiment, key, type(record).__name__, json.dumps(asdict(record))
        self._execute("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?)", row)

    def drop_record(self, experiment: str, key: str) -> None:
        self._execute("DELETE FROM records WHERE experiment = ? AND key = ?", (experiment, key))

    def trials(self, experiment: str) -> dict[str, Trial]:
        rows = self._execute("SELECT key, samples FROM trials WHERE experiment = ? ORDER BY rowid", (experiment,))
        parsed = {key: self._parsed(samples, "a trial", experiment) for key, samples in rows}
        return {key: Trial(**samples) for key, samples in parsed.items() if samples}

    def records(self, experiment: str) -> dict[str, tuple[str, Any]]:
        """By key: the name of a class, and its fields."""
        rows = self._execute("SELECT key, type, fields FROM records WHERE experiment = ?", (experiment,))
        parsed = {key: (name, self._parsed(fields, "a record", experiment)) for key, name, fields in rows}
        return {key: (name, fields) for key, (name, fields) in parsed.items() if fields}

    def experiments(self, repo: Path | None = None, prefix: str = "") -> list[Stored]:
        """Newest first. `prefix` is the start of an id, or a whole name."""
        chosen = "(substr(id, 1, length(:id)) = :id OR name = :id)" + " AND repo = :repo" * bool(repo)
        return self._selected(chosen, {"repo": repo and bytes(repo), "id": prefix})

    def latest_about(self, subject: str) -> Stored | None:
        """Of those that got to a result."""
        found = self._selected("subject = :subject AND result IS NOT NULL", {"subject": subject}, limit=1)
        return found[0] if found and found[0].plan and found[0].result else None

    def _selected(self, condition: str, values: dict[str, Any], limit: int = -1) -> list[Stored]:
        rows = self._execute(
            "SELECT id, created, plan, conditions, result, error, name "
            "FROM experiments LEFT JOIN entries ON experiment = id "
            f"WHERE {condition} ORDER BY experiments.rowid DESC LIMIT {limit}",
            values,
        )
        return [
            Stored(
                name,
                created,
                self._parsed(plan, "the plan", name),
                self._parsed(conditions, "the note of conditions", name),
                self._parsed(result, "the result", name),
                error,
                given_name,
            )
            for name, created, plan, conditions, result, error, given_name in rows
        ]

    def close(self) -> None:
        self.db.close()
