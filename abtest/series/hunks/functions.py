"""Name the function that a line is in, with tree-sitter's parsers.

git's hunk header names what precedes the hunk's context, which is often the function before.
"""

import re
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import accumulate
from typing import cast

from tree_sitter import Node, Parser, Tree
from tree_sitter_language_pack import SupportedLanguage, get_parser

_EXTENSIONS = {
    "c": "c y l inc",
    "cpp": "h cc cpp cxx hh hpp hxx",
    "objc": "m mm",
    "python": "py pyx",
    "rust": "rs",
    "go": "go",
    "java": "java",
    "kotlin": "kt",
    "csharp": "cs",
    "javascript": "js",
    "typescript": "ts",
    "perl": "pl pm",
    "php": "php",
    "swift": "swift",
    "zig": "zig",
}
_LANGUAGES = {extension: name for name, extensions in _EXTENSIONS.items() for extension in extensions.split()}
# The grammars' names for what has a body of code.
_FUNCTION = re.compile(
    r"(function|method|constructor)_(definition|declaration|item)|subroutine_declaration.*|preproc_function_def"
)
_CLOSE_AT_THE_MARGIN = ("c", "cpp", "rust", "go", "perl")
_LONG = 4000  # bytes
_parser = cache(get_parser)


class SourceFile:
    """One side of a changed file. It is parsed only where a name is asked for."""

    def __init__(self, path: str, text: bytes) -> None:
        self.language = _LANGUAGES.get(path.rpartition(".")[2].lower())
        self.text = text
        self._trees: dict[tuple[int, int], Tree] = {}

    @cached_property
    def _lines(self) -> list[bytes]:
        return self.text.split(b"\n")

    @cached_property
    def _starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line in self._lines), initial=0))

    def _part(self, offset: int) -> tuple[int, int]:
        """Of a long file: from one brace that closes at the margin to the next, if all between them is balanced."""
        if self.language in _CLOSE_AT_THE_MARGIN and len(self.text) > _LONG:
            before, after = self.text.rfind(b"\n}", 0, max(0, offset - 1)), self.text.find(b"\n}", max(0, offset - 1))
            start = self.text.find(b"\n", before + 1) + 1 if before >= 0 else 0
            end = self.text.find(b"\n", after + 1) + 1 if after >= 0 else 0
            end = end or len(self.text)
            if self.text.count(b"{", start, end) == self.text.count(b"}", start, end):
                return start, end
        return 0, len(self.text)

    def function_at(self, index: int) -> str | None:
        """`index` counts lines from 0. In Python the name has its classes and outer functions."""
        if self.language is None:
            return None
        around = list(self._around(index))[::-1]
        if self.language == "python":
            return ".".join(filter(None, (_name(node) for node in around if node.type.endswith("_definition")))) or None
        functions = [node for node in around if _FUNCTION.fullmatch(node.type) and _name(node)]
        # The outermost, since to a parser a loop macro such as `foreach(cell, list) {` also begins a function. But
        # where #ifdef has left it a brace short, it takes the rest of the file for part of one function.
        unindented = [node for node in functions if node.start_point.column == 0 and node.type == functions[0].type]
        return next(map(_name, unindented[-1:] or functions), None)

    def _around(self, index: int) -> Iterator[Node]:
        line, (start, end) = self._lines[index], self._part(self._starts[index])
        if (start, end) not in self._trees:
            parser: Parser = _parser(cast(SupportedLanguage, self.language))
            self._trees[start, end] = parser.parse(self.text[start:end])
        offset = self._starts[index] - start + len(line) - len(line.lstrip())
        node = self._trees[start, end].root_node.descendant_for_byte_range(offset, offset + 1)
        while node:
            yield node
            node = node.parent


def _name(definition: Node) -> str | None:
    node = definition.child_by_field_name("name")
    if node is None:  # C and its kin wrap the name in what it returns and takes
        node, is_function = definition, False
        while inner := node.child_by_field_name("declarator") or _inside_a_wrapper(node):
            node, is_function = inner, is_function or inner.type == "function_declarator"
        if not is_function:
            node = next((child for child in definition.children if child.type == "simple_identifier"), None)
    return node.text.decode(errors="replace") if node and node.text else None


def _inside_a_wrapper(node: Node) -> Node | None:
    return node.named_child(0) if node.type in ("reference_declarator", "parenthesized_declarator") else None
