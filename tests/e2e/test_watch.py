"""`watch` on a remote that is a local folder."""

import json
import os
import shutil
import subprocess
from contextlib import closing
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from abtest import confinement
from abtest.planning.request import Request
from abtest.results import warnings
from abtest.watching import watch as watching
from abtest.watching.entries import Case, Entry, Look, Watched
from abtest.watching.site import Site
from benchmarks.cluster.hosts import Hosts
from benchmarks.common import commit, git
from benchmarks.watch import kills
from benchmarks.watch.remote import Remote, program
from tests.project import SHELL, shell_program

HOSTILE = "<img src=x onerror=alert(1)> ]]> \x1b"


@pytest.fixture
def remote(project):
    return Remote(project.top)


def watch(project, remote, *options):
    done = project.run(*remote.arguments(), "--runner", "local", *options)
    assert done.returncode == 0, done.stderr
    return done.stderr


def watch_here(remote, listener):
    settings = watching.Settings(["open/*"], str(remote.site), str(remote.top), once=True)
    watching.run(settings, Request(repo=str(remote.top), runner="local"), listener)


@pytest.mark.slow
def test_each_series_gets_its_verdict_once_and_keeps_it_until_it_changes(project, remote, tmp_path):
    remote.fill(slow=1, broken=1, harmless=0)
    remote.push("faster", "faster", {**program({2: -200}), "README.md": "It is faster.\n"}, title=HOSTILE)
    # Its own config would hide what it costs.
    remote.push("config", "slower", {**program({1: 300}), "abtest.yaml": "scenarios: {main: {run: 'true'}}"})
    notify = "--notify", f"cat >>{tmp_path}/told"
    watch(project, remote, *notify)
    assert remote.faults() == []
    first = remote.entries()
    assert [entry["state"] for entry in first.values()] == ["slower", "slower", "error", "faster"]
    assert [first["refs/heads/open/faster"][key] for key in ("ran", "changed")] == [1, 1]
    told = [json.loads(line) for line in (tmp_path / "told").read_text().splitlines()]
    assert {each["ref"]: each["state"] for each in told} == remote.states and len(told) == 4
    assert all("Worst case" in each["reply"] and each["scenarios"] for each in told if each["state"] == "slower")
    assert len(ElementTree.parse(remote.site / "feed.xml").findall("{*}entry")) == 4
    assert not any("<img" in page.read_text() for page in remote.site.rglob("*.html"))
    page = remote.site / first["refs/heads/open/config"]["page"]
    assert project.run("replay", page.with_name("bundle.zip"), "--runner", "local").returncode == 1

    commit(remote.top, "Move the lines", {"main.c": "\n" + program()["main.c"]})
    git(remote.top, "rebase", "--quiet", "main", "open/config")
    remote.push("faster", "same", program(salt=1))
    for ref in [ref for ref in remote.states if ref.endswith(("slow", "broken"))]:
        git(remote.top, "update-ref", "-d", ref)
        del remote.states[ref]
    assert "open/config" not in watch(project, remote, *notify)
    assert remote.faults() == []
    rebased, renewed = remote.entries().values()
    assert rebased == {**first[rebased["ref"]], "commit": git(remote.top, "rev-parse", "open/config").strip()}
    assert (renewed["version"], len((tmp_path / "told").read_text().splitlines())) == (2, 5)
    assert len(list((remote.site / "pages").iterdir())) == 2


@pytest.mark.slow
def test_a_series_that_hangs_costs_only_its_turn_and_a_merge_is_read_as_its_series(project, remote):
    remote.push("hangs", "error", {"build.sh": "sleep 1000"})
    watch(project, remote, "--time", "4s")
    remote.push("merged", "not-exercised", {"main.c": program()["main.c"] + "\n" * 8 + "int spare() { return 1; }\n"})
    git(remote.top, "checkout", "--quiet", "--detach", "main")
    git(remote.top, "merge", "--quiet", "--no-ff", "--message", "The robot's title", "open/merged")
    git(remote.top, "branch", "--force", "open/merged")
    git(remote.top, "checkout", "--quiet", "main")
    watch(project, remote)
    assert remote.faults() == []
    assert remote.entries()["refs/heads/open/merged"]["title"] == "The robot's title"


