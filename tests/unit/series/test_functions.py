"""The function that a line is in."""

import pytest

from abtest.series.hunks.functions import SourceFile


@pytest.mark.parametrize(
    ("path", "source", "name"),
    [
        (
            "a.c",
            "int before(void)\n{\n}\n\nstatic int *\nwanted(int a,\n  int b)\n{\n\tif (a) {\n\t\tHERE;\n}}",
            "wanted",
        ),
        ("a.c", "int before(void)\n{\n}\nint HERE;\n", None),
        ("a.c", "/*\nuse() it like this {\n*/\nint HERE;\n", None),
        ("a.c", "int wanted(void)\n{\n/* Do not\nuse() {\n*/\n\tHERE;\n}\n", "wanted"),
        ("a.c", "void wanted(List *l)\n{\n\tforeach(cell, l)\n\t{\n\t\tHERE;\n\t}\n}\n", "wanted"),
        ("a.c", "static pg_noinline void\nwanted(int a)\n{\n\tHERE;\n}\n", "wanted"),
        ("a.c", "__attribute__((noinline)) int wanted(void)\n{\n\tHERE;\n}\n", "wanted"),
        ("a.c", "void first(void)\n{\n\tif (a) {\n}\nvoid wanted(void)\n{\n\tHERE;\n}\n}\n", "wanted"),
        ("a.c", "int wanted(int a)\n{\n#ifdef A\n\tif (a) {\n#else\n\tif (!a) {\n#endif\n\tHERE;\n\t}\n}\n", "wanted"),
        ("a.c", "int first(void) {\n\treturn 1;\n\t}\nint wanted(int a,\n\tint b) {\n\tHERE;\n}\n", "wanted"),
        ("a.c", "int wanted(void) {\n\tHERE;\n\t}\nint last(void) {\n\treturn 1;\n}\n", "wanted"),
        ("a.c", "int before(void)\n{\n}\nint table[] = {\n\tHERE,\n};\n", None),
        ("a.y", "%{\nint before(void);\n%}\n%%\nrule(x): A\n{\n\tHERE;\n}\n%%\nint last(void)\n{\n}\n", None),
        ("a.l", "%{\nint first;\n%}\n%%\n[{] { a(); }\n%%\nint wanted(void)\n{\n\tHERE;\n}\n", "wanted"),
        ("a.l", "%{\nint wanted(void)\n{\n\tHERE;\n}\n%}\n%%\n[{] { a(); }\n", "wanted"),
        ("a.cc", "int f(int a) {\n  return a; }\n[[nodiscard]] int wanted(int a) {\n  HERE;\n}\n", "wanted"),
        ("a.c", 'extern "C" {\n  int wanted(void) {\n    HERE;\n  }\n}\n', "wanted"),
        ("a.h", "#define newNode(size) \\\n\t(HERE)\n", "newNode"),
        ("a.cc", "namespace n {\nint &Tree::size() const {\n  for (;;) {\n    HERE;\n}}}", "Tree::size"),
        ("a.hpp", "template <class T> class A {\n  T get() {\n    return HERE;\n  }\n};\n", "get"),
        ("a.rs", "impl T {\n    pub fn walk(&self) {\n        HERE;\n}}", "walk"),
        ("a.go", "package a\nfunc (t *T) Walk() {\n\tHERE()\n}\n", "Walk"),
        ("A.java", "class A {\n  void walk() {\n    HERE();\n  }\n}\n", "walk"),
        ("a.kt", "fun walk() {\n    HERE()\n}\n", "walk"),
        ("a.cs", "class A {\n  void Walk() {\n    HERE();\n  }\n}\n", "Walk"),
        ("a.m", "static int walk(void)\n{\n    HERE();\n}\n", "walk"),
        ("a.php", "<p>\n<?php\nfunction walk() {\n  HERE();\n}\n", "walk"),
        ("a.swift", "func walk() {\n    HERE()\n}\n", "walk"),
        ("a.ts", "function walk(a: number): void {\n  HERE();\n}\n", "walk"),
        ("a.zig", "fn walk() void {\n    HERE();\n}\n", "walk"),
        ("a.js", "function walk() {\n  HERE();\n}\n", "walk"),
        ("a.pl", "sub walk {\n  HERE();\n}\n", "walk"),
        (
            "a.py",
            "class A:\n    def b(self):\n        pass\n\n    def c(\n        self,\n    ):\n        HERE\n",
            "A.c",
        ),
        ("a.py", 'def a():\n    """\ndef use():\n    """\n    HERE\n', "a"),
        ("README", "words (more words) {\n  HERE\n", None),
    ],
)
@pytest.mark.parametrize("blank_lines", [0, 5000])
def test_the_function_of_a_line(path, source, name, blank_lines):
    lines = (source + "\n" * blank_lines).encode().splitlines(keepends=True)
    (index,) = (index for index, line in enumerate(lines) if b"HERE" in line)
    assert SourceFile(path, lambda: b"".join(lines)).function_at(index) == name
