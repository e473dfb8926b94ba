"""YAML becomes validated settings."""

import difflib
import re
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal, get_args

import yaml
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, WithJsonSchema

from abtest import places
from abtest.errors import AbtestError
from abtest.model import BUILT_IN_METRICS, PERCENTILES, Harness
from abtest.planning.quantities import seconds, size

_MOST_VALUES = 50_000
METRIC_WORDS = (*BUILT_IN_METRICS, *PERCENTILES, *get_args(Harness))


def _in_bytes(text: str) -> str:
    try:
        return str(size(text))
    except AbtestError as error:
        raise ValueError(error.cause) from None


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _inside(path: str) -> str:
    if PurePosixPath(path).is_absolute() or ".." in PurePosixPath(path).parts:
        raise ValueError(f"{path!r} must be a relative path without `..`")
    return path


def _pattern(regex: str) -> str:
    try:
        groups = re.compile(regex).groups
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    if groups > 1:
        raise ValueError("it must have one group, around the number; write others as (?:...)")
    return regex


def _metric(value: object) -> object:
    if value in get_args(Harness):
        return {"format": value}
    if isinstance(value, str) and value not in METRIC_WORDS:
        raise ValueError(f"{value!r} is not {', '.join(METRIC_WORDS)} or {{regex: ...}}.{nearest(value, METRIC_WORDS)}")
    if (
        isinstance(value, dict)
        and ("regex" in value) == ("format" in value)
        and set(value) <= set(MetricSettings.model_fields)
    ):
        raise ValueError("a printed metric needs `regex` or `format`, and not both")
    return {"name": value} if isinstance(value, str) else value


