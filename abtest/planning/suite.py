"""The config, the bundled suites and the options together say what to build and run."""

import glob
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from abtest import places
from abtest.errors import AbtestError
from abtest.model import Recipe, Scenario
from abtest.planning import config, metric_choice, sweeps
from abtest.planning.config import ScenarioSettings, Settings, nearest
from abtest.planning.request import Request, several
from abtest.series.git.origin import Origin

CONFIG = "abtest.yaml"


@dataclass(frozen=True)
class Suite:
    recipe: Recipe
    scenarios: tuple[Scenario, ...]
    files: dict[str, Path]  # by their path below ABTEST_FILES
    bench_from_tip: list[str]
    tests: list[str]  # patterns for files of the series, which the scenarios find below ABTEST_FILES
    families: tuple[Scenario, ...] = ()  # for a review: the scenarios that have `workloads`
    drafted: dict[str, Any] = field(default_factory=dict)  # for a review: the scenarios that abtest has added
    stored_files: str | None = None  # a tree of an earlier experiment, in the place of `files`


@dataclass(frozen=True)
class Reviewing:
    """A review needs no scenario to be named."""

    paths: Collection[str]  # of the base's files
    drafted: dict[str, Any] | None = None  # a config for the project's own benchmarks and tests


def has_config(request: Request, top: Path) -> bool:
    return bool(request.config) or (top / CONFIG).exists()


def fitting(has_file: Callable[[str], bool]) -> str | None:
    """The bundled suite that is meant for this checkout."""
    loaded = {suite: config.load(path) for suite, path in config.suites().items()}
    return next(
        (suite for suite, settings in loaded.items() if settings.fits and all(map(has_file, settings.fits))), None
    )


def resolve(request: Request, top: Path, reviewing: Reviewing | None = None) -> Suite:
    names = list(dict.fromkeys(several(request.scenario)))
    path = Path(request.config) if request.config else top / CONFIG
    is_configured = has_config(request, top)
    own = config.load(path) if is_configured else Settings()
    parent = own.extends
    if not (is_configured or request.run):
        has_file = reviewing.paths.__contains__ if reviewing else lambda name: (top / name).exists()
        parent = _suite_for(names, fitting(has_file)) or (fitting(has_file) if reviewing else None)
    settings, files = own, _files(own, path.parent)
    if parent:
        suites = config.suites()
        if parent not in suites:
            raise AbtestError(f"{path} extends {parent!r}, which is no bundled suite.{nearest(parent, suites)}")
        inherited = config.load(suites[parent])
        settings = Settings.model_validate(_merged(_given(inherited), _given(own)))
        files = {**_files(inherited, suites[parent].parent), **files}
    drafted = reviewing.drafted if reviewing else None
    by_default = [name for name, found in own.scenarios.items() if not found.workloads]
    if drafted:
        if request.build is not None:
            settings, request = settings.model_copy(update={"build": request.build}), replace(request, build=None)
        settings = Settings.model_validate(joined(_given(settings), drafted))
        by_default += [name for name, found in drafted["scenarios"].items() if "workloads" not in found]
    if request.run is not None:
        if names:
            raise AbtestError("--run and --scenario both say what to run.", "Give one of them.")
        chosen = {"run": ScenarioSettings(run=request.run)}
    else:
        chosen = {name: _find(name, settings, request, files) for name in names or by_default}
    if request.setup_script and set(names) <= set(settings.scenarios):
        raise AbtestError("--setup-script goes with a script given as --scenario.", "Else put `setup` in the config.")
    families = {name: found for name, found in settings.scenarios.items() if reviewing and found.workloads}
    if not (chosen or reviewing):
        raise AbtestError(
            f"There is no scenario to run: {path} {'names none' if is_configured else 'does not exist'}.",
            "Write one with `abtest init`, give --build and --run, or pick from `abtest scenarios` with --scenario.",
        )
    scenarios = tuple(each for name, found in chosen.items() for each in _scenarios(name, found, settings, request))
    of_families = tuple(
        _scenarios(name, found, settings, replace(request, metric=None))[0] for name, found in families.items()
    )
    known = {name for scenario in scenarios + of_families for name in scenario.params}
    for name in sorted(request.set.keys() & request.sweep.keys()):
        raise AbtestError(f"{name} is given to both --set and --sweep.", "Drop one of them.")
    for name in sorted({*request.set, *request.sweep} - known):
        raise AbtestError(
            f"--{'set' if name in request.set else 'sweep'} {name}: no such parameter.{nearest(name, known)}",
            f"Parameters: {', '.join(sorted(known)) or 'none'}.",
        )
    tests = [
        pattern for name, found in (chosen | families).items() for pattern in _inherited(name, found, settings).tests
    ]
    recipe = _recipe(settings, request, path.parent)
    return Suite(
        recipe, scenarios, files, settings.bench_from_tip, tests, of_families, drafted["scenarios"] if drafted else {}
    )


