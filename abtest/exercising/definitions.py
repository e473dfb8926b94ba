"""What a line of C, C++, Rust or Go belongs to: a function, a value such as a macro or a table, or a type."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate
from typing import Literal

from tree_sitter import Node, Tree

from abtest.series.hunks.functions import SourceFile, nodes_around, parser_for

NATIVE = re.compile(r".*\.(c|h|inc|cc|cpp|cxx|hh|hpp|hxx|rs|go)")
_WORD = re.compile(rb"\w+")
_CONTAINERS = re.compile(
    r"translation_unit|source_file|preproc_(if|el)\w*|namespace_definition|declaration_list|linkage_specification"
    r"|template_declaration|mod_item|impl_item|trait_item|ERROR"
)
_NO_CODE = re.compile(
    r"preproc_include|import_declaration|use_declaration|package_clause|extern_crate_declaration|[{};]"
)
_VALUES = re.compile(r"preproc_def|(const|static)_item|macro_definition|(var_|const_|)declaration")
_OWNERS = {"method_declaration": "receiver", "impl_item": "type", "class_specifier": "name", "struct_specifier": "name"}
_NOT_A_NAME = ("value", "parameters", "body")
# C++ calls these without naming them, as in a `for` over a range or in the standard library.
_IMPLICIT = re.compile(r"operator.*|~.*|begin|end|swap")


@dataclass(frozen=True)
class Definition:
    kind: Literal["function", "value", "declaration", "other"]
    names: frozenset[str] = frozenset()
    is_named_where_used: bool = False  # so a search of the text finds all code that it can change
    is_test: bool = False
    owner: str = ""  # of a method: its class, or its receiver's type

    def has_symbol(self, symbol: str) -> bool:
        """Whether a function of this name is this one, and not a method of another type."""
        return not self.owner or bool(re.search(rf"(?<![A-Za-z]){re.escape(self.owner)}(?![a-z])", symbol))


def first_word(name: str) -> bytes:
    """Of a name such as `operator+`, by which it can be looked up."""
    return next(iter(_WORD.findall(name.encode())), b"")


class Definitions:
    """Of one file."""

    def __init__(self, path: str, text: bytes) -> None:
        self.text = text
        self._file = SourceFile(path, lambda: text)
        self._lines = text.split(b"\n")
        self._at = cache(self.at)

    @property
    def words(self) -> set[bytes]:
        return set(_WORD.findall(self.text))

    @cached_property
    def _lines_by_word(self) -> dict[bytes, list[int]]:
        lines = defaultdict(list)
        for index, line in enumerate(self._lines):
            for word in set(_WORD.findall(line)):
                lines[word].append(index)
        return lines

    @cached_property
    def _tree(self) -> Tree:
        return parser_for(self._file.language).parse(self.text)

    @cached_property
    def _starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line in self._lines), initial=0))

    def mentioning(self, name: str) -> Iterator[Definition]:
        """One for each line that has this word."""
        word = re.compile(rb"\b%s\b" % re.escape(name.encode()))
        found = (
            self._at(index)
            for index in self._lines_by_word.get(first_word(name), ())
            if word.search(self._lines[index])
        )
        return (each for each in found if each and each.kind != "declaration")

    def at(self, index: int) -> Definition | None:
        """None for a comment. An import is a declaration, like that of a function which is defined elsewhere."""
        line = self._lines[index]
        if not line.strip():
            return None
        first = self._starts[index] + len(line) - len(line.lstrip())
        around = list(nodes_around(self._tree, first))[::-1]
        comments = [node for node in around if node.type.endswith("comment")]
        if comments and comments[0].end_byte >= self._starts[index] + len(line.rstrip()):
            return Definition("other") if line.startswith(b"//go:") else None
        is_test = any(map(_is_test, around))
        if function := self._file.function_at(_below_its_template(around, index)):
            scope, _, name = function.rpartition("::")
            is_implicit = any(map(_is_called_implicitly, around)) or (
                self._file.language == "cpp" and bool(_IMPLICIT.fullmatch(name))
            )
            return Definition("function", frozenset([name]), not is_implicit, is_test, _owner(scope, around))
        top = next((node for node in around if not _CONTAINERS.fullmatch(node.type)), None)
        if top is None or _NO_CODE.fullmatch(top.type) or _declares_a_function(top):
            return Definition("declaration")
        names, has_a_type = frozenset(_names(top)), top.type == "declaration" and _defines_a_type(top)
        if _VALUES.fullmatch(top.type) and names and not has_a_type:
            return Definition("value", names, True, is_test)
        return Definition("other", names, False, is_test)


def _below_its_template(around: list[Node], index: int) -> int:
    """A line that begins with `template` belongs to the function that follows."""
    defined = next((node.named_children[-1] for node in around if node.type == "template_declaration"), None)
    is_before = defined is not None and defined.type == "function_definition" and defined not in around
    return defined.end_point.row if defined and is_before else index


def _owner(scope: str, around: list[Node]) -> str:
    """Empty unless it is a plain name, which a symbol is sure to hold."""
    for node in around:
        field = _OWNERS.get(node.type)
        if field and (named := node.child_by_field_name(field)):
            scope = (named.text or b"").decode(errors="replace")
            is_generic = node.type == "impl_item" and named.type == "type_identifier" and len(scope) == 1
            scope = "" if is_generic else scope
    found = re.fullmatch(r"(?:.*::|\((?:\w+ +)?\*?)?([A-Z]\w*)(<.*>|\[.*\])?\)?", scope)
    return found[1] if found else ""


def _is_test(node: Node) -> bool:
    """Rust keeps its tests beside the code."""
    before = node.prev_named_sibling
    return (
        before is not None and before.type == "attribute_item" and (before.text or b"") in (b"#[test]", b"#[cfg(test)]")
    )


def _is_called_implicitly(node: Node) -> bool:
    """A method of one of Rust's traits, or a constructor."""
    if node.type == "impl_item":
        return node.child_by_field_name("trait") is not None
    return node.type == "function_definition" and node.child_by_field_name("type") is None


def _declares_a_function(node: Node) -> bool:
    if node.type != "declaration":
        return False
    while (inner := node.child_by_field_name("declarator")) and node.type != "function_declarator":
        node = inner
    return node.type == "function_declarator" and inner is not None and inner.type != "parenthesized_declarator"


def _defines_a_type(declaration: Node) -> bool:
    its_type = declaration.child_by_field_name("type")
    return its_type is not None and its_type.child_by_field_name("body") is not None


def _names(node: Node) -> Iterator[str]:
    """All that it defines, with the fields of a type and the members of an enumeration."""
    for place, child in enumerate(node.children):
        field = node.field_name_for_child(place)
        if field in ("name", "declarator") and child.type.endswith("identifier"):
            yield (child.text or b"").decode(errors="replace")
        elif field not in _NOT_A_NAME or (child.type.endswith("_list") and field == "body"):
            yield from _names(child)
