"""From Settings to a run: an OAuth sign-in, an API's description, and one of its operations."""

import json

from playwright.sync_api import expect

from tests.support.editor import Editor
from tests.support.flows import node, raw
from tests.support.oauth_server import OAuthServer
from tests.support.processes import Studio
from tests.support.settings import open_settings

NOTE = {"type": "object", "required": ["text"], "properties": {"text": {"type": "string"}, "rank": {"type": "integer"}}}
ADD_NOTE = {"operationId": "addNote", "requestBody": {"content": {"application/json": {"schema": NOTE}}}}
DESCRIPTION = {"openapi": "3.1.0", "paths": {"/notes": {"get": {}}, "/echo": {"post": ADD_NOTE}}}


def test_an_operation_behind_oauth_is_set_up_and_called(built_site, home, page):
    editor = Editor(page)

    def fill(heading, form, fields):
        section = open_settings(page, heading)
        section.get_by_role("combobox").select_option(label=form)
        for label, value in fields.items():
            section.get_by_label(label, exact=True).fill(value)
        return section

    with OAuthServer() as provider, Studio(home, WAYLINE_ALLOW_HOSTS=provider.web.host) as studio:
        page.goto(f"{studio.url}/settings")
        endpoints = {"Authorization URL": f"{provider.url}/authorization", "Token URL": f"{provider.url}/token"}
        secrets = fill(
            "Secrets", "OAuth: sign in", endpoints | {"Name": "me", "Hosts": provider.url, "Client ID": "public"}
        )
        editor.button("Save secret").click()
        editor.button("Sign in: me").click()
        expect(secrets).to_contain_text("Signed in")

        apis = fill("APIs", "From a file", {"Name": "crm", "Secret": "me", "Base URL": provider.url})
        upload = {"name": "crm.json", "mimeType": "application/json", "buffer": json.dumps(DESCRIPTION).encode()}
        apis.locator("input[type=file]").set_input_files(upload)
        expect(apis.locator('[name="field.file"]')).not_to_have_value("")
        editor.button("Save API").click()
        expect(apis).to_contain_text("2 operations")

        page.goto(f"{studio.url}/flows/{studio.add(raw([node('api', 'call', api='crm')]))}")
        editor.ready().node("call").click()
        editor.field("Operations").fill("post echo")
        expect(page.get_by_text("1 found")).to_be_visible()
        page.get_by_role("list", name="Matching operations").get_by_role("button").click()
        editor.field("body.text").fill("{{ input }}")
        editor.field("body.rank").fill("3")
        editor.run("Hello")
        expect(editor.output()).to_contain_text("Bearer [secret]")
        assert json.loads(provider.requests_to("/echo")[0].body) == {"text": "Hello", "rank": 3}
        assert studio.log == ""
        page.goto("about:blank")