def joined(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    """One config that builds what both do, and has the scenarios of both. Where they disagree, the first counts."""
    both: dict[str, Any] = _merged(second, first)
    for key in ("build", "fetch"):
        lines = list(dict.fromkeys(filter(None, (first.get(key), second.get(key)))))
        both[key] = " && ".join(f"(\n{line}\n)" for line in lines) if len(lines) > 1 else next(iter(lines), None)
    used = [each for each in (first, second) if each.get("build") or each.get("scenarios")]
    both["locks"] = list(dict.fromkeys(name for each in used for name in each.get("locks", ())))
    both["incremental"] = all(each.get("incremental") for each in used if each.get("build"))
    lists = [each.get("artifacts", []) for each in used]  # an empty one stands for the whole tree
    both["artifacts"] = list(dict.fromkeys(name for names in lists for name in names)) if all(lists) else []
    return both


def catalogue(request: Request) -> list[tuple[str, str, str, dict[str, str | list[str]]]]:
    """Every scenario that could be named: where it is from, its description and its parameters."""
    try:
        top = Origin(Path(request.repo)).top
    except AbtestError:  # the bundled ones can be listed anywhere
        top = Path(request.repo)
    path = Path(request.config) if request.config else top / CONFIG
    sources = {**({path.name: path} if request.config or path.exists() else {}), **config.suites()}
    return [
        (name, source, found.description or found.run or "", {**settings.params, **found.params})
        for source, settings in zip(sources, map(config.load, sources.values()), strict=True)
        for name, found in settings.scenarios.items()
    ]


def _suite_for(names: list[str], preferred: str | None) -> str | None:
    loaded = {suite: config.load(path) for suite, path in config.suites().items()}
    for suite, settings in sorted(loaded.items(), key=lambda item: item[0] != preferred):
        if any(name in settings.scenarios or Path(name).suffix.lower() in settings.scripts for name in names):
            return suite
    for name in names:
        if not Path(name).is_file():
            raise _unknown(name, [known for settings in loaded.values() for known in settings.scenarios])
    return None


def _unknown(name: str, known: list[str]) -> AbtestError:
    bundled = [suite for suite, path in config.suites().items() if name in config.load(path).scenarios]
    return AbtestError(
        f"There is no scenario or script {name!r}.{nearest(name, known)}",
        f"Add `extends: {bundled[0]}` to the config." if bundled else f"Scenarios: {', '.join(known) or 'none'}.",
    )


def _given(settings: Settings | ScenarioSettings) -> dict[str, Any]:
    """As it was written, so that it can be merged and validated again."""
    given = settings.model_dump(exclude_unset=True)
    for scenario in given.get("scenarios", {"": given}).values():
        if "run" in scenario:  # these speak of one command, and do not pass to another that replaces it
            scenario.setdefault("resident", False)
            scenario.setdefault("plan", None)
            scenario.setdefault("waits", None)
        if "metric" in scenario:
            scenario["metric"] = [
                metric if metric.keys() & {"regex", "format"} else metric["name"] for metric in scenario["metric"]
            ]
    return given


def _merged(under: Any, over: Any) -> Any:
    if isinstance(under, dict) and isinstance(over, dict):
        return {**under, **{key: _merged(under.get(key), value) for key, value in over.items()}}
    return over


def _files(settings: Settings, folder: Path) -> dict[str, Path]:
    files = {}
    for pattern in settings.files:
        matches = (
            [folder / pattern]
            if (folder / pattern).exists()
            else [folder / name for name in sorted(glob.glob(pattern, root_dir=folder, recursive=True))]
        )
        if not matches:
            raise AbtestError(
                f"`files` lists {pattern!r}, which is not in {folder.resolve()}.",
                "Paths start beside the config.",
            )
        for path in (path for match in matches for path in (match, *match.rglob("*"))):
            relative = path.relative_to(folder)
            if path.is_file() and not {".git", "__pycache__"} & set(relative.parts):
                files[relative.as_posix()] = path
    return files


def _find(name: str, settings: Settings, request: Request, files: dict[str, Path]) -> ScenarioSettings:
    """A scenario by name, or one that runs the script of that name, which then joins `files`."""
    if name in settings.scenarios:
        return settings.scenarios[name]
    script = Path(name)
    if not script.is_file():
        raise _unknown(name, list(settings.scenarios))
    beside = script.with_suffix(".setup" + (".sql" if script.suffix.lower() == ".psql" else script.suffix))
    setup = Path(request.setup_script) if request.setup_script else beside if beside.is_file() else None
    if setup and not setup.is_file():
        raise AbtestError(f"The set-up script {setup} does not exist.")
    params: dict[str, Any] = {}
    for param, path in {"script": script, **({"setup": setup} if setup else {})}.items():
        params[param] = f"scripts/{len(files)}/{param}{path.suffix}"
        files[params[param]] = path
    if script.suffix.lower() in settings.scripts:
        return ScenarioSettings(extends=settings.scripts[script.suffix.lower()], params=params)

    def line(param: str) -> str:
        path = files[params[param]]
        program = "" if path.stat().st_mode & 0o111 else "python3 " if path.suffix == ".py" else "sh "
        return f'{program}"$ABTEST_FILES/$ABTEST_PARAM_{param.upper()}"'

    return ScenarioSettings(run=line("script"), setup=line("setup") if setup else None, params=params)


def _inherited(name: str, found: ScenarioSettings, settings: Settings) -> ScenarioSettings:
    seen = [name]
    while parent := found.extends:
        if parent not in settings.scenarios or parent in seen:
            hint = "" if parent in seen else nearest(parent, settings.scenarios)
            raise AbtestError(f"The scenario {name!r} extends {parent!r}, which is unknown or leads back to it.{hint}")
        seen.append(parent)
        given = {key: value for key, value in _given(found).items() if key != "extends"}
        found = ScenarioSettings.model_validate(_merged(_given(settings.scenarios[parent]), given))
    return found


def _scenarios(name: str, found: ScenarioSettings, settings: Settings, request: Request) -> list[Scenario]:
    found = _inherited(name, found, settings)
    if not found.run:
        raise AbtestError(f"The scenario {name!r} has no `run`.", "Add the command to measure.")
    params = {**settings.params, **found.params}
    read = set(re.findall(r"ABTEST_PARAM_(\w+)", found.model_dump_json()))  # these need not be declared
    known = {key for key in {*request.set, *request.sweep} if key in params or key.upper() in read}
    params.update({key: str(value) for key, value in request.set.items() if key in known})
    params.update({key: list(map(str, values)) for key, values in request.sweep.items() if key in known})
    metrics, run = metric_choice.chosen(name, found.metric, request.metric, found.run)
    if found.resident and run != found.run:
        raise AbtestError(
            f"The scenario {name!r} is resident, so its metric cannot come from a file.", "Print it in each answer."
        )
    commands = found.model_dump(include={"template", "setup", "prepare", "check", "teardown", "plan", "workloads"})
    commands.update(ready=found.ready, waits=found.waits)
    rival_runs = several(request.vs_run)
    commands["rival_runs"] = {
        line: metric_choice.chosen(name, found.metric, request.metric, line)[1] for line in rival_runs
    }
    commands.update(reuse_template=found.reuse_template, compare_output=found.compare_output, resident=found.resident)
    commands.update(may_get_more_cores="cores" not in found.model_fields_set)
    return sweeps.expanded(Scenario(name, run, metrics, **commands, timeout=found.timeout, cores=found.cores), params)


def image(configured: str | None, request: Request, folder: Path) -> str | None:
    """None for the local runner. A folder with a Dockerfile comes back as an absolute path."""
    if request.runner not in (None, "docker", "local"):
        raise AbtestError(f"There is no runner {request.runner!r}.", "Runners: docker, local.")
    if request.runner == "local" and request.image:
        raise AbtestError("--image needs Docker, but --runner local was given.", "Drop one of them.")
    image = request.image or configured
    if image and image not in places.bundled_images():
        beside = (Path() if request.image else folder) / image
        image = str(beside.resolve()) if (beside / "Dockerfile").is_file() else image
    if request.runner == "docker" and not image:
        raise AbtestError(
            "The Docker runner needs an image.",
            f"Give --image: {', '.join(places.bundled_images())}, or your own.",
        )
    return None if request.runner == "local" else image


def _recipe(settings: Settings, request: Request, folder: Path) -> Recipe:
    return Recipe(
        image=image(settings.image, request, folder),
        build=settings.build if request.build is None else request.build,
        artifacts=tuple(settings.artifacts),
        incremental=settings.incremental and request.build is None,  # the promise was the config's build's
        fetch=settings.fetch,
        locks=tuple(settings.locks),
        env=settings.env,
        shm=settings.container.shm,
        memory=settings.container.memory,
        layouts=request.layouts,
    )
