"""Kill a watch at seeded moments, and see what is left after each."""

import json
import random
import re
import shlex
import subprocess
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from benchmarks.common import ABTEST
from benchmarks.watch.remote import Remote


def faults(remote: Remote, kills: int, longest: float, seed: int) -> Iterator[str]:
    """Each life lasts up to `longest` seconds. A watch that has got to its end is given new versions."""
    rng, told = random.Random(seed), remote.top.parent / "told"
    told.mkdir()
    notify = f'cat >"$(mktemp -p {shlex.quote(str(told))})"'
    command = [*ABTEST, *remote.arguments(), "--runner", "local", "--notify", notify]
    finished: dict[tuple[str, str], str] = {}  # the page of each ref and commit
    while kills:
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as watch:
            try:
                if watch.wait(rng.uniform(0.5, longest)):
                    yield f"the watch has ended with status {watch.returncode}"
                    return
                yield from remote.faults()
            except subprocess.TimeoutExpired:
                watch.kill()
                kills -= 1
        yield from _holes(remote.site)
        yield from _losses(remote, finished)
        if not watch.returncode:
            remote.fill(slow=1, broken=1, harmless=1, seed=rng.randrange(1 << 30))
    subprocess.run(command, stderr=subprocess.DEVNULL, check=True)
    yield from (*remote.faults(), *_holes(remote.site), *_losses(remote, finished))
    heard = {json.loads(text)["page"] for path in told.iterdir() if (text := path.read_text()).endswith("\n")}
    yield from (f"{ref} was not announced" for (ref, _), page in finished.items() if page not in heard)


def _losses(remote: Remote, finished: dict[tuple[str, str], str]) -> Iterator[str]:
    for ref, entry in remote.entries().items() if (remote.site / "index.json").exists() else ():
        if finished.get((ref, entry["commit"]), entry["page"]) != entry["page"]:
            yield f"{ref} has lost its result"
        if entry["page"]:
            finished[ref, entry["commit"]] = entry["page"]


def _holes(site: Path) -> Iterator[str]:
    """Among all that can be reached from the index, in any of its three forms."""
    if not (site / "index.html").exists():
        return
    waiting = [site / "index.html"]
    waiting += [
        site / entry["page"] for entry in json.loads((site / "index.json").read_text())["entries"] if entry["page"]
    ]
    waiting += [site / link.attrib["href"] for link in ElementTree.parse(site / "feed.xml").iterfind(".//{*}link")]
    for path in waiting:
        if not path.exists():
            yield f"{path} is missing"
        elif path.suffix == ".html":
            if "</html>" not in (text := path.read_text()):
                yield f"{path} is cut short"
            linked = {(path.parent / link).resolve() for link in re.findall(r'<a href="([\w./]+)"', text)}
            waiting += linked - set(waiting)