@pytest.mark.slow
def test_a_step_of_the_main_branch_is_bisected_to_its_commit_and_hunk(project, remote):
    commit(remote.top, "Harmless", program(salt=1))
    commit(remote.top, "Costly", program({3: 200}, salt=2))
    commit(remote.top, "Write a note", {"notes": "more"})
    watch(project, remote, "--branch", "main")
    branch = json.loads((remote.site / "index.json").read_text())["branch"]
    ((title, state, (hunk,)),) = [(step["title"], step["state"], step["hunks"]) for step in branch["steps"]]
    assert (title, state) == ("Costly", "slower") and "f3" in hunk
    assert "<svg" in (remote.site / branch["page"]).read_text()


@pytest.mark.slow
def test_a_look_has_the_machine_before_its_time_starts(remote):
    remote.fill(slow=0, broken=0, harmless=1)
    is_free = []

    def another_abtest(event):
        if getattr(event, "text", "").endswith("a quick look"):
            is_free.append(subprocess.run(["flock", "--nonblock", os.environ["ABTEST_LOCK"], "true"]).returncode == 0)

    watch_here(remote, another_abtest)
    assert is_free == [False] and remote.faults() == []


@pytest.mark.slow
def test_a_series_is_built_on_top_of_the_base_whatever_was_built_last(project, remote, tmp_path):
    config, clean_builds = (remote.top / "abtest.yaml").read_text(), tmp_path / "clean-builds"
    build = f"if mkdir built; then echo clean; fi >>{clean_builds}; cc main.c -o app"
    commit(remote.top, "Build on top", {"abtest.yaml": f"incremental: true\n{config}", "build.sh": build})
    remote.push("adds-a-file", "same", {**program(salt=1), "further.h": ""})
    watch(project, remote)
    remote.push("later", "same", program(salt=2))
    at_the_look = []

    def note(event):
        if getattr(event, "text", "").endswith("a quick look"):
            at_the_look.append(clean_builds.read_text())

    watch_here(remote, note)
    assert remote.faults() == [] and at_the_look == [clean_builds.read_text()]


@pytest.mark.slow
def test_kills_lose_nothing(remote):
    remote.fill(slow=1, broken=1, harmless=0)
    assert list(kills.faults(remote, kills=3, longest=8, seed=1)) == []


@pytest.mark.slow
def test_a_series_that_overwrites_all_in_its_container_spoils_no_other(project, remote, engine):
    remote.fill(slow=0, broken=0, harmless=0, overwriting=1)
    remote.push("later", "same", program(salt=9))
    done = project.run(*remote.arguments())
    assert (
        done.stderr.index("overwriting") < done.stderr.index("open/later")
        and "damaged" not in done.stderr.split("open/later")[1]
    )
    assert remote.faults() == []


@pytest.mark.slow
def test_workers_give_a_series_a_copy_of_their_cache_and_no_network(project, remote, engine, tmp_path):
    fetch = "fetch: ls /sys/class/net | grep -v lo\nlocks: [notes]\n"
    commit(remote.top, "Fetch", {"abtest.yaml": fetch + (remote.top / "abtest.yaml").read_text()})
    remote.fill(slow=0, broken=0, harmless=0, overwriting=1)
    remote.push("fetches", "error", {"notes": "another dependency", **program(salt=8)})
    remote.push("later", "same", program(salt=9))
    with closing(Hosts(tmp_path / "hosts")) as hosts:
        hosts.add("--runner", "docker")
        done = project.run(*remote.arguments(), "--cluster", hosts.address)
    volumes = engine.volumes.list(filters={"label": "abtest=cache"})
    left = [volume for volume in volumes if str(hosts.folder) in volume.attrs["Labels"].get("abtest.client", "")]
    for volume in left:
        volume.remove()
    assert done.returncode == 0 and remote.faults() == [], done.stderr
    assert "fetch" in remote.entries()["refs/heads/open/fetches"]["error"] and len(left) == 1


