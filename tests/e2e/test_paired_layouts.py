"""All arms of a trial get one layout, and each trial another."""

import shutil
from collections import defaultdict

import pytest

from abtest.experiments import lookup
from tests.project import SPACER, c_program, config

# Each file has a function that the patch lengthens, room for one that it adds, and then what is watched.
PART = """int NAME_grows(volatile int *p) { p[0] = 1; /* more */ return 0; }
/* new */
int NAME_data[8] = {1}, NAME_zeros[8];
int NAME_after(void) { return NAME_data[0] + NAME_zeros[0]; }
void *NAME_where(void) { return NAME_after; }
"""
MAIN = """#include <stdio.h>
#include <stdlib.h>
void *object_where(void), *archive_where(void), *shared_where(void);
int last_data[8] = {1}, last_zeros[8];
int main(int count, char **words)
{
	int cost = 100;
	FILE *log = fopen(words[1], "a");
	fprintf(log, "%s %d %p %p %p %p %p %p %p %p %p\\n", getenv("ABTEST_SEED"), cost, main, object_where(),
		archive_where(), last_data, last_zeros, shared_where(), malloc(8), stdout, &cost);
	printf("cost %d\\n", cost);
}
"""
WATCHED = ["main", "object", "archive", "data", "zeros", "shared", "heap", "libc", "stack"]
BUILD = (
    "$CC -O1 -fPIC -c *.c && ar rc libarchive.a archive.o && $CC $LINK -shared shared.o -o libshared.so && "
    "$CC $LINK object.o main.o -L. -larchive -lshared -Wl,-rpath,$PWD -o app"
)
PARTS = ("object", "archive", "shared")


def addresses_by_trial(project, log, compiler, flags):
    """For each trial and cost, the rows of addresses that its runs saw."""
    top = f"build: {BUILD}\nenv: {{CC: {compiler}, LINK: '{flags}'}}"
    parts = {f"{name}.c": PART.replace("NAME", name) for name in PARTS}
    project.commit({**parts, "main.c": MAIN, **config(f"run: ./app {log}", top=top)})
    more = "".join(f"p[{number}] = {number};" for number in range(1, 30))
    new = "int getpid(void); int NAME_new[40] = {2}; int NAME_added(void) { return getpid() + NAME_new[1]; }"
    changed = PART.replace("/* more */", more).replace("/* new */", new)
    patch = {**{f"{name}.c": changed.replace("NAME", name) for name in PARTS}, "main.c": ("100", "150")}
    project.compare(project.series(patch))
    trials = defaultdict(lambda: defaultdict(set))
    for seed, cost, *row in map(str.split, log.read_text().splitlines()):
        trials[seed][cost].add(tuple(row))
    return list(trials.values())[1:]  # the first runs are traced, with the builds as they are


@pytest.mark.slow
@pytest.mark.parametrize(
    ("compiler", "flags"),
    [("gcc", ""), ("gcc", "-Wl,--gc-sections"), ("gcc", "-fuse-ld=gold"), ("clang", "-fuse-ld=lld")],
)
def test_what_the_arms_share_is_at_one_address_that_each_trial_draws_anew(project, tmp_path, compiler, flags):
    if not shutil.which(compiler):
        pytest.skip(f"no {compiler}")
    trials = addresses_by_trial(project, tmp_path / "log", compiler, flags)
    # The unpadded builds run too, each time at other addresses.
    paired = [min(trial["100"] & trial["150"], default=None) for trial in trials]
    assert len(trials) >= 5 and all(paired)
    for name, seen in zip(WATCHED, zip(*paired, strict=True), strict=True):
        assert len(set(seen)) >= len(trials) - 1, name
    assert len({int(row[1], 16) % 64 for row in paired[:4]}) == 4


# As when a program outgrows the processor's tables of pages.
SPAN = f"""#include <stdio.h>
__attribute__((noinline)) int first(void) {{ return 1; }}
void between(void) {{ __asm__(".skip 16"); }}
__attribute__((noinline)) int second(void) {{ return 2; }}{SPACER}
int main(void)
{{
	printf("cost %ld\\n", 100 + ((char *) second - (char *) first) / 4096);
}}
"""


def test_a_cost_in_code_size_is_not_padded_out_of_sight(project):
    project.commit({"main.c": SPAN})
    series = project.series({"main.c": (".skip 16", ".skip 81920")})
    result = project.compare(series, build="cc -O1 -fno-toplevel-reorder main.c -o app", run="./app")
    overall = result.scenarios[0].overall
    assert overall.verdict == "slower" and 18 < overall.percent < 22 and not overall.placement


@pytest.mark.slow
def test_two_builds_of_one_binary_are_both_paired(project, tmp_path):
    """In a one-step build, each has objects of other names."""
    noting = 'fprintf(fopen("LOG", "a"), "%s %p\\n", getenv("ABTEST_SEED"), f3); return 0;'.replace(
        "LOG", f"{tmp_path}/log"
    )
    top = "#include <stdlib.h>\nint f3(void);"
    project.commit(c_program("return 0;", "return 0;", noting, "return 0;", top=top))
    series = project.series(c_program("return 0; /* a */", "return 90;", noting, "return 0; /* b */", top=top))
    result = project.bisect(series, build="cc -O1 main.c -o app && cksum main.c >sum", run="./app")
    seen = defaultdict(set)
    for seed, address in map(str.split, (tmp_path / "log").read_text().splitlines()):
        seen[int(seed)].add(address)
    padded = [trial for trial in lookup.trials(result.id) if None not in trial.layouts]
    assert len(padded) > 5 and all(len(seen[trial.seed]) == 1 for trial in padded)
