"""The models that the picker offers."""

import subprocess
import sys

import pytest

from engine.connectors.models.catalog import catalog_entry
from engine.connectors.models.connection import ModelConnection
from engine.connectors.models.facts import ModelFacts, facts_of
from engine.connectors.models.loading import load_litellm
from engine.connectors.models.providers import PROVIDERS
from engine.services import LOCAL_USER as ADMIN
from engine.services import Principal, Services
from engine.store import open_store
from tests.support.flows import raw, text

EDITOR = Principal("lee", "editor")


@pytest.mark.parametrize("provider", ["openai", "anthropic", "gemini", "azure", "bedrock", "vertex"])
def test_the_facts_are_those_that_a_run_uses(provider):
    name = f"{PROVIDERS[provider].prefix}/{PROVIDERS[provider].example}"
    facts, entry = facts_of(name), catalog_entry(load_litellm(), name)
    assert facts.input_price == pytest.approx(entry["input_cost_per_token"] * 1e6)
    assert facts.output_price == pytest.approx(entry["output_cost_per_token"] * 1e6)
    assert (facts.context_window, facts.tools) == (entry["max_input_tokens"], True)


@pytest.mark.parametrize("name", ["openai/my-own", "groq/claude-haiku-4-5", "sample_spec", "/", "ollama_chat/gpt-4o"])
def test_nothing_is_guessed(name):
    assert facts_of(name) == ModelFacts()


def test_the_facts_are_read_without_importing_litellm():
    code = "import sys; from engine.connectors.models.facts import facts_of as f; "
    code += "assert f('anthropic/claude-haiku-4-5').images and 'litellm' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_flow_is_offered_the_models_of_its_project(database, monkeypatch):
    monkeypatch.delenv("WAYLINE_MODEL", raising=False)
    services, store = Services(database), open_store(database)
    flow = services.flows.create(EDITOR, raw([text("a")])).id
    assert services.models.for_flow(EDITOR, flow).models == []
    others = {"vectors": {"is_embedding": True}, "ranks": {"is_reranker": True}, "payroll": {}}
    for name, more in {"own": {"context_window": 9000}, **others}.items():
        store.connections.save(ModelConnection.create("compatible", name, "http://127.0.0.1:9/v1", **more))
    services.projects.add(ADMIN, "payroll")
    services.projects.keep_connection_to(ADMIN, "model", "openai/payroll", ["payroll"])

    offered = services.models.for_flow(EDITOR, flow, "openai/payroll")
    assert [(one.name, one.facts) for one in offered.models] == [("openai/own", ModelFacts(context_window=9000))]
    assert (offered.default, offered.may_connect) == ("openai/own", False)
    assert "restricted to other projects" in offered.typed.problem
    assert [one.name for one in services.models.all(ADMIN, purpose="embedding").models] == ["openai/vectors"]
    assert [one.name for one in services.models.for_flow(EDITOR, flow, purpose="reranking").models] == ["openai/ranks"]
    assert [one.name for one in services.models.all(ADMIN).models] == ["openai/payroll", "openai/own"]
