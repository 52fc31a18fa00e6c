"""The declaration of every event that a run emits: one TypedDict for each `type`, and `AnyEvent`, their union.

At run time an event is an `Event`, and `Event.typed` shows it to the type checker as one of these. The browser's types
are generated from this module, and a test validates real journals against it. Stored journals outlive releases, so a
new field is `NotRequired`, and no field is renamed.
"""

from typing import Any, Literal, NotRequired

from pydantic import JsonValue
from typing_extensions import TypedDict  # before Python 3.12, pydantic cannot validate the one in `typing`

JsonObject = dict[str, JsonValue]


class ErrorInfo(TypedDict):
    """Why a step or a run failed."""

    type: str
    node: str | None
    message: str


class TokenUsage(TypedDict):
    """The tokens that one model call used."""

    input: int
    output: int


class StateChanges(TypedDict):
    """A change to the run's state."""

    changes: JsonObject  # the variables that were replaced
    appended: NotRequired[dict[str, Any]]  # the new end of each long list or text that only grew
    removed: NotRequired[list[str]]


class ApprovalTerms(TypedDict):
    """An approval that an edited input needs before its step runs."""

    message: str
    approvers: NotRequired[list[str]]
    not_own: NotRequired[bool]
    quorum: NotRequired[int]
    invite: NotRequired[list[str]]
    mailbox: NotRequired[str]
    remind_after: NotRequired[float]


class Vote(TypedDict):
    """One person's yes towards a quorum."""

    by: str
    at: float
    comment: str
    invitee: NotRequired[str]  # the address whose link they used


class _Stored(TypedDict):
    """The fields of every event in the journal."""

    run: str
    seq: int  # counts from 1, without gaps
    time: float  # Unix time, in seconds
    inherited: NotRequired[bool]  # a fork copied it from the run that it was made from


class _OfStep(TypedDict):
    """The fields that say which step an event is about. See `paths.py`."""

    node: str
    path: str
    within: NotRequired[str]  # the ids of the `flow` nodes that lead to its sub-flow


class _OfStepOrRun(TypedDict, total=False):
    """The fields that an event has only if a step recorded it."""

    node: str
    path: str
    within: str
    key: str


class _Keyed(_Stored, _OfStep):
    """The fields of an event that its step looks up again on a resume."""

    key: str


class WorkflowStart(_Stored):
    """A session of work on the run begins. Only the first has `input` and `state`."""

    type: Literal["workflow_start"]
    rehearsal: bool
    input: NotRequired[JsonValue]
    state: NotRequired[JsonObject]
    headers: NotRequired[dict[str, str]]  # of the webhook's request that started the run
    upgraded: NotRequired[bool]  # a run from journal version 1 follows the present rules from here on
    starters: NotRequired[list[str | None]]  # in a fork: who started the runs that it descends from
    outputs: NotRequired[JsonObject]  # for a node that is tried alone: the outputs that it can read
    decisions: NotRequired[JsonObject]  # the decisions
    names: NotRequired[JsonObject]  # and the names that its frames gave it, such as `item`


class WorkflowEnd(_Stored):
    """A session of work ends, because the run has ended or paused."""

    type: Literal["workflow_end"]
    status: Literal["completed", "failed", "cancelled", "paused"]
    output: JsonValue
    error: ErrorInfo | None
    steps: int  # how many have finished
    until: NotRequired[float]  # when a wait will wake the run


class NodeStart(_Stored, _OfStep):
    """A step begins."""

    type: Literal["node_start"]
    kind: str
    input: JsonValue
    unrendered: NotRequired[bool]  # the node's `input` template failed, so this is the value that arrived
    edited: NotRequired[bool]  # in a fork or at a breakpoint: a person replaced the input
    sign_offs: NotRequired[list[ApprovalTerms]]  # the approvals to ask for before it runs
    signed: NotRequired[list[ApprovalTerms]]  # those to ask for again after another edit
    home: NotRequired[str]  # for a node that is tried alone: the `within` that it came from


class NodeEnd(_Stored, _OfStep):
    """A step ends, with `port` and `output`, or with `error`. A failure that was handled has all three."""

    type: Literal["node_end"]
    port: NotRequired[str]
    output: NotRequired[JsonValue]
    error: NotRequired[ErrorInfo]
    ports: NotRequired[list[str]]  # if it leaves by several
    parts: NotRequired[JsonObject]  # for a port, a value of its own in place of `output`
    rejected_by: NotRequired[str]  # the node at which a person said no
    scope: NotRequired[str]  # the item, call or sub-flow whose steps can read this output


class NodeSkip(_OfStep):
    """A resume passes over a finished step. Streamed, and not stored."""

    type: Literal["node_skip"]
    run: str


class Interrupt(_Stored, _OfStep):
    """A step waits for a person."""

    type: Literal["interrupt"]
    id: str
    kind: str  # approval, ask, tool, custom or breakpoint, unless a package's kind has its own
    message: str
    value: JsonValue
    editable: NotRequired[bool]
    schema: NotRequired[JsonObject | None]  # of the answer, or of a tool's arguments
    tool: NotRequired[str]
    expires: NotRequired[float]
    on_expiry: NotRequired[Literal["reject", "approve"]]
    approvers: NotRequired[list[str]]  # accounts, and groups as "@name"
    not_own: NotRequired[bool]
    quorum: NotRequired[int]
    choices: NotRequired[list[str]]
    invite: NotRequired[list[str]]  # mail addresses
    mailbox: NotRequired[str]
    remind_after: NotRequired[float]
    show: NotRequired[JsonValue]
    replaces: NotRequired[str]  # the interrupt whose value was edited into this one's
    approvals: NotRequired[list[Vote]]  # with `replaces`: the editor's yes
    to: NotRequired[Literal["visitor"]]  # for a question that is put to the run's visitor


