"""Reading a critic's verdict, from JSON or from English or Chinese words. What cannot be read is not a pass."""

import re
from contextlib import suppress
from typing import TypedDict

from pydantic import JsonValue

from engine.runtime.reading import json_in
from engine.values import as_text

_LABELS = {
    "verdict": "evaluation|verdict|result|assessment|satisfactory|评估结果|评价结果|评估|评价|结论|结果",
    "reason": "reasons?|reasoning|理由|原因",
    "suggestions": "(?:improvement )?suggestions?|feedback|改进建议|修改建议|建议",
}
_ANY_LABEL = re.compile(
    r"(?:^|(?<=[.。;；,，]))[ \t#>*\d.-]{0,8}(?:"
    + "|".join(f"(?P<{name}>{words})" for name, words in _LABELS.items())
    + r")\**[ ]?[:：]\**",
    re.IGNORECASE | re.MULTILINE,
)
# A yes has one of a few known forms, and is cancelled by any sign of doubt.
_YES = re.compile(
    r"^\W*(?:yes|true|pass(?:ed)?|是)\W*$"
    r"|(?:^|[.!\n]|\b(?:is|are|was|looks|seems)\b)[^\w-]{0,20}"  # unbounded, a row of dots takes quadratic time
    r"(?:(?:fully|entirely|very|quite|now) )?satisfactory\b(?!\")"
    r"|(?:满意|合格|通过)的?(?:[^\w“]|$)",
    re.IGNORECASE,
)
_DOUBT = (
    r"\b(?:not|no|never|hardly|barely|almost|nearly|partly|partially|than|from|if|once|until|would|could|be)\b|n['’]t\b"
)
_NO = re.compile(
    rf"(?:un|dis|non)-?satisf|(?:{_DOUBT})[^.\n]{{0,40}}satisfactory"
    rf"|satisfactory[ :*=-]{{1,4}}(?:no|false)\b|satisfactory ?\?"
    r'|"satisfactory(?:" ?:|"?$)'  # JSON that could not be read, as when it was cut off
    r"|[不未没难无否欠][^，。\n]{0,6}(?:满意|合格|通过)|^\W*(?:no|false|fail(?:ed)?|否)\W*$",
    re.IGNORECASE,
)
_LONGEST = 20_000


class Verdict(TypedDict):
    satisfactory: bool
    reason: str
    suggestions: str


def read_verdict(answer: JsonValue) -> Verdict:
    found = answer
    if isinstance(answer, str):
        with suppress(ValueError):
            found = json_in(answer)
    if isinstance(found, dict) and "satisfactory" in (parts := {key.lower(): value for key, value in found.items()}):
        has_passed = _passes(as_text(parts["satisfactory"]))
        if has_passed and isinstance(answer, str) and _says_no_round_its_json(answer):
            return {**_in_words(answer)[1], "satisfactory": False}
        reason, suggestions = _words(parts.get("reason")), _words(parts.get("suggestions"))
        return Verdict(satisfactory=has_passed, reason=reason, suggestions=suggestions)
    return _in_words(as_text(answer))[1]


def _says_no_round_its_json(text: str) -> bool:
    """Then the JSON is only quoted, perhaps from an answer that awards itself a pass."""
    before, after = text.partition("{")[0], text.rpartition("}")[2]
    return any(_NO.search(_in_words(words)[0]) for words in (before, after))


def _in_words(answer: str) -> tuple[str, Verdict]:
    """With the words that it was read from."""
    text = answer[:_LONGEST].strip()
    labels = list(_ANY_LABEL.finditer(text))
    ends = [label.start() for label in labels[1:]] + [len(text)]
    sections = {
        str(label.lastgroup): text[label.end() : end].strip()
        for label, end in reversed(list(zip(labels, ends, strict=False)))
    }
    judged = (
        sections["verdict"].partition("\n")[0]
        if "verdict" in sections
        else text[: labels[0].start()]
        if labels
        else text
    )
    return judged, Verdict(
        satisfactory=_passes(judged),
        reason=sections.get("reason", "" if labels else text),
        suggestions=sections.get("suggestions", ""),
    )


def _passes(words: str) -> bool:
    return bool(_YES.search(words)) and not _NO.search(words)


def _words(value: JsonValue) -> str:
    return "\n".join(map(as_text, value)) if isinstance(value, list) else as_text(value or "")
