"""A real git repository to run abtest on. Its programs print their cost, so that no test depends on timing."""

import json
import os
import subprocess
import sys
import tempfile

import abtest
import abtest.commands.measure
from abtest.cli.main import main

COST = r"cost ([\d.]+)"
SPACER = "\n" * 8  # keeps two changes in separate hunks


class Project:
    def __init__(self, top):
        self.top = top
        top.mkdir(parents=True, exist_ok=True)
        self.git("init", "--quiet", "--initial-branch=main")

    def git(self, *arguments, check=True):
        who = ["-c", "user.name=abtest", "-c", "user.email=abtest@example.invalid"]
        done = subprocess.run(["git", *who, *arguments], cwd=self.top, check=check, stdout=subprocess.PIPE)
        return done.stdout.decode(errors="surrogateescape")

    def write(self, files):
        """None deletes a file, and a pair replaces some text in it."""
        for name, content in files.items():
            path = self.top / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            elif isinstance(content, tuple):
                assert content[0] in path.read_text()
                path.write_text(path.read_text().replace(*content))
            else:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, files, title="Start"):
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", title)
        return self.git("rev-parse", "HEAD").strip()

    def series(self, *patches, name="series", options=()):
        """A folder beside the repository. Leaves `trees`: the tree after each patch."""
        base, folder = self.git("rev-parse", "HEAD").strip(), self.top.parent / name
        self.trees = []
        for number, files in enumerate(patches, 1):
            self.commit(files, f"Change {number}")
            self.trees.append(self.git("rev-parse", "HEAD^{tree}").strip())
        self.git("format-patch", "--quiet", "--output-directory", folder, *options, base)
        self.git("reset", "--quiet", "--hard", base)
        return folder

    def start(self, *arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "cwd": self.top}
        return subprocess.Popen([sys.executable, "-m", "abtest", *map(str, arguments)], **{**pipes, **options})

    def run(self, *arguments, **options):
        if options:
            with self.start(*arguments, **options) as process:
                (out, err), status = process.communicate(), process.wait()
        else:
            status, out, err = _forked(self.top, arguments)
        assert "Traceback" not in err and "bug in abtest" not in err, err
        return subprocess.CompletedProcess(arguments, status, out, err)

    def json(self, *arguments, **options):
        done = self.run(*arguments, "--format", "json", **options)
        assert done.returncode != 2 and done.stdout, done
        return json.loads(done.stdout)

    def compare(self, series=(), **options):
        return abtest.compare(series, **self._options(options))

    def bisect(self, series=(), **options):
        return abtest.bisect(series, **self._options(options))

    def verify(self, series, claim, **options):
        return abtest.verify(series, claim=claim, **self._options(options))

    def _options(self, options):
        printed = {"metric": COST} if "run" in options else {}
        return {"repo": self.top, "seed": 1, "budget": "120s", **printed, **options}


def _forked(folder, arguments):
    """The command line in a copy of this process, which saves importing the libraries again."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        pid = os.fork()
        if not pid:
            status = 99
            try:
                os.chdir(folder)
                sys.argv, sys.stdout, sys.stderr = ["abtest", *map(str, arguments)], out, err
                main()
            except SystemExit as ended:
                status = ended.code or 0
            finally:
                out.flush()
                err.flush()
                os._exit(status)
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        out.seek(0)
        err.seek(0)
        return status, out.read(), err.read()


def shell_program(*costs):
    """`cost.sh`, which adds these to 1000, each in a hunk of its own."""
    terms = SPACER.join(f"total=$((total + {cost})) # term {number}" for number, cost in enumerate(costs, 1))
    return {"cost.sh": f"total=1000{SPACER}{terms}{SPACER}echo cost $total\n"}


def c_program(*bodies, top=""):
    """`main.c`, which adds what its functions f1, f2, ... return to 1000."""
    names = [f"f{number}" for number in range(1, len(bodies) + 1)]
    functions = SPACER.join(
        f"__attribute__((noinline)) int {name}(void)\n{{\n\t{body}\n}}"
        for name, body in zip(names, bodies, strict=True)
    )
    main = f'int main(void)\n{{\n\tprintf("cost %d\\n", 1000 + {" + ".join(name + "()" for name in names)});\n}}\n'
    return {"main.c": f"#include <stdio.h>\n{top}{SPACER}{functions}{SPACER}{main}"}


SHELL = {"run": "sh cost.sh"}
C = {"build": "cc -O1 -Werror=implicit-function-declaration main.c -o app", "run": "./app"}


def config(*lines, top=""):
    """`abtest.yaml` with one scenario, `main`, that reads a printed cost unless it names a metric."""
    metric = [] if any(line.startswith("metric") for line in lines) else [f"metric: {{regex: '{COST}'}}"]
    return {"abtest.yaml": f"{top}\nscenarios:\n  main:\n" + "".join(f"    {line}\n" for line in [*lines, *metric])}


def ids(hunks):
    return [hunk.id for hunk in hunks]


def codes(result):
    return {notice.code for notice in result.warnings}


def gaps(result):
    return {gap.code for scenario in result.scenarios for gap in scenario.gaps}
