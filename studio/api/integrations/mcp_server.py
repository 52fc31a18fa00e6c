"""Published flows as MCP tools. There is one more, to look a run up, and none that decides anything."""

from asyncio import to_thread
from functools import partial
from typing import Any

from mcp import types
from mcp.server import Server, ServerRequestContext

from engine.errors import WaylineError
from engine.flow.reading import name_of
from engine.services import Principal
from engine.services.publishing import PublishedFlow
from studio import __version__
from studio.api.integrations.mcp_files import content_blocks, with_data_urls, with_files
from studio.api.integrations.receipts import Receipt
from studio.backend import services

WAIT_SECONDS = 50  # clients and proxies commonly give up after 60

_INSTRUCTIONS = (
    "Each tool but get_run starts a workflow. A workflow may pause for a person's decision, which cannot be made from "
    "here: give the user the link, and look the run up later with get_run. Calling the tool again starts another run."
)
_GET_RUN = types.Tool(
    name="get_run",  # no flow's name has an underscore
    title="Look up a run",
    description="How a run that was paused or still running stands now, with its answer if it has one.",
    input_schema={
        "type": "object",
        "properties": {"run": {"type": "string", "description": "The run's id."}},
        "required": ["run"],
    },
    output_schema=Receipt.model_json_schema(),
    annotations=types.ToolAnnotations(read_only_hint=True),
)


def create_server(principal: Principal) -> Server[Any]:
    return Server(
        "wayline",
        version=__version__,
        instructions=_INSTRUCTIONS,
        on_list_tools=partial(_list_tools, principal),
        on_call_tool=partial(_call_tool, principal),
    )


async def _list_tools(
    principal: Principal, _context: ServerRequestContext[Any], _params: object
) -> types.ListToolsResult:
    tools = await to_thread(lambda: [_as_tool(flow) for flow in services().publishing.all(principal)])
    return types.ListToolsResult(tools=[*tools, _GET_RUN])


async def _call_tool(
    principal: Principal, _context: ServerRequestContext[Any], call: types.CallToolRequestParams
) -> types.CallToolResult:
    arguments = call.arguments or {}
    try:
        run = (
            _run_id_argument(arguments)
            if call.name == _GET_RUN.name
            else await _start_run(principal, call.name, arguments)
        )
        receipt = Receipt.of(await services().runs.wait(principal, run, WAIT_SECONDS))
        files = await to_thread(services().files.referenced_by, principal, run, receipt.output)
        blocks = await to_thread(list, content_blocks(run, files))
    except WaylineError as error:  # as a result, so that the model can read it and put it right
        return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
    is_unfinished = receipt.status in ("running", "paused")
    text = receipt.text + ("\nDo not start it again. Call get_run later for the answer." if is_unfinished else "")
    return types.CallToolResult(
        content=[types.TextContent(text=text), *blocks],
        structured_content=receipt.model_dump(mode="json"),
        is_error=receipt.has_no_answer,
    )


async def _start_run(principal: Principal, name: str, arguments: dict[str, Any]) -> str:
    flow = await to_thread(services().publishing.find, principal, name)
    takes_fields = await to_thread(lambda: flow.takes_fields)
    if not (takes_fields or "input" in arguments):
        raise WaylineError(f'{flow.name} needs the argument "input".')
    input = await to_thread(with_files, arguments if takes_fields else arguments["input"], flow.document.input_schema)
    return await services().runs.start_published(principal, flow, input, origin="mcp")


def _run_id_argument(arguments: dict[str, Any]) -> str:
    if isinstance(run := arguments.get("run"), str) and run.isalnum() and len(run) <= 64:
        return run
    raise WaylineError('get_run needs the argument "run": the id that a workflow\'s tool gave.')


def _as_tool(flow: PublishedFlow) -> types.Tool:
    title, schema = name_of(flow.flow), with_data_urls(flow.document.input_schema or {"type": "string"})
    if not flow.takes_fields:  # a tool's arguments are always an object
        at_the_top = {key: schema.pop(key) for key in ("$schema", "$defs", "definitions") if key in schema}
        schema = {"type": "object", "properties": {"input": schema}, "required": ["input"], **at_the_top}
    return types.Tool(
        name=flow.name,
        title=title,
        description=flow.document.description or f'Runs the workflow "{title}".',
        input_schema=schema,
        output_schema=_GET_RUN.output_schema,
    )
