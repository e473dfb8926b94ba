"""Programs under cargo, Go and setuptools. Each has some C, whose headers its own build tool knows nothing of."""

from benchmarks.generated.in_c import ADDING, generator, headers
from benchmarks.generated.project import GAP, Kind, Terms, optional


def _with_cargo(terms: Terms) -> dict[str, str]:
    package = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'
    return {
        **headers(terms),
        **generator(terms),
        "Cargo.toml": package.format("app")
        + f"""[dependencies]
part = {{ path = "part" }}
[features]
dear = []
default = [{'"dear"' if terms.is_on("a default feature") else ""}]{GAP}[profile.dev]
debug = false
debug-assertions = {"true" if terms.is_on("a profile") else "false"}
""",
        "part/Cargo.toml": package.format("part"),
        "part/src/lib.rs": f"pub fn cost() -> i32 {{ {terms['another crate']} }}\n",
        "native.c": f"#include <terms.h>\nint native(void) {{ return FROM_HEADERS + {terms['a C source']}; }}\n",
        "build.rs": """fn main() {
    let line = "cc -fPIC -Ifirst -Isecond -c native.c -o $OUT_DIR/native.o && sh generate.sh >$OUT_DIR/generated.rs";
    assert!(std::process::Command::new("sh").args(["-c", line]).status().unwrap().success());
    println!("cargo:rustc-link-arg={}/native.o", std::env::var("OUT_DIR").unwrap());
    println!("cargo:rerun-if-changed=listed.txt\\ncargo:rerun-if-changed=native.c");
}
""",
        "src/included.txt": str(terms["an included text"]),
        "src/other.rs": f"pub const COST: i32 = {terms['a second source']};\n",
        "src/main.rs": f"""// Revision {terms["a comment"]}.{GAP}mod other;
const OWN: i32 = {terms["a source"]};{GAP}extern "C" {{ fn native() -> i32; }}
fn main() {{
    let included: i32 = include_str!("included.txt").parse().unwrap();
    let generated = include!(concat!(env!("OUT_DIR"), "/generated.rs"));
    let flags = cfg!(feature = "dear") as i32 * 700 + cfg!(debug_assertions) as i32 * 800 + cfg!(flag) as i32 * 900;
    println!("cost {{}}", OWN + other::COST + part::cost() + included + generated + flags + unsafe {{ native() }});
}}
""",
        **optional(terms.is_on("added flags"), {".cargo/config.toml": '[build]\nrustflags = ["--cfg", "flag"]\n'}),
    }


def _with_go(terms: Terms) -> dict[str, str]:
    return {
        **headers(terms, "include/"),
        **generator(terms),
        "go.mod": "module app\n\ngo 1.18\n",
        "tags.txt": "dear\n" if terms.is_on("a build tag") else "cheap\n",
        "part/part.go": f"package part\n\nconst Cost = {terms['another package']}\n",
        "main/dear.go": "//go:build dear\n\npackage main\n\nfunc init() { added += 700 }\n",
        "main/embedded.txt": str(terms["an embedded text"]),
        "main/near.h": f"#define NEAR {terms['a header in the package']}\n",
        "main/native.c": f"""#include <terms.h>
#include "near.h"
int native(void) {{ return FROM_HEADERS + NEAR + FLAG + {terms["a C source"]}; }}
""",
        "main/main.go": f"""// Revision {terms["a comment"]}.{GAP}package main

// #cgo CFLAGS: -I../include/first -I../include/second -DFLAG={terms["a flag"]}
// #include <hidden.h>
// int native(void);
import "C"
import (_ "embed"; "app/part"; "os"; "strconv"){GAP}const own = {terms["a source"]}{GAP}//go:embed embedded.txt
var text string
var added int

func main() {{
	embedded, _ := strconv.Atoi(text)
	cost := own + part.Cost + embedded + added + generated + C.HIDDEN + int(C.native())
	os.Stdout.WriteString("cost " + strconv.Itoa(cost) + "\\n")
}}
""",
        **optional(
            terms.is_on("an added source"), {"main/added.go": "package main\n\nfunc init() { added += 1300 }\n"}
        ),
    }


def _with_setuptools(terms: Terms) -> dict[str, str]:
    return {
        **headers(terms),
        **generator(terms),
        "setup.py": f"""import glob, os, subprocess
from setuptools import Extension, setup
FLAG = {terms["a flag"]}{GAP}if not os.path.exists("generated.py"):
    with open("generated.py", "w") as file:
        file.write("COST = " + subprocess.check_output(["sh", "generate.sh"], text=True))
native = Extension("native", glob.glob("src/*.c"), ["first", "second"], [("FLAG", str(FLAG))])
setup(name="app", py_modules=[], ext_modules=[native])
""",
        "src/native.c": f"""#include <Python.h>
#include <terms.h>
/* Revision {terms["a comment"]}. */{GAP}int added, own = {terms["a source"]};{GAP}
static struct PyModuleDef definition = {{PyModuleDef_HEAD_INIT, "native"}};
PyMODINIT_FUNC PyInit_native(void) {{
    PyObject *module = PyModule_Create(&definition);
    PyModule_AddIntConstant(module, "COST", own + added + FROM_HEADERS + FLAG);
    return module;
}}
""",
        **optional(terms.is_on("an added source"), {"src/added.c": ADDING}),
        "part.py": f"COST = {terms['a module']}\n",
        **optional(terms.is_on("a package that hides a module"), {"part/__init__.py": "COST = 1900\n"}),
        "main.py": 'import generated, native, part\nprint("cost", generated.COST + native.COST + part.COST)\n',
    }


CARGO = Kind(_with_cargo, "cargo build --offline --quiet", "target/debug/app", ["target/debug/app"])
GO = Kind(
    _with_go,
    'echo "package main; const generated = $(sh generate.sh)" >main/generated.go\n'
    'GOCACHE=$ABTEST_CACHE go build -tags "$(cat tags.txt)" -o app ./main',
    "./app",
    ["app"],
)
PYTHON = Kind(
    _with_setuptools,
    "python3 setup.py --quiet build_ext --inplace",
    "python3 -S main.py",
    ["*.so", "*.py", "**/*.py"],
    {"PYTHONDONTWRITEBYTECODE": ""},
)
