"""The form of a rule, and reading a program's arguments by one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, cast

from apps.workbench.shell.findings import Risk
from apps.workbench.shell.use import Role, Use
from apps.workbench.shell.words import Known, Word

Effect = tuple[Risk, str]


@dataclass(frozen=True)
class Rule:
    """Lists of names and flags are separated by spaces."""

    names: str
    risk: Risk
    does: str  # The reason, which continues a sentence that starts with the program's name.
    operands: str = "read*"  # A role for each. The starred one takes any number.
    text: str = ""  # Flags that take a value, by the value's role.
    read: str = ""
    fill: str = ""
    change: str = ""
    chdir: str = ""
    only: str | None = (
        None  # The other flags that it may have. None is for programs whose other flags are all harmless.
    )
    flags: Mapping[str, Effect] = field(default_factory=dict)  # Flags that add a risk.
    unless: Mapping[str, Effect] = field(default_factory=dict)  # Flags that replace the rule's own.
    instead: str = ""  # Flags that stand in for the first operand, as grep's -e does.
    edits: str = ""  # Flags with which it rewrites its operands.
    sub: tuple[Rule, ...] = ()  # Subcommands. The rule itself is for any other.
    bare: Effect | None = None  # For when it has no operand.
    wraps: int | None = None  # It runs the command that follows so many operands.
    prints: Literal["", "name", "paths", "input", "data"] = ""
    special: str = ""  # The function in `special.py` that goes on from here.

    @cached_property
    def valued(self) -> dict[str, Role]:
        roles: dict[Role, str] = {"text": f"{self.text} {self.chdir}", "read": self.read}
        roles |= {"fill": self.fill, "change": self.change}
        return {flag: role for role, flags in roles.items() for flag in flags.split()}

    @cached_property
    def known_flags(self) -> set[str]:
        lists = [*self.valued, *self.flags, *self.unless, self.edits, self.only or "", "--help --version"]
        return set(" ".join(lists).split())

    @cached_property
    def subcommands(self) -> dict[str, Rule]:
        return by_name(self.sub)

    def roles(self, count: int, skip_first: bool) -> list[Role]:
        roles = self.operands.split()[skip_first:]
        star = next(index for index, role in enumerate(roles) if role.endswith("*"))
        spread = roles[:star] + [roles[star][:-1]] * (count - len(roles) + 1) + roles[star + 1 :]
        return cast(list[Role], spread[:count])


def by_name(rules: tuple[Rule, ...]) -> dict[str, Rule]:
    return {name: rule for rule in rules for name in rule.names.split()}


@dataclass
class Parsed:
    flags: list[tuple[str, Word | None]] = field(default_factory=list)
    operands: list[Word] = field(default_factory=list)
    dashes: bool = False  # It had `--`.

    def has(self, flags: str) -> bool:
        return any(flag in flags.split() for flag, _ in self.flags)

    def values(self, flags: str) -> list[Word]:
        return [value for flag, value in self.flags if value and flag in flags.split()]


def parse(use: Use, rule: Rule, arguments: list[Word], *, stop: bool) -> Parsed:
    """With `stop`, flags end at the first operand, since the rest belongs to another command."""
    parsed, rest = Parsed(), iter(arguments)
    for word in rest:
        if word.text == "--":
            parsed.dashes = True
            break
        if not word.text.startswith("-") or word.text == "-":
            parsed.operands.append(word)
            if stop:
                break
            continue
        for flag, attached in _split(word.text, rule):
            value = word.saying(attached) if attached is not None else next(rest, None) if flag in rule.valued else None
            parsed.flags.append((flag, value))
            if rule.only is not None and flag not in rule.known_flags and not flag[1:].isdigit():
                use.note(Risk.UNCLEAR, f"has the option {flag[:40]}, which isn't known to be harmless")
            elif word.known is Known.NOT and attached is None:
                use.note(Risk.UNCLEAR, "has an option that is only known when it runs")
    parsed.operands += rest
    return parsed


def _split(text: str, rule: Rule) -> list[tuple[str, str | None]]:
    name, equals, value = text.partition("=")
    if name in rule.known_flags and len(name) > 2:
        return [(name, value if equals else None)]
    if text.startswith("--"):
        # Many programs take any unambiguous beginning of a long option. That may add a risk, but never excuse one.
        risky = " ".join([*rule.flags, rule.edits, rule.fill, rule.change]).split()
        return [(next((flag for flag in risky if flag.startswith(name)), name), value if equals else None)]
    if rule.risk in (Risk.CHECK, Risk.BUILD) and not {text[:2], "-" + text[-1]} & rule.known_flags:
        return [(name, value if equals else None)]  # Compilers have long options with one dash.
    flags: list[tuple[str, str | None]] = []
    for index, letter in enumerate(text[1:], 2):
        if f"-{letter}" in rule.valued:
            return [*flags, (f"-{letter}", text[index:] or None)]
        flags.append((f"-{letter}", None))
        if letter == "i" and text[index : index + 1] in (".", "~"):
            break  # The rest is a suffix for backups, as in `sed -i.bak`.
    return flags
