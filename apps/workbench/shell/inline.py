"""Interpreters. A file of the project is ordinary work, but code on the command line must be seen to be harmless."""

import ast
import re
import warnings
from collections import Counter

from apps.workbench.shell import special
from apps.workbench.shell.findings import Risk
from apps.workbench.shell.rule import Parsed, Rule
from apps.workbench.shell.rules import PROJECT_PROGRAM, RULES, snippets
from apps.workbench.shell.use import Use
from apps.workbench.shell.words import UNKNOWN, Known, Word

# The flags that carry code, by interpreter.
INTERPRETERS = {"shell": "", "python": "-c", "node": "-e -p --eval --print", "perl": "-e -E", "other": "-e -r"}

_PERL_EDIT = re.compile(r"(\s*+(s([/|#,!])(?:(?:\\.|(?!\3)[^\\])*+\3){2}[gimsx]*|print( (if|unless) /[^/]*/)?);?)+")
_STRING = re.compile(r"""'((?:\\.|[^'\\])*+)'|"((?:\\.|[^"\\])*+)\"""")


def interpreter(use: Use, rule: Rule, parsed: Parsed, judge: special.Judge) -> Word:
    language, operands = rule.special, parsed.operands
    if parsed.has("-V --version") or (parsed.has("-v") and not operands and language not in ("shell", "python")):
        return use.note(Risk.CHECK, "describes itself")
    if language == "python" and parsed.has("-m") and operands:
        return _module(use, operands, judge)
    code = parsed.values(INTERPRETERS[language])
    if (language == "shell" or language == "python") and parsed.has("-c"):
        code, operands = operands[:1], operands[1:]
    elif not code and (not operands or operands[0].text == "-" or (language == "shell" and parsed.has("-s"))):
        if parsed.has("--test"):
            return use.note(Risk.CHECK, "runs the project's tests")
        code = [use.stdin or UNKNOWN]
    if not code:
        special.script(use, operands[0], shell=language == "shell")
        known = operands[0].text.rpartition("/")[2] in ("manage.py", "setup.py", "artisan")
        name = operands[0].text.rpartition("/")[2] if known else f"./{PROJECT_PROGRAM.names}"
        return judge(use.on([Word(name), *operands[1:]]))

    text = "\n".join(word.text for word in code)
    if any(word.known > Known.ROUGHLY for word in code):
        return use.note(Risk.UNCLEAR, "runs code that is only known when it runs")
    if language == "shell":
        use.scene.judgement.certain &= code[0].known is Known.EXACTLY
        return use.scene.follow(use, text, operands)
    for operand in operands:
        use.path(operand, "change" if language == "perl" and parsed.has("-i") else "maybe")
    if (paths := _paths_read(language, text)) is None:
        return use.note(Risk.UNCLEAR, "runs code from the command line, which could do anything")
    for path in paths:
        use.path(Word(path), "maybe")
    use.path(Word("."), "maybe")
    return use.note(Risk.CHECK, "runs a snippet that only reads and prints")


def _module(use: Use, operands: list[Word], judge: special.Judge) -> Word:
    module = operands[0].text
    use.note(Risk.CHECK, "loads modules from the project")
    if f"-m:{module}" in RULES or module in RULES:
        return judge(use.on([operands[0].saying(module if module in RULES else f"-m:{module}"), *operands[1:]]))
    if module.partition(".")[0] in snippets.STANDARD_MODULES or module.partition(".")[0] in RULES:
        return use.note(Risk.UNCLEAR, f"runs the module {module[:60]}, which Interlock has no rule for")
    special.script(use, operands[0].saying(module.replace(".", "/")), shell=False)
    return judge(use.on([Word(f"./{PROJECT_PROGRAM.names}"), *operands[1:]]))


def _paths_read(language: str, code: str) -> list[str] | None:
    """The strings that may be paths, or None unless the code is made of harmless names alone."""
    if language == "python":
        return _python(code)
    if language == "perl" and _PERL_EDIT.fullmatch(code) and not re.search(r"[@$]\{\s*[^\w\s]|\(\?+\{", code):
        return []
    strings = [single or double for single, double in _STRING.findall(code)]
    bare = _STRING.sub("0", code)
    if re.search(r"[`\\<]|[\w)\]]\s*\[|/\S.*/", bare) or any(re.search(r"[#$@]\{|\\[xu0-7]", s) for s in strings):
        return None
    names = set(re.findall(r"(?<![\w$])[A-Za-z_$][\w$]*", bare))
    return strings if names <= snippets.SCRIPT_NAMES and "child_process" not in code else None


def _python(code: str) -> list[str] | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(code.replace("…", "x"))))
    except SyntaxError, ValueError, MemoryError:
        return None
    paths, names = [], Counter(node.id for node in nodes if isinstance(node, ast.Name))
    for node in nodes:
        if isinstance(node, ast.Attribute) and node.attr not in snippets.PYTHON_NAMES:
            return None
        if isinstance(node, ast.Name) and node.id in snippets.PYTHON_UNSAFE_BUILTINS:
            return None
        if isinstance(node, ast.ImportFrom) and any(alias.name not in snippets.PYTHON_NAMES for alias in node.names):
            # A name may be imported to see that it can be, but then nothing may be called with it.
            imported = {alias.asname or alias.name for alias in node.names}
            if "*" in imported or not names.keys().isdisjoint(imported):
                return None
        if isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] in snippets.PYTHON_OPENERS:
            values = [*node.args, *(keyword.value for keyword in node.keywords if keyword.arg != "encoding")]
            texts = [value.value for value in values if isinstance(value, ast.Constant)]
            if (
                len(texts) < len(values)
                or not set(texts[1:]) <= {"r", "rb", "rt"}
                or (isinstance(node.func, ast.Attribute) and node.func.attr == "open")
            ):
                return None
            paths += [str(text) for text in texts[:1]]
    called = sum(isinstance(node, ast.Call) and ast.unparse(node.func) == "open" for node in nodes)
    return paths if names["open"] == called else None  # Under another name, its arguments weren't checked.
