"""Following `$ref`s, within one document and among the files of its folder."""

import posixpath
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from apps.catalog.openapi.loose import mapping

Location = tuple[str, tuple[str, ...]]  # A file, relative to the spec's folder ("" for the spec), and a pointer.
Loader = Callable[[str], Any]


class Unreadable(Exception):
    """One part of a spec can't be understood. It is reported, and the rest is still read."""


class References:
    def __init__(self, document: dict[str, Any], filename: str, load: Loader | None) -> None:
        self.files: dict[str, Any] = {"": document}
        self.filename, self.load = filename, load

    def locate(self, reference: str, file: str) -> Location:
        address, _, pointer = reference.partition("#")
        if re.match(r"[A-Za-z][A-Za-z0-9+.-]*:|//", address):
            raise Unreadable(f"The remote reference {reference} is never fetched. Copy it into the spec's folder.")
        if address:
            file = posixpath.normpath(posixpath.join(posixpath.dirname(file), unquote(address).replace("\\", "/")))
        tokens = unquote(pointer).removeprefix("/").split("/") if pointer.strip("/") else []
        return "" if file == self.filename else file, tuple(t.replace("~1", "/").replace("~0", "~") for t in tokens)

    def at(self, location: Location) -> Any:
        file, tokens = location
        if file not in self.files:
            if self.load is None:
                raise Unreadable(f"{file} is another file. Import the spec from its folder, or as a ZIP of it.")
            try:
                self.files[file] = self.load(file)
            except Unreadable as problem:
                self.files[file] = problem
        node = self.files[file]
        if isinstance(node, Unreadable):
            raise Unreadable(str(node))
        try:
            for token in tokens:
                node = node[int(token)] if isinstance(node, list) else node[token]
        except LookupError, TypeError, ValueError:
            raise Unreadable(f"The reference {file}#/{'/'.join(tokens)} points at nothing.") from None
        return node

    def follow(self, node: Any, file: str) -> tuple[dict[str, Any], str]:
        """The object that a node stands for, and the file that holds it. Keys beside a `$ref` win."""
        seen: set[Location] = set()
        node = mapping(node)
        while isinstance(reference := node.get("$ref"), str):
            location = self.locate(reference, file)
            if location in seen:
                raise Unreadable(f"The reference {reference} leads back to itself.")
            seen.add(location)
            node, file = {**mapping(self.at(location)), **{k: v for k, v in node.items() if k != "$ref"}}, location[0]
        return node, file
