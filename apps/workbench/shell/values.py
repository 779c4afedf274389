"""Assignments, substitutions, tests and arithmetic."""

import re
from typing import TYPE_CHECKING

from tree_sitter import Node

from apps.workbench.shell import environment
from apps.workbench.shell.findings import Risk, Unclear
from apps.workbench.shell.use import Use
from apps.workbench.shell.ways import Way, either
from apps.workbench.shell.words import DATA, NAME, UNKNOWN, Word, check_inert, source

if TYPE_CHECKING:
    from apps.workbench.shell.script import Script

STATEMENTS = re.compile(r"\w*(statement|command|assignments?)|list|pipeline|subshell|function_definition")
_EXPRESSIONS = re.compile(r"\w+_expression|test_command|arithmetic_expansion|subscript|array")
_PIPE = Word("/dev/fd/999999")


def substitute(script: Script, node: Node, way: Way) -> Word:
    text, children = source(node).lstrip(), [child for child in node.named_children if child.type != "comment"]
    if _EXPRESSIONS.fullmatch(node.type):
        expression(script, node, way)
        return NAME if node.type == "arithmetic_expansion" else UNKNOWN
    if node.type not in ("command_substitution", "process_substitution") or (text[0] == "`" and "\\" in text):
        raise Unclear(f"It has a {node.type.replace('_', ' ')} that can't be followed.")
    if children and children[0].type == "file_redirect":
        script.redirected(None, children, way)
        return DATA
    script.pipeline(children, way, UNKNOWN) if len(children) == 1 else script.block(children, [way])
    if node.type == "process_substitution":
        script.scene.written[Use(script.scene, way.cwd, []).real(_PIPE)] = script.printed
        return _PIPE
    return script.printed.saying(script.printed.text.rstrip("\n"))


def expression(script: Script, node: Node, way: Way) -> Way:
    """A test or arithmetic. It changes nothing but numbers, yet its words may hold commands."""
    use = Use(script.scene, way.cwd, [])
    if source(node).startswith("[ ") and re.search(
        r"(?<![\\'\"])[<>|;](?!['\"])", re.sub(r"\$\(.*\)", "", source(node))
    ):
        use.note(Risk.UNCLEAR, "has a redirection or a separator inside a test")
    if node.type == "variable_assignment" or any(re.fullmatch(r"[-+*/]?=|\+\+|--", c.type) for c in node.children):
        name = source(node.named_children[0])
        way = (
            way.setting(name, NAME)
            if way.variables.get(name, NAME).text.isdigit() or name not in way.variables
            else way
        )
    for child in node.named_children:
        if _EXPRESSIONS.fullmatch(child.type) or child.type == "variable_assignment":
            way = expression(script, child, way)
        elif STATEMENTS.fullmatch(child.type):
            script.run(child, [way])
        else:
            environment.judge(use, "a test", script.expander(way).value(child), exported=False)
    return way


def assign(script: Script, node: Node, way: Way, *, exported: bool) -> Way:
    target, value = node.child_by_field_name("name"), node.child_by_field_name("value")
    assert target is not None
    name, expander = check_inert(source(target)).partition("[")[0], script.expander(way)
    if value and value.type == "array":
        items = [word for item in value.named_children for word in expander.fields(item)]
        for item in items:
            environment.judge(Use(script.scene, way.cwd, []), name, item, exported=False)
        word = either(set(items))
    else:
        word = expander.value(value) if value else Word("")
    if "[" in source(target) or node.children[1].type == "+=":
        word = UNKNOWN
    if not (name == "IFS" and exported and re.search(r"\bread\b", source(node.parent or node))):
        environment.judge(Use(script.scene, way.cwd, []), name, word, exported=exported)
    return way.setting(name, word)


def declare(script: Script, node: Node, way: Way) -> Way:
    use = Use(script.scene, way.cwd, [Word(node.children[0].type)])
    for child in node.named_children:
        if child.type == "variable_assignment":
            way = assign(script, child, way, exported=use.name == "export")
        elif child.type == "variable_name":
            script.scene.judgement.certain = False
            way = way if use.name == "export" else way.setting(source(child), UNKNOWN)
        elif not re.fullmatch(r"-[aAirxpfv]+", source(child)):
            use.note(Risk.UNCLEAR, "sets variables that are only known when it runs")
    return way