class Decision(_Stored, _OfStep):
    """The interrupt with the same `id` was decided. An "edit" only leads to a new one, since others must see it too."""

    type: Literal["decision"]
    id: str
    decision: Literal["approve", "reject", "answer", "choose", "edit", "continue", "step"]
    comment: str
    by: str
    at: float
    value: NotRequired[JsonValue]  # an edit or an answer
    suggestion: NotRequired[JsonValue]  # with a refusal: what the value should have been
    expired: NotRequired[bool]
    choice: NotRequired[str]
    invitee: NotRequired[str]  # the address whose link was used
    approvals: NotRequired[list[Vote]]  # the yeses that made up a quorum, with this one last
    state: NotRequired[JsonObject]  # at a breakpoint: the variables that were edited
    breakpoints: NotRequired[list[list[str]]]  # and the addresses of the nodes to stop before from now on


class StateDelta(_Keyed, StateChanges):
    """A step changed the run's state."""

    type: Literal["state_delta"]
    ports: NotRequired[list[str]]  # with the key "save_as", these two complete the step's outcome
    parts: NotRequired[JsonObject | None]


class Progress(_Keyed):
    """How far a loop or a map has come."""

    type: Literal["progress"]
    unit: str
    count: int
    total: int


class ModelDelta(_OfStep):
    """A piece of a model's answer. Streamed, and not stored."""

    type: Literal["model_delta"]
    run: str
    text: str
    whole: NotRequired[bool]  # this replaces the text so far


class _ModelRequest(TypedDict):
    """The fields that say what a model was sent."""

    messages: list[dict[str, Any]]  # in OpenAI's form; only those that no earlier event holds
    remembered: int  # how many earlier messages went before them
    instructions: NotRequired[str]
    tools: NotRequired[list[str]]
    stage: NotRequired[str | None]


class ModelCall(_Keyed, _ModelRequest):
    """A model answered. The last of `messages` is its reply."""

    type: Literal["model_call"]
    model: str
    tokens: TokenUsage
    cost: float | None  # in US dollars, if the model's price is known
    seconds: float
    estimated: NotRequired[bool]  # the server did not count the tokens
    shared: NotRequired[bool]  # another run of its evaluation made the same call, and paid for it
    reasoning: NotRequired[str]
    left_out: NotRequired[int]  # how many old messages did not fit the model's window
    current: NotRequired[int]  # with `left_out`: how many of the last messages belong to this step


class ModelFailure(_Stored, _OfStep, _ModelRequest):
    """A model call got no answer."""

    type: Literal["model_failure"]


class ToolCall(_Keyed):
    """A tool that an agent called has given a `result` or an `error`."""

    type: Literal["tool_call"]
    tool: str
    arguments: JsonObject
    seconds: float
    result: NotRequired[JsonValue]
    error: NotRequired[str]


class EffectCall(_Stored, _OfStep):
    """A call to `Step.effect` has given a `result` or an `error`."""

    type: Literal["effect"]
    name: str
    request: JsonValue
    seconds: float
    key: NotRequired[str]  # with `result`, since one that failed is performed again
    result: NotRequired[JsonValue]
    error: NotRequired[ErrorInfo]


class Handoff(_Keyed):
    """An agent passed the conversation to another."""

    type: Literal["handoff"]
    to: str
    history: Literal["full", "summary", "last"]


class Verdict(_Keyed):
    """A critic, or an agent's checks, judged an answer."""

    type: Literal["verdict"]
    satisfactory: bool
    reason: str
    suggestions: NotRequired[str]


class Notice(_Stored, _OfStepOrRun):
    """Something that is no failure, but that the reader of the result should know."""

    type: Literal["notice"]
    message: str
    pin: NotRequired[str]  # the place of the node, if it gave its pin and did not run


class Log(_Stored, _OfStep):
    """What a step's code printed in one attempt."""

    type: Literal["log"]
    text: str


class Retry(_Stored, _OfStep):
    """A step, or one model call in it, failed and is tried again after `delay` seconds."""

    type: Literal["retry"]
    of: Literal["step", "call"]
    attempt: int
    delay: float
    message: str


class Memo(_Keyed):
    """A value that a step must see again on a resume, such as the result of an effect."""

    type: Literal["memo"]
    value: JsonValue
    delta: NotRequired[StateChanges]  # what a tool did to the state
    interrupts: NotRequired[int]  # for `ctx.once`: how many interrupts the tool had raised by then
    awaited: NotRequired[bool]  # and whether its work was async


class Clock(_Stored, _OfStep):
    """How much of its timeout a step had left when it was suspended."""

    type: Literal["clock"]
    left: float
    runs_until: float  # the timeout keeps running until this time; 0 if the step waits for a person


class Turns(_Stored, _OfStepOrRun):
    """Messages that are added to an agent's memory."""

    type: Literal["turns"]
    place: str  # of the node where the conversation began
    messages: list[dict[str, Any]]
    active: NotRequired[str | None]  # the agent that answered last
    skills: NotRequired[list[str]]  # those that are loaded


StoredEvent = (
    WorkflowStart
    | WorkflowEnd
    | NodeStart
    | NodeEnd
    | Interrupt
    | Decision
    | StateDelta
    | Progress
    | ModelCall
    | ModelFailure
    | ToolCall
    | EffectCall
    | Handoff
    | Verdict
    | Notice
    | Log
    | Retry
    | Memo
    | Clock
    | Turns
)
AnyEvent = StoredEvent | NodeSkip | ModelDelta
