"""Dify's Python, as code for the sandbox, which has only a part of the language and of its library."""

import re

from engine import limits
from engine.dify.settings import Unconvertible
from engine.sandbox.code.client import analyse

# An unclosed string runs to the end, so that no part of damaged code is read twice.
COMMENT_OR_STRING = re.compile(
    r"""#[^\n]*+|(?P<prefix>\b(?i:f|fr|rf))?(?P<quote>'{3}|"{3}|'|")(?:\\.|(?!(?P=quote)).)*+(?P=quote)?""", re.DOTALL
)
_IMPORT = re.compile(
    r"^(?P<indent>[ \t]*+)(?P<from>from [\w.]++ )?import (?P<names>[\w., ]++|\([\w,\s]++\) *+)$", re.MULTILINE
)
_DELETE = re.compile(r"(?<![\w.])del +(?P<holder>[\w.]++(?:\[[^\[\]\n]*\])*?)\[(?P<key>[^\[\]:\n]+)\] *$", re.MULTILINE)
_UTC = re.compile(r"(?<=datetime\.)(?:utcnow|today|utc(?=fromtimestamp))")  # the sandbox's own clock is in UTC
_OUTSIDE = re.compile(r"(?<![\w.])open(?=\()|\bos\.(?!path\b)\w+")
_MISSING = {  # what the sandbox accepts, and then fails on
    "a function as the replacement in re.sub": r"\.sub\((?:[^\n]{0,200}?,)? *lambda\b",
    "a class that inherits from an exception": r"\bclass \w+\(\w*(?:Exception|Error)\)",
    **{
        name: rf"\b{re.escape(name)}\b"
        for name in ("re.subn", "re.VERBOSE", "JSONDecoder", "OrderedDict", "isocalendar", "maketrans", "format_map")
    },
}
_MISSING_ENCODING = re.compile(r"""\.(?:en|de)code\(\s*["'](?!utf|ascii)([\w-]+)""", re.IGNORECASE)


def sandbox_code(source: str) -> str:
    """The code, and a call of its `main` with the step's input. Raises Unconvertible."""
    code = source.replace("\r\n", "\n").strip("\n").rstrip() + "\n\n\nmain(**input)"
    if len(code) > limits.CODE_LENGTH:
        raise Unconvertible(f"Python code of over {limits.CODE_LENGTH:,} characters", "Make it a Python tool.")
    code = _with_equivalents(code)
    if analyse(code).errors and (errors := analyse(code := _without_unused_imports(code)).errors):
        if modules := dict.fromkeys(re.findall(r"No module named '(\w+)", " ".join(errors))):
            original = f"Python code that needs {', '.join(modules)}"
            raise Unconvertible(original, "Make it a Python tool, and put a tool node here, or use an http node.")
        raise Unconvertible("Python code that the sandbox cannot run", f"It {errors[0]} Mend it in a code node.")
    return code


def missing_features(code: str) -> list[str]:
    """What the code is seen to use that would fail when its line is reached."""
    bare = _bare_code(code)
    found = [name for name, pattern in _MISSING.items() if re.search(pattern, bare)]
    found += [f"the encoding {name}" for name in _MISSING_ENCODING.findall(code)]
    return list(dict.fromkeys([*_OUTSIDE.findall(bare), *found]))


def _bare_code(code: str) -> str:
    """The code with its comments and plain strings blanked. Everything else stays at its offset."""

    def blank(found: re.Match[str]) -> str:
        return found[0] if found["prefix"] else ("'" if found["quote"] else " ") * len(found[0])

    return COMMENT_OR_STRING.sub(blank, code)


def _with_equivalents(code: str) -> str:
    """The code with what the sandbox has in place of `del` and `utcnow`, and with `json`, which Dify imports for it."""
    for found in reversed([*_DELETE.finditer(_bare_code(code))]):
        holder, key = (code[slice(*found.span(part))] for part in ("holder", "key"))
        code = f"{code[: found.start()]}{holder}.pop({key}){code[found.end('key') + 1 :]}"
    for found in reversed([*_UTC.finditer(_bare_code(code))]):
        code = code[: found.start()] + ("" if found[0] == "utc" else "now") + code[found.end() :]
    bare = _bare_code(code)
    lacks_json = re.search(r"(?<![\w.])json\.", bare) and not re.search(r"\bimport [\w., ]{0,200}\bjson\b", bare)
    return f"import json\n{code}" if lacks_json else code


def _without_unused_imports(code: str) -> str:
    """The code without the imports that nothing uses, since a library that is only named is not needed."""
    bare = _bare_code(code)
    words = set(re.findall(r"(?<![\w.])\w+", _IMPORT.sub("", bare)))
    for statement in reversed([*_IMPORT.finditer(bare)]):
        names = [" ".join(name.split()) for name in statement["names"].strip("() ").split(",") if name.strip()]
        used = [name for name in names if name.split()[-1].partition(".")[0] in words]
        if used != names:
            line = f"{statement['from'] or ''}import {', '.join(used or names)}"
            kept = line if used else f"{'pass  ' if statement['indent'] else ''}# {line}"
            code = code[: statement.end("indent")] + kept + code[statement.start() + len(statement[0].rstrip()) :]
    return code
