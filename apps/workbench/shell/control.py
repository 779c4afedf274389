"""Branches and loops."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from tree_sitter import Node

from apps.workbench.shell import environment, values
from apps.workbench.shell.findings import Unclear
from apps.workbench.shell.use import Use
from apps.workbench.shell.ways import Way, either
from apps.workbench.shell.words import UNKNOWN, Known, Word, source

if TYPE_CHECKING:
    from apps.workbench.shell.script import Script


def branches(script: Script, children: list[Node], way: Way) -> list[Way]:
    """Any of its statements may be the last one that runs."""
    ways, straight = [way], [way]
    for child in children:
        if child.type in ("elif_clause", "else_clause", "case_item"):
            ways += script.run(child, ways)
        elif values.STATEMENTS.fullmatch(child.type):
            straight = script.block([child], straight)
            ways += [result for result in straight if result not in ways]
        else:
            script.expander(way).value(child)
    script.printed = UNKNOWN
    return [replace(result, ok=None) for result in ways]


def loop(script: Script, node: Node, children: list[Node], way: Way) -> list[Way]:
    items: list[Word] = []
    if node.type == "for_statement":
        name, body = source(children[0]), children[-1:]
        items = _telling(script, [w for child in children[1:-1] for w in script.expander(way).fields(child)], way)
        for value in items:
            environment.judge(Use(script.scene, way.cwd, []), name, value, exported=False)
    elif node.type == "c_style_for_statement":
        body = children[-1:]
        for header in children[:-1]:
            way = values.expression(script, header, way)
    else:
        body = children
    # A variable that the body changes has an unknown value the next time round.
    for _ in range(4):
        starts = [way.setting(name, value) for value in items] or [way]
        ends = [end for start in starts for end in script.block(body, [start])]
        if any(end.cwd != way.cwd for end in ends):
            raise Unclear("It changes folder in a loop without changing back.")
        changes = {n: {end.variables.get(n, UNKNOWN) for end in ends} for end in ends for n in end.variables}
        settled = {n: either({*seen, way.variables.get(n, next(iter(seen)))}) for n, seen in changes.items()}
        if settled == way.variables:
            break
        way = replace(way, variables=settled)
    script.printed = UNKNOWN
    return [way]


def _telling(script: Script, words: list[Word], way: Way) -> list[Word]:
    """Of a loop's many plain file names, a few tell all there is to know."""
    plain = [w for w in words if re.fullmatch(r"\w[\w-]*(/\w[\w-]*)*\.\w+", w.text) and w.known is Known.EXACTLY]
    use = Use(script.scene, way.cwd, [])
    alike = {
        w for w in plain[3:] if use.real(w) == way.cwd / w.text and not script.scene.bounds.grants_trust(use.real(w))
    }
    return [word for word in words if word not in alike] or [UNKNOWN]