@pytest.mark.slow
def test_a_series_that_floods_the_disk_is_stopped_and_costs_only_its_turn(project, remote, engine):
    flood = "for n in $(seq 200); do head -c 10000000 /dev/zero >{}/flood$n; sleep 0.1; done\n"
    remote.push("floods-its-tree", "error", {"build.sh": flood.format(".")})
    remote.push("floods-tmp", "error", {"build.sh": flood.format("/tmp")})
    remote.push("later", "same", program(salt=9))
    done = project.run(*remote.arguments(), "--max-size", "200m")
    assert done.returncode == 0 and remote.faults() == [], done.stderr
    floods = [entry for ref, entry in remote.entries().items() if "floods" in ref]
    assert all("written more than the 50 MB" in entry["error"] for entry in floods)


def test_a_strangers_series_says_when_its_container_had_no_landlock(project, monkeypatch):
    project.commit(shell_program(0))
    conditions = project.compare(project.series(shell_program(90)), **SHELL).conditions

    def codes(has_landlock):
        host = {**conditions.host, "landlock": has_landlock}
        return [notice.code for notice in warnings.about_isolation(replace(conditions, host=host))]

    assert "landlock" in conditions.host and codes(False) == []
    monkeypatch.setattr(confinement, "current", lambda: confinement.Confinement("copy", False, 0))
    assert (codes(True), codes(False)) == ([], ["not_fenced"])


def test_the_size_covers_the_clone_and_the_site_too(project, remote):
    remote.push("broken", "error", {"build.sh": "false"})
    done = project.run(*remote.arguments(), "--runner", "local", "--max-size", "10k")
    assert done.returncode == 2 and "more than --max-size" in done.stderr and remote.faults() == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--remote", "nowhere"], "There is no remote 'nowhere'"),
        (["--refs", "a/*/*"], "is no pattern that git can fetch"),
        (["--branch", "absent"], "could not be fetched"),
        (["--site", "."], "holds another site"),
    ],
)
def test_bad_input(project, remote, options, message):
    project.write({"index.html": "mine"})
    done = project.run(*remote.arguments(), *options)
    assert done.returncode == 2 and message in done.stderr
    assert (project.top / "index.html").read_text() == "mine"


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_index_sorts_and_filters_400_entries(tmp_path):
    from playwright.sync_api import sync_playwright

    def entry(number):
        state, case = "same" if number % 10 else "slower", Case(f"workload{number % 7}", "", number / 10)
        looks = [
            Look(kind, state, "base", "2027-01-01", moved=(("a", "b"),), worst=case) for kind in ("quick", "second")
        ]
        return Entry(f"refs/heads/cf/{number}", "commit", "", "", HOSTILE, looks=looks[: 1 + (state == "slower")])

    Site(tmp_path / "site", "name").write(Watched({str(number): entry(number) for number in range(1, 401)}))
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        complaints = []
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda message: complaints.append(message))
        page.goto((tmp_path / "site/index.html").as_uri())
        shown = page.locator("tbody tr:not([hidden]) a").all_inner_texts
        assert shown()[:2] == ["cf/400", "cf/390"] and len(shown()) == 400
        page.click("th >> text=Series")
        assert shown()[:3] == ["cf/1", "cf/2", "cf/3"]
        page.click("th >> text=Worst case")
        page.click("th >> text=Worst case")
        assert shown()[:2] == ["cf/400", "cf/399"]
        page.select_option("select", "slower")
        page.fill("input", "Workload0")
        assert shown() == ["cf/350", "cf/280", "cf/210", "cf/140", "cf/70"]
        assert (page.locator("img").count(), complaints) == (0, [])
