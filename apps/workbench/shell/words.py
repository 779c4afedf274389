"""Expanding words as bash would, as far as their values can be known."""

import glob
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from itertools import islice
from pathlib import Path

from tree_sitter import Node

from apps.workbench.shell.findings import Unclear

MOST_WORDS = 5000
LONGEST_VALUE = 200_000


class Known(IntEnum):
    EXACTLY = auto()
    ROUGHLY = auto()  # A number or a found file's name, for which the text stands in.
    AS_DATA = auto()  # It comes out of the project's files.
    NOT = auto()


@dataclass(frozen=True)
class Word:
    text: str
    known: Known = Known.EXACTLY

    def saying(self, text: str) -> Word:
        return replace(self, text=text)


UNKNOWN = Word("…", Known.NOT)
DATA = Word("…", Known.AS_DATA)
NAME = Word("…", Known.ROUGHLY)

# While a word is put together, its quoted special characters are moved to a private-use plane.
_SPECIAL = "*?[]{},~ \t\n"
_QUOTE = {ord(c): 0xF0000 + ord(c) for c in _SPECIAL}
_UNQUOTE = {moved: plain for plain, moved in _QUOTE.items()}
_LITERALS = {"word", "number", "extglob_pattern", "regex", "brace_expression", "variable_name", "test_operator"}
_BRACES = re.compile(r"\{([^{},]*+,[^{}]*+)\}|\{(\w+)\.\.(\w+)(?:\.\.\d+)?\}")
_PARAMETER = re.compile(r"\$\{(#?)(\w+|[@*#?$!-])(\[[@*\d]\])?(?:(:?[-+?]|%%?|##?|//?|\^\^?|,,?|:)(.*))?\}", re.DOTALL)


def source(node: Node) -> str:
    return (node.text or b"").decode()


def check_inert(text: str) -> str:
    """The parser misses some substitutions, such as backticks inside `${...}`."""
    if re.search(r"`|\$[(\[]|\$\{[^}$]*[@=!]|[<>]\(", re.sub(r"\\.", "", text, flags=re.DOTALL)):
        raise Unclear("It has a substitution in a place where it can't be followed.")
    return text


