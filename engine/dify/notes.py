"""Dify's sticky notes, and the notes on what an app has besides its nodes."""

import re
from contextlib import suppress
from typing import Any

from engine.dify.app import App
from engine.dify.conversion import Conversion
from engine.dify.credentials import variable_name
from engine.flow.document import RawJson
from engine.redaction import REMOVED_SECRET
from engine.values import parse_json, to_json

_FEATURES = {
    "suggested_questions_after_answer": "follow-up questions",
    "speech_to_text": "speech to text",
    "text_to_speech": "text to speech",
    "sensitive_word_avoidance": "content moderation",
    "annotation_reply": "annotation replies",
    "more_like_this": "more like this",
}


def sticky_notes(app: App) -> list[RawJson]:
    """The notes on Dify's canvas as plain text, and notes with the start node's description and the greeting."""
    notes = []
    for note in app.notes:
        text, (x, y) = note.settings.text("text"), note.position
        with suppress(ValueError):
            text = _plain_text(parse_json(text)).strip() if text.startswith('{"root"') else text
        left, top = app.nodes[note.parent].position if note.parent in app.nodes else (0, 0)
        author = note.settings.text("author") if note.settings.get("showAuthor") else ""
        notes.append({"text": f"{text}\n\n— {author}" if author else text, "position": [x + left, y + top]})
    questions = [f"- {question}" for question in app.features.items("suggested_questions") if question]
    x, y = app.start.position
    if description := app.start.settings.text("desc").strip():
        notes.append({"text": description, "position": [x, y + 160]})
    if greeting := "\n".join([app.features.text("opening_statement"), *questions]).strip():
        notes.append({"text": f"Greeting\n\n{greeting}", "position": [x, y + 160]})
    return notes


def note_features(conversion: Conversion) -> None:
    """Note the app's models, and what it has that no flow file holds."""
    app, features = conversion.app, conversion.app.features
    if app.start.type == "trigger-schedule":
        when = app.start.settings.text("cron_expression") or app.start.settings.text("frequency")
        conversion.note(f'Dify ran it on the schedule "{when}". Publish the flow, and give it a schedule.')
    elif app.start.type == "trigger-webhook":
        conversion.note("Dify ran it from a webhook. Publish the flow, and give it a webhook.")
    if features.text("opening_statement").strip():
        conversion.note("The opening statement is in a sticky note. When you share the flow, make it the greeting.")
    if unused := [name for key, name in _FEATURES.items() if features.is_on(key)]:
        conversion.note(f"These features of the app have no equal, and are left out: {', '.join(unused)}.")
    external = [field for field in app.start.settings.sections("variables") if "external" in field.text("type")]
    for name in [tool.text("variable") for tool in (*external, *features.sections("external_data_tools"))]:
        conversion.note(f'Dify fetched "{name}" from an API extension. Give it as an input, or add an http node.')
    if known := [model for model, provider in conversion.models.items() if not provider]:
        conversion.note(f"Connect these models in Settings, or choose others: {', '.join(known)}.")
    if others := [f"{model} (from {provider})" for model, provider in conversion.models.items() if provider]:
        conversion.note(f"Connect these models as OpenAI-compatible ones, or choose others: {', '.join(others)}.")


def note_other_credentials(conversion: Conversion) -> None:
    """Note the keys that were taken out of something that is no node, unless a node's note has named their secret."""
    app, said = conversion.app, " ".join(conversion.notes())
    for value in filter(REMOVED_SECRET.fullmatch, app.environment.values()):
        if not re.search(rf"secret set {(name := variable_name(value))}\b", said):
            conversion.note(f'A secret variable was not copied. If a request needs it, set up the secret "{name}".')
    others = [app.about.raw, app.start.settings.raw, app.features.get("opening_statement")]
    if REMOVED_SECRET.search(to_json([*others, *(note.settings.raw for note in app.notes)])):
        conversion.note("A key or password in a note, a description or a field's default was not copied.")


def _plain_text(part: Any) -> str:
    """The text of a part of a note, which Dify keeps as a tree of the Lexical editor."""
    if not isinstance(part, dict):
        return ""
    children = part.get("children", [part.get("root")])
    text = str(part.get("text", "")) + "".join(map(_plain_text, children if isinstance(children, list) else []))
    match part.get("type"):
        case "link" | "autolink" if part.get("url") not in (None, text):
            return f"{text} ({part['url']})"
        case "listitem":
            return f"- {text}\n"
        case "paragraph" | "heading" | "quote" | "linebreak":
            return f"{text}\n"
    return text
