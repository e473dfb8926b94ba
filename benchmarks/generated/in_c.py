"""One C program, under make, CMake and meson. Their rules leave out some of what compilers and generators read."""

from benchmarks.generated.project import GAP, LINK, Kind, Terms, optional

ADDING = "extern int added;\n__attribute__((constructor)) static void add(void) { added = 1300; }\n"


def headers(terms: Terms, folder: str = "") -> dict[str, str]:
    """`terms.h` defines FROM_HEADERS. The include path must have `first` and then `second`."""
    files = {
        "second/terms.h": f"""/* Revision {terms["a comment in a header"]}. */{GAP}#define OWN {terms["a header"]}{GAP}
#include <hidden.h>
#include "linked.h"
#define NAMED "deep/named.inc"
#include NAMED
#if __has_include(<wanted.h>)
#include <wanted.h>
#else
#define WANTED 0
#endif
#define FROM_HEADERS (OWN + HIDDEN + LINKED + BY_NAME + WANTED)
""",
        "second/hidden.h": f"#define HIDDEN {terms['a header that may be hidden']}\n",
        "second/deep/named.inc": f"#define BY_NAME {terms['a header named by a macro']}\n",
        "second/linked.h": LINK + ("one.h" if terms.is_on("a link's target") else "other.h"),
        "second/one.h": "#define LINKED 40\n",
        "second/other.h": f"#define LINKED {terms['a header behind a link']}\n",
        "first/README": f"Revision {terms['a text that nothing reads']}.\n",
        **optional(terms.is_on("a header that hides another"), {"first/hidden.h": "#define HIDDEN 1700\n"}),
        **optional(terms.is_on("a header that is asked for"), {"first/wanted.h": "#define WANTED 900\n"}),
    }
    return {folder + name: text for name, text in files.items()}


def generator(terms: Terms) -> dict[str, str]:
    """`sh generate.sh` prints a number. It reads `listed.txt` and `unlisted.txt`, which are beside it."""
    reading = '$(cat "$here/listed.txt") + $(cat "$here/unlisted.txt")'
    return {
        "generate.sh": f'here=$(dirname "$0")\necho $(({terms["a generator"]} + {reading}))\n',
        "listed.txt": f"{terms['a listed input']}\n",
        "unlisted.txt": f"{terms['an unlisted input']}\n",
    }


def _program(terms: Terms) -> dict[str, str]:
    return {
        **headers(terms),
        **generator(terms),
        "src/main.c": f"""#include <stdio.h>
#include <terms.h>
/* Revision {terms["a comment"]}. */{GAP}int added, other(void);
static int own(void) {{ return {terms["a source"]}; }}{GAP}int main(void) {{
    int table =
#include "table.inc"
    , generated =
#include "generated.inc"
    ;
    printf("cost %d\\n", own() + other() + added + table + generated + FROM_HEADERS + FLAG + SETTING + READ);
}}
""",
        "src/other.c": f"#include <terms.h>\nint other(void) {{ return OWN + {terms['a second source']}; }}\n",
        "tool.c": f"""#include <stdio.h>
#include <hidden.h>
int main(void) {{ printf("%d", HIDDEN + {terms["a tool"]}); }}
""",
        "read.txt": f"{terms['a file that the rules read']}\n",
        **optional(terms.is_on("an added source"), {"src/added.c": ADDING}),
    }


def _with_make(terms: Terms) -> dict[str, str]:
    tracking = "-MMD -MP" if terms.is_on("dependency tracking") else ""
    return {
        **_program(terms),
        "config.mak": f"SETTING = {terms['a setting']}\n",
        **optional(terms.is_on("an included makefile"), {"local.mk": "SETTING = 2100\n"}),
        "Makefile": f"""include config.mak
-include local.mk
CFLAGS = -O1 {tracking} -I. -Ifirst -Isecond -DSETTING=$(SETTING) -DREAD=$(shell cat read.txt){GAP}
CFLAGS += -DFLAG={terms["a flag"]}{GAP}
app: $(patsubst %.c,%.o,$(wildcard src/*.c))
\t$(CC) $^ -o $@
src/main.o: generated.inc table.inc
generated.inc: listed.txt
\tsh generate.sh >$@
table.inc: tool
\t./tool >$@
-include src/*.d
""",
    }


def _with_cmake(terms: Terms) -> dict[str, str]:
    return {
        **_program(terms),
        "CMakeLists.txt": f"""cmake_minimum_required(VERSION 3.16)
project(generated C)
option(DEAR "" {"ON" if terms.is_on("an option") else "OFF"}){GAP}set(SETTING {terms["a setting"]} CACHE STRING ""){GAP}
file(STRINGS read.txt READ)
file(GLOB sources src/*.c)
include_directories(first second ${{CMAKE_BINARY_DIR}})
add_executable(tool tool.c)
add_custom_command(OUTPUT table.inc COMMAND tool >table.inc DEPENDS tool)
add_custom_command(OUTPUT generated.inc COMMAND sh ${{CMAKE_SOURCE_DIR}}/generate.sh >generated.inc DEPENDS listed.txt)
add_executable(app ${{sources}} table.inc generated.inc)
target_compile_definitions(app PRIVATE SETTING=${{SETTING}}+$<BOOL:${{DEAR}}>*800 READ=${{READ}}){GAP}
target_compile_definitions(app PRIVATE FLAG={terms["a flag"]})
""",
    }


def _with_meson(terms: Terms) -> dict[str, str]:
    return {
        **_program(terms),
        "meson_options.txt": f"option('setting', type: 'integer', value: {terms['a setting']})\n",
        "meson.build": f"""project('generated', 'c', default_options: ['c_args=-DFLAG={terms["a flag"]}']){GAP}
headers = include_directories('first', 'second')
tool = executable('tool', 'tool.c', include_directories: headers)
table = custom_target(output: 'table.inc', command: [tool], capture: true)
generated = custom_target(output: 'generated.inc', input: 'listed.txt', capture: true,
  command: ['sh', meson.project_source_root() / 'generate.sh'])
sources = run_command('sh', '-c', 'ls src/*.c', check: true).stdout().split()
read = run_command('cat', 'read.txt', check: true).stdout().strip()
executable('app', sources, table, generated, include_directories: headers,
  c_args: ['-DSETTING=@0@'.format(get_option('setting')), '-DREAD=' + read])
""",
    }


MAKE = Kind(_with_make, "make", "./app", ["app"])
CMAKE = Kind(_with_cmake, "cmake -B out -DCMAKE_BUILD_TYPE=Release && cmake --build out", "out/app", ["out/app"])
MESON = Kind(_with_meson, "[ -d out ] || meson setup out; ninja -C out", "out/app", ["out/app"])