Paths = Annotated[
    list[Annotated[str, AfterValidator(_inside)]], BeforeValidator(_listed, json_schema_input_type=list[str] | str)
]
Name = Annotated[str, Field(pattern=r"^[A-Za-z_][\w.-]*$")]
Text = Annotated[str, Field(pattern=r"^[^\x00]*$")]
Scalar = Annotated[Text, WithJsonSchema({"type": ["string", "number", "boolean"]})]  # as other readers of YAML see it
Size = Annotated[str, AfterValidator(_in_bytes)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class MetricSettings(_Strict):
    name: str | None = None
    regex: Annotated[str, AfterValidator(_pattern)] | None = None
    format: Harness | None = None
    file: Text | None = None  # where the run leaves its output, if it does not print it
    unit: str = ""
    better: Literal["lower", "higher"] | None = None
    exact: bool | None = None


class ScenarioSettings(_Strict):
    extends: str | None = None
    description: str = ""
    template: Text | None = None
    reuse_template: bool = False
    setup: Text | None = None
    ready: Text | None = None
    prepare: Text | None = None
    run: Text | None = None
    resident: bool = False
    check: Text | None = None
    compare_output: bool = True
    teardown: Text | None = None
    plan: Text | None = None
    waits: Text | None = None
    workloads: Text | None = None
    tests: Paths = []
    timeout: Annotated[float, BeforeValidator(seconds, json_schema_input_type=float | str)] = 60
    cores: Annotated[int, Field(ge=1)] = 1
    params: dict[Name, Scalar | list[Scalar]] = {}
    metric: Annotated[
        list[Annotated[MetricSettings, BeforeValidator(_metric)]],
        Field(min_length=1),
        BeforeValidator(_listed, json_schema_input_type=list[MetricSettings | str] | MetricSettings | str),
    ] = [MetricSettings(name="wall")]


class ContainerSettings(_Strict):
    shm: Size = "1g"
    memory: Size = "8g"


class Settings(_Strict):
    extends: str | None = None
    fits: Paths = []  # a bundled suite is for the checkouts that have all of these
    image: str | None = None
    build: Text | None = None
    artifacts: Paths = []
    incremental: bool = False
    fetch: Text | None = None
    locks: Paths = []
    env: dict[Name, Scalar] = {}
    container: ContainerSettings = ContainerSettings()
    files: Paths = []
    bench_from_tip: Paths = []
    params: dict[Name, Scalar | list[Scalar]] = {}  # for every scenario
    scripts: dict[str, str] = {}  # a script's extension -> the scenario that runs it
    scenarios: dict[str, ScenarioSettings] = {}


class _Loader(yaml.SafeLoader):
    """Leaves scalars as typed: `off`, `1.10` and `true` in a command or a setting are text."""


_Loader.yaml_implicit_resolvers = {
    first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}


def suites() -> dict[str, Path]:
    return {path.stem: path for path in sorted(places.bundled("scenarios").glob("*.yaml"))}


def load(path: Path) -> Settings:
    try:
        return parse(path.read_bytes(), str(path))
    except OSError as error:
        raise AbtestError(f"{path} could not be read: {error.strerror}.", "`abtest init` writes a config.") from None


def parse(text: bytes, source: str) -> Settings:
    before, space, _ = text.partition("\N{NO-BREAK SPACE}".encode())
    if space:  # pasted from a web page; neither YAML nor the shell takes it for a space
        line = before.count(b"\n") + 1
        raise AbtestError(f"{source}, line {line}: a no-break space.", "Type a plain one, or \\xa0 in a regex.")
    try:
        root = yaml.compose(text, _Loader)
        if _size(root, {}) > _MOST_VALUES:
            raise AbtestError(f"{source}: its aliases stand for more than {_MOST_VALUES:,} values.", "Use fewer.")
        _refuse_repeats(root, source)
        plain = _without_blanks(yaml.load(text, _Loader) or {})
    except (yaml.YAMLError, RecursionError, ValueError, LookupError, AttributeError) as error:
        mark = getattr(error, "problem_mark", None)
        raise AbtestError(
            f"{source}{f', line {mark.line + 1}' if mark else ''}: {getattr(error, 'problem', None) or error}.",
            "Save it as UTF-8, indent with spaces, and put a command that holds `: ` or `#` in single quotes.",
        ) from None
    try:
        return Settings.model_validate(plain)
    except ValidationError as error:
        raise AbtestError("\n".join(_explained(problem, root, source) for problem in error.errors())) from None


def nearest(word: str, choices: Any) -> str:
    folded = {choice.lower(): choice for choice in choices if choice != word}
    close = difflib.get_close_matches(word.lower(), folded, n=1, cutoff=0.5)
    return f" Did you mean {folded[close[0]]!r}?" if close else ""


def _without_blanks(value: Any) -> Any:
    """A key with nothing after it, as when its lines are commented out, is as good as absent."""
    if isinstance(value, dict):
        return {key: _without_blanks(inner) for key, inner in value.items() if inner is not None}
    return value


def _size(node: yaml.Node | None, known: dict[int, int]) -> int:
    """With each alias written out."""
    if not isinstance(node, yaml.CollectionNode):
        return 1
    if id(node) not in known:
        known[id(node)] = _MOST_VALUES  # should it hold itself
        parts = [part for pair in node.value for part in pair] if isinstance(node, yaml.MappingNode) else node.value
        known[id(node)] = 1 + sum(_size(part, known) for part in parts)
    return known[id(node)]


def _refuse_repeats(node: yaml.Node | None, source: str) -> None:
    seen = set()
    for key, value in node.value if isinstance(node, yaml.MappingNode) else []:
        if str(key.value) in seen:
            raise AbtestError(f"{source}, line {key.start_mark.line + 1}: {key.value!r} is given twice.", "Keep one.")
        seen.add(str(key.value))
        _refuse_repeats(value, source)


def _explained(problem: Any, node: yaml.Node | None, source: str) -> str:
    place, line = problem["loc"], 1
    for part in place:
        if isinstance(node, yaml.MappingNode):
            key, node = next(((k, v) for k, v in node.value if k.value == part), (node, node))
            line = key.start_mark.line + 1
        elif isinstance(node, yaml.SequenceNode) and isinstance(part, int):
            node = node.value[part]
    if problem["type"] != "extra_forbidden":
        message = re.sub(r"^Value error, | or instance of \w+", "", problem["msg"])
        return f"{source}, line {line}: {'.'.join(p for p in place if isinstance(p, str)) or 'the file'}: {message}"
    levels: dict[int, type[BaseModel]] = {1: Settings, 2: ContainerSettings, 3: ScenarioSettings}
    valid = levels.get(len(place), MetricSettings).model_fields
    misplaced = " It belongs to a scenario." if len(place) == 1 and place[0] in ScenarioSettings.model_fields else ""
    hint = misplaced or nearest(str(place[-1]), valid)
    return f"{source}, line {line}: unknown key {place[-1]!r}.{hint} Valid keys: {', '.join(valid)}."
