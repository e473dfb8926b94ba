"""The Action's steps and the GitLab recipe, on the commits and checkouts that those services make."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml

from tests.project import config, shell_program

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture
def base(project):
    return project.commit({**shell_program(0, 0), **config("run: sh cost.sh")})


def merged_onto_a_slower_main(project, base, cost):
    """Since the request was opened, main has become slower by itself. Returns main, and leaves HEAD at the merge."""
    main = project.commit(shell_program(300, 0))
    project.git("checkout", "--quiet", "-b", "request", base)
    project.commit(shell_program(0, cost))
    project.git("checkout", "--quiet", "--detach", main)
    project.git("merge", "--quiet", "--no-ff", "--message=Merge", "request")
    return main


def compare_step(tmp_path, base, **settings):
    files = {"GITHUB_OUTPUT": tmp_path / "output", "GITHUB_STEP_SUMMARY": tmp_path / "summary"}
    inputs = {"BASE": base, "CONFIG": "abtest.yaml", "SCENARIOS": "main", "THRESHOLD": "3", "BUDGET": "1m"}
    env = {**os.environ, **files, **inputs, "WHERE": "local", "UNDECIDED": "pass", "RUNNER_TEMP": tmp_path, **settings}
    command = ["bash", CHECKOUT / "action/compare.sh", sys.executable, "-m", "abtest"]
    return subprocess.run(command, env=env, capture_output=True, text=True)


@pytest.mark.slow
def test_the_action_judges_by_the_bases_config_and_keeps_text_as_text(project, base, tmp_path):
    project.commit({**shell_program(500, 0), **config("run: echo cost 1")}, "$(touch injected) `id` <b>")
    done = compare_step(tmp_path, base)
    assert done.returncode == 1 and done.stdout.startswith("::stop-commands::"), done.stdout
    assert "status=1" in (tmp_path / "output").read_text() and "+50.0%" in (tmp_path / "summary").read_text()
    assert project.git("status", "--porcelain") == ""


@pytest.mark.slow
def test_the_action_does_not_charge_mains_commits_to_a_pull_request(project, base, tmp_path):
    merged_onto_a_slower_main(project, base, "0 + 0")
    event = {"GITHUB_REF": "refs/pull/7/merge", "GITHUB_SHA": project.git("rev-parse", "HEAD").strip()}
    assert compare_step(tmp_path, base, EVENT_BASE=base, **event).returncode == 0
    assert compare_step(tmp_path, base, EVENT_BASE="another", **event).returncode == 1  # a base that the user chose


def test_the_action_finds_a_python_and_a_key_for_each_job_of_a_matrix(project, tmp_path):
    def outputs(python, matrix):
        project.write({"../bin/python3": f"#!/bin/sh\n{python}\n", "../output": ""})
        (tmp_path / "bin/python3").chmod(0o755)
        names = ("GITHUB_WORKFLOW", "GITHUB_JOB", "RUNNER_OS", "RUNNER_ARCH", "CONFIG", "SCENARIOS")
        env = {**dict.fromkeys(names, "x"), "MATRIX": matrix, "GITHUB_OUTPUT": tmp_path / "output"}
        env["PATH"] = f"{tmp_path}/bin:{os.environ['PATH']}"
        subprocess.run(["bash", CHECKOUT / "action/prepare.sh"], env=env, check=True)
        return dict(line.split("=") for line in (tmp_path / "output").read_text().splitlines())

    new = f'exec {sys.executable} "$@"'
    old = f'exec {sys.executable} -c "import sys; sys.version_info = 3, 10, 12; $2"'
    assert outputs(new, "null")["python"] == "python3" and "python" not in outputs(old, "null")
    first, again, other = (outputs(new, json.dumps({"cc": name}))["key"] for name in ("gcc", "gcc", "clang"))
    assert first == again != other


class Comments(BaseHTTPRequestHandler):
    """As much of GitHub's API as the Action calls, for a job's own token."""

    def do_GET(self):
        page = int(parse_qs(urlsplit(self.path).query).get("page", [0])[0])
        self.answer(200 if page else 403, self.server.comments[100 * (page - 1) :][:100])

    def do_POST(self):
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.headers["Authorization"] != "Bearer may-write":
            self.answer(403, {})
            return
        if self.path == "/repos/o/r/issues/7/comments":
            self.server.comments.append({"id": len(self.server.comments), "user": {"type": "Bot"}, **sent})
        else:
            self.server.comments[int(self.path.removeprefix("/repos/o/r/issues/comments/"))].update(sent)
        self.answer(200, {})

    do_PATCH = do_POST

    def answer(self, status, value):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())


def test_the_action_keeps_one_comment_for_each_job(tmp_path):
    def comment(key, report, token="may-write"):
        (tmp_path / "report.md").write_text(report)
        env = {"GITHUB_API_URL": f"http://127.0.0.1:{server.server_port}", "GITHUB_REPOSITORY": "o/r", "TOKEN": token}
        env |= {"KEY": key, "PULL_REQUEST": "7", "REPORTS": tmp_path}
        return subprocess.check_output([sys.executable, "-I", CHECKOUT / "action/comment.py"], env=env, text=True)

    with HTTPServer(("127.0.0.1", 0), Comments) as server:
        quoted = {"user": {"type": "User", "login": "reviewer"}, "body": "<!-- gcc -->\nquoted"}
        server.comments = [{"id": number, **quoted} for number in range(101)]
        threading.Thread(target=server.serve_forever, daemon=True).start()
        assert comment("gcc", "slower") + comment("clang", "faster") + comment("gcc", 'the "same"') == ""
        assert "pull-requests: write" in comment("gcc", "from a fork", token="may-read")
        server.shutdown()
    bodies = [each["body"] for each in server.comments]
    assert bodies == [quoted["body"]] * 101 + ['<!-- gcc -->\nthe "same"', "<!-- clang -->\nfaster"]


@pytest.mark.skipif(not shutil.which("actionlint"), reason="no actionlint")
def test_actionlint(project):
    """It reads only an action's inputs, so the steps are also given to it as a workflow."""
    action = yaml.safe_load((CHECKOUT / "action.yml").read_text())
    assert not any("${{" in step.get("run", "") for step in action["runs"]["steps"])
    inputs = {name: {"type": "string"} for name in action["inputs"]}
    steps = [*action["runs"]["steps"], {"uses": "./", "with": {"threshold": "2"}}]
    workflow = {
        "on": {"workflow_call": {"inputs": inputs}},
        "jobs": {"a": {"runs-on": "ubuntu-latest", "steps": steps}},
    }
    project.write({".github/workflows/a.yml": yaml.safe_dump(workflow), "action.yml": yaml.safe_dump(action)})
    done = subprocess.run(["actionlint"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.slow
def test_the_gitlab_recipe_in_a_checkout_that_the_runner_keeps(project, base, tmp_path):
    def job(target):
        (recipe,) = re.findall(r"(?ms)^```yaml\n(speed:.*?)^```", (CHECKOUT / "docs/scripting.md").read_text())
        install, *script = yaml.safe_load(recipe)["speed"]["script"]
        env = {**os.environ, "CI_MERGE_REQUEST_DIFF_BASE_SHA": base, "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": target}
        env |= {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "TMPDIR": tmp_path}
        project.git("clean", "--quiet", "-ffdx")
        status = subprocess.run(["sh", "-ec", "\n".join(script)], env=env).returncode
        assert install.startswith("pip install") and "<testsuite" in (project.top / "speed.xml").read_text()
        return status

    project.write({".git/info/exclude": "speed.*\n"})  # the job's reports stay out of the commits below
    assert job(merged_onto_a_slower_main(project, base, "0 + 0")) == 0
    project.git("checkout", "--quiet", "request")
    project.commit({**shell_program(0, 200), **config("run: echo cost 1")})
    assert job("") == 1
    # A fast-forward train has the request's commits on top of the target, and no merge. The first of two is slow.
    project.git("checkout", "--quiet", "--detach", base)
    project.commit(shell_program(200, 0))
    project.commit(shell_program(200, "0 + 0"))
    assert job(base) == 1


def test_the_actions_cache_has_one_key_for_each_commit():
    steps = yaml.safe_load((CHECKOUT / "action.yml").read_text())["runs"]["steps"]
    restore, save = (step for step in steps if step.get("uses", "").startswith("actions/cache/"))
    assert restore["with"]["key"] == save["with"]["key"] and "run_id" not in save["with"]["key"]
    assert "cache-hit" in save["if"]
