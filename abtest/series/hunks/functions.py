"""Name the function that a line is in, with tree-sitter's parsers.

git's hunk header names what precedes the hunk's context, which is often the function before.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from importlib import import_module
from itertools import accumulate

from tree_sitter import Language, Node, Parser, Tree

# By language. Its grammar is the package `tree_sitter_<language>`.
_EXTENSIONS = {
    "c": "c y l inc m",
    "cpp": "h cc cpp cxx hh hpp hxx mm",
    "python": "py pyx",
    "rust": "rs",
    "go": "go",
    "java": "java",
    "kotlin": "kt",
    "c_sharp": "cs",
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
# Every line of a block that has no other function's beginning in it is indented, but for comments, labels and `#if`.
_UNINDENTED_CODE = re.compile(rb"\n(?:\{|[A-Za-z_](?!\w*:\s))")
_ALL_BUT_BRACES = bytes(set(range(256)) - set(b"{}"))
_LONG = 4000  # bytes


@cache
def parser_for(language: str) -> Parser:
    package = import_module(f"tree_sitter_{language}")
    # A package with several dialects, such as TypeScript and TSX, has a function for each.
    grammar = getattr(package, f"language_{language}", None) or package.language
    return Parser(Language(grammar()))


class SourceFile:
    """One side of a changed file. It is read and parsed only where a name is asked for."""

    def __init__(self, path: str, read: Callable[[], bytes]) -> None:
        self._extension = path.rpartition(".")[2].lower()
        self.language = _LANGUAGES.get(self._extension)
        self._read = read
        self._parts: dict[range, _Part] = {}
        self._last = range(0)

    @cached_property
    def text(self) -> bytes:
        return _only_its_c(self._read()) if self._extension in ("y", "l") else self._read()

    @cached_property
    def _lines(self) -> list[bytes]:
        return self.text.split(b"\n")

    @cached_property
    def _letters_before(self) -> list[int]:
        """Each line, not counting the line ends."""
        return list(accumulate(map(len, self._lines), initial=0))

    def function_at(self, index: int) -> str | None:
        """`index` counts lines from 0. In Python the name has its classes and outer functions."""
        if self.language is None:
            return None
        line = self._lines[index]
        if not line.strip():
            return None
        offset = self._letters_before[index] + index + len(line) - len(line.lstrip())
        if offset not in self._last or len(self._last) == len(self.text):
            self._last = self._stretch_around(offset)
        if self._last not in self._parts:
            self._parts[self._last] = _Part(self.language, self.text[self._last.start : self._last.stop])
        return self._parts[self._last].function_at(offset - self._last.start)

    def _stretch_around(self, offset: int) -> range:
        """Of a long file: from one brace that closes at the margin to the next, if nothing open reaches beyond."""
        text = self.text
        if self.language in _CLOSE_AT_THE_MARGIN and len(text) > _LONG:
            before, after = text.rfind(b"\n}", 0, max(0, offset - 1)), text.find(b"\n}", max(0, offset - 1))
            start = text.find(b"\n", before + 1) + 1 if before >= 0 else 0
            end = (text.find(b"\n", after + 1) + 1 if after >= 0 else 0) or len(text)
            if _is_balanced(text[start:end]) or _last_block(text[start:end]) is not None:
                return range(start, end)
        return range(len(text))


def _only_its_c(grammar: bytes) -> bytes:
    """For yacc or lex, that is what stands in `%{ %}` or after the second `%%`. Of the rest, line ends are kept."""
    declarations, opening, rest = grammar.partition(b"\n%%")
    rules, closing, last = rest.partition(b"\n%%")
    parts = [*re.split(rb"(?ms)^%\{(.*?)^%\}", declarations + opening + rules + closing), last]
    return b"".join(part if place % 2 else b"\n" * part.count(b"\n") for place, part in enumerate(parts))


class _Part:
    """Most of it is usually one function's body, which says nothing of the name, and is parsed only if need be."""

    def __init__(self, language: str, text: bytes) -> None:
        self.language = language
        self.text = text
        self.brace = _last_block(text) if language in _CLOSE_AT_THE_MARGIN else None

    def function_at(self, offset: int) -> str | None:
        if self.brace is not None and offset < self.brace:
            return self._name_in(self._without_the_block, offset)
        if self.brace is not None and offset <= self._closing and (self._of_the_block or self._is_data):
            return self._of_the_block
        return self._name_in(self._whole, offset)

    @cached_property
    def _is_data(self) -> bool:
        """Any other block that is no function may hold some."""
        return self.language in ("c", "cpp") and self.text[: self.brace].rstrip().endswith(b"=")

    @cached_property
    def _closing(self) -> int:
        return self.text.rfind(b"\n}") + 1

    @cached_property
    def _of_the_block(self) -> str | None:
        return self._name_in(self._without_the_block, self.brace or 0)

    @cached_property
    def _without_the_block(self) -> Tree:
        return self._parsed(self.text[: self.brace] + b"{\n" + self.text[self._closing :])

    @cached_property
    def _whole(self) -> Tree:
        return self._parsed(self.text)

    def _parsed(self, text: bytes) -> Tree:
        return parser_for(self.language).parse(text)

    def _name_in(self, tree: Tree, offset: int) -> str | None:
        around = list(nodes_around(tree, offset))[::-1]
        if self.language == "python":
            return ".".join(filter(None, (_name(node) for node in around if node.type.endswith("_definition")))) or None
        functions = [node for node in around if _FUNCTION.fullmatch(node.type) and _name(node)]
        # The outermost, since to a parser a loop macro such as `foreach(cell, list) {` also begins a function. But
        # where #ifdef has left it a brace short, it takes the rest of the file for part of one function.
        unindented = [node for node in functions if node.start_point.column == 0 and node.type == functions[0].type]
        return next(map(_name, unindented[-1:] or functions), None)


def _last_block(text: bytes) -> int | None:
    """Where it opens, if that is at the end of an unindented line, and it is the only one to close at the margin."""
    closing = text.find(b"\n}")
    if closing < 0 or closing != text.rfind(b"\n}"):
        return None
    starts = [found.start() for found in _UNINDENTED_CODE.finditer(b"\n" + text[:closing])]
    line = text[starts[-1] : text.find(b"\n", starts[-1])].rstrip() if starts else b""
    if not line.endswith(b"{"):
        return None
    opening = starts[-1] + len(line) - 1
    braces = text[opening:closing].translate(None, _ALL_BUT_BRACES)
    stays_open = all(accumulate(1 if brace == ord("{") else -1 for brace in braces))
    return opening if stays_open and _is_balanced(text[:opening]) else None


def _is_balanced(text: bytes) -> bool:
    return text.count(b"{") == text.count(b"}")


def nodes_around(tree: Tree, offset: int) -> Iterator[Node]:
    node = tree.root_node.descendant_for_byte_range(offset, offset + 1)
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
            return None
    return node.text.decode(errors="replace") if node and node.text else None


def _inside_a_wrapper(node: Node) -> Node | None:
    return node.named_child(0) if node.type in ("reference_declarator", "parenthesized_declarator") else None