@dataclass
class Expander:
    variables: Mapping[str, Word]
    cwd: Path
    root: Path
    step: Callable[[], None]  # Counts work against the limit for one command.
    substitute: Callable[[Node], Word]  # Judges the commands of a substitution, and says what they print.

    def value(self, node: Node) -> Word:
        """One word, with no splitting or globbing, as in an assignment."""
        word = self._home(self._join(node))
        return word.saying(word.text.translate(_UNQUOTE))

    def fields(self, node: Node) -> list[Word]:
        word = self._join(node)
        texts = (text for piece in re.findall(r"[^ \t\n]+", word.text) or [""] for text in _unbraced(piece))
        fields = list(islice((f for text in texts for f in self._globbed(self._home(word.saying(text)))), MOST_WORDS))
        if len(fields) == MOST_WORDS:
            raise Unclear(f"A word expands to {MOST_WORDS:,} others or more.")
        return [] if not word.text and node.type not in ("string", "raw_string") else fields

    def document(self, body: Node) -> Word:
        """The body of a here-document whose delimiter is unquoted."""
        return self._interpolated(body, body.start_byte, body.end_byte)

    def _join(self, node: Node) -> Word:
        kind, text = node.type, source(node)
        if kind in ("concatenation", "command_name"):
            return _joined([self._join(child) for child in node.children])
        if kind == "raw_string":
            return Word(text[1:-1].translate(_QUOTE))
        if kind == "ansi_c_string":
            plain = text[2:-1].replace("\\n", "\n").replace("\\t", "\t").replace("\\r", "\r")
            return UNKNOWN if "\\" in plain else Word(plain.translate(_QUOTE))
        if kind == "string":
            word = self._interpolated(node, node.start_byte + text.index('"') + 1, node.end_byte - 1)
            return word.saying(word.text.translate(_QUOTE))
        if kind in _LITERALS or not node.is_named:
            if re.search(r"(?<!\\)\n|^\s", text):
                raise Unclear("The parser and the shell may split its lines differently.")
            text = re.sub(r"\\(.)", lambda m: m[1].translate(_QUOTE), check_inert(text), flags=re.DOTALL)
            return Word(text, Known.NOT if re.search(r"(?<!\\)\$([\w{]|$)", source(node)) else Known.EXACTLY)
        if kind in ("simple_expansion", "expansion"):
            return self._parameter(node, text.strip())
        return self.substitute(node)

    def _interpolated(self, node: Node, start: int, end: int) -> Word:
        raw, words = node.text or b"", []

        def literal(upto: int) -> Word:
            text = check_inert(re.sub(r"([<>])\(", r"\1\\(", piece := raw[start - base : upto - base].decode()))
            missed = re.search(r"(?<!\\)\$[\w{]", text)
            return Word(re.sub(r'\\([$`"\\])|\\\n', r"\1", piece), Known.NOT if missed else Known.EXACTLY)

        base = node.start_byte
        for child in node.named_children:
            if child.type not in ("string_content", "heredoc_content"):
                # The parser counts the blanks before an expansion as part of it.
                words += [literal(child.end_byte - len((child.text or b"").lstrip())), self._join(child)]
                start = child.end_byte
        word = _joined([*words, literal(end)])
        return word.saying(word.text.translate(_UNQUOTE))

    def _parameter(self, node: Node, text: str) -> Word:
        if node.type == "simple_expansion":
            return self._variable(text[1:])
        operands = [self._join(child) for child in node.named_children[1:]]
        if not (match := _PARAMETER.fullmatch(text)) or ("$" in (match[5] or "") and match[4] == ":"):
            raise Unclear(f"The expansion {text[:40]} can't be followed.")
        length, name, _, operator, _ = match.groups()
        word = self._variable(name)
        if length:
            return NAME
        if not operator or operator.endswith("?"):
            return word
        if operator.endswith("-") and name not in self.variables:
            return _joined(operands)  # The environment is clean, so the default applies.
        if operator.endswith("-") and word.text:
            return word
        # Trimming or renaming a plain relative name leaves one, unless the new text brings a path in.
        plain = not re.search(r"^[/~.-]|/\.|\.\.", word.text) and not re.search(r"\.\.|[~$]|/.*/|/\.", match[5])
        trims = operator[0] in "%^,/" or match[5].endswith(("/", "."))
        return Word("…", max(word.known, Known.ROUGHLY)) if plain and trims else UNKNOWN

    def _variable(self, name: str) -> Word:
        if name in self.variables:
            return self.variables[name]
        if name in ("?", "$", "!", "#", "RANDOM", "SECONDS", "LINENO", "UID", "USER", "PIPESTATUS"):
            return NAME
        return Word(str(self.cwd).translate(_QUOTE)) if name == "PWD" else UNKNOWN

    def _home(self, word: Word) -> Word:
        if not word.text.startswith("~"):
            return word
        return UNKNOWN if re.match(r"~[-+\d]", word.text) else word.saying(os.path.expanduser(word.text))  # noqa: PTH111

    def _globbed(self, word: Word) -> Iterator[Word]:
        matched, plain = False, word.text.translate(_UNQUOTE)
        if (magic := re.search(r"[*?[]", word.text)) and word.known is Known.EXACTLY:
            folder = plain[: magic.start()].rpartition("/")
            if Path(os.path.realpath(self.cwd / (folder[0] + folder[1]))).is_relative_to(self.root):
                pattern = "".join(glob.escape(chr(_UNQUOTE[ord(c)])) if ord(c) in _UNQUOTE else c for c in word.text)
                for match in glob.iglob(pattern.replace("[^", "[!"), root_dir=self.cwd):  # noqa: PTH207
                    self.step()
                    matched = True
                    yield Word(match)
            else:
                word = Word(word.text, Known.ROUGHLY)
        if not matched:
            yield word.saying(plain)


def _joined(words: list[Word]) -> Word:
    if len(text := "".join(word.text for word in words)) > LONGEST_VALUE:
        raise Unclear("One of its values grows too long to follow.")
    return Word(text, max((word.known for word in words), default=Known.EXACTLY))


def _unbraced(text: str) -> Iterator[str]:
    if match := _BRACES.search(text):
        for choice in match[1].split(",") if match[1] else match.group(2, 3):
            yield from _unbraced(text[: match.start()] + choice + text[match.end() :])
    else:
        yield text
