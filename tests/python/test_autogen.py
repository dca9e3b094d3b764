"""Live teams of AutoGen 0.7, with everything that an export loses."""

import asyncio
import copy
import http.server
import json
import threading

import folkmoot
import pydantic
import pytest
from autogen_agentchat import conditions
from autogen_agentchat.agents import AssistantAgent, BaseChatAgent, CodeExecutorAgent, UserProxyAgent
from autogen_agentchat.base import Response
from autogen_agentchat.messages import HandoffMessage, StopMessage, StructuredMessage, TextMessage
from autogen_agentchat.teams import (
    DiGraphBuilder,
    GraphFlow,
    MagenticOneGroupChat,
    RoundRobinGroupChat,
    SelectorGroupChat,
    Swarm,
)
from autogen_core import FunctionCall
from autogen_core.memory import ListMemory, MemoryContent
from autogen_core.model_context import UnboundedChatCompletionContext
from autogen_core.models import CreateResult, RequestUsage
from autogen_core.tools import BaseTool
from autogen_ext.code_executors.local import LocalCommandLineCodeExecutor
from autogen_ext.models.anthropic import AnthropicChatCompletionClient
from autogen_ext.models.ollama import OllamaChatCompletionClient
from autogen_ext.models.openai import AzureOpenAIChatCompletionClient, OpenAIChatCompletionClient
from autogen_ext.models.replay import ReplayChatCompletionClient
from autogen_ext.tools.http import HttpTool
from folkmoot.autogen import _clients, convert
from support import of_type, said, speakers

INFO = {
    "vision": False,
    "function_calling": True,
    "json_output": True,
    "structured_output": True,
    "family": "unknown",
}


@pytest.fixture
def client(provider):
    def make(name, **options):
        return OpenAIChatCompletionClient(
            model=name, base_url=provider.url, api_key="none", model_info=INFO, **options
        )

    return make


@pytest.fixture
def assistants(client):
    return lambda names: [AssistantAgent(name, client(name)) for name in names.split()]


class Says(BaseChatAgent):
    """Returns these messages in order, and notes what it is given."""

    produced_message_types = (TextMessage, StopMessage, HandoffMessage)

    def __init__(self, name, *messages):
        super().__init__(name, "Says things.")
        self.messages = messages
        self.heard = []

    async def on_messages(self, messages, cancellation_token):
        self.heard.append([message.to_text() for message in messages])
        return Response(chat_message=self.messages[(len(self.heard) - 1) % len(self.messages)])

    async def on_reset(self, cancellation_token):
        self.heard = []


class Counter(BaseChatAgent):
    produced_message_types = (TextMessage,)
    count = 0

    async def on_messages(self, messages, cancellation_token):
        self.count += 1
        await asyncio.sleep(0)
        return Response(chat_message=TextMessage(source=self.name, content=f"count {self.count}"))

    async def on_reset(self, cancellation_token):
        self.count = 0

    async def save_state(self):
        return {"count": self.count}

    async def load_state(self, state):
        self.count = state["count"]


def test_selector_and_candidate_functions_bind_as_in_autogen(client, assistants, provider):
    def make():
        provider.replies["selector"] = ["cy", "bob"]

        async def candidates(messages):
            return ["bob", "cy"]

        return SelectorGroupChat(
            assistants("ann bob cy"),
            client("selector"),
            selector_func=lambda messages: "ann" if len(messages) < 3 else None,
            candidate_func=candidates,
            max_turns=4,
        )

    original = [message.source for message in asyncio.run(make().run(task="Begin.")).messages[1:]]
    assert speakers(convert(make()).run_sync("Begin.")) == original == ["ann", "ann", "cy", "bob"]


def test_the_model_may_not_repeat_a_speaker_that_the_function_leaves_to_it(client, assistants):
    team = SelectorGroupChat(
        assistants("ann bob"),
        client("selector"),
        selector_func=lambda chat: None if chat[1:] else "bob",
        max_turns=3,
    )
    assert speakers(convert(team).run_sync("Begin.")) == ["bob", "ann", "bob"]


class Review(pydantic.BaseModel):
    approved: bool


def test_an_edges_function_gets_the_structured_message(client, assistants, provider):
    provider.replies["judge"] = ['{"approved": false}', '{"approved": true}']
    writer, printer = assistants("writer printer")
    judge = AssistantAgent("judge", client("judge"), output_content_type=Review)
    builder = DiGraphBuilder().add_node(writer).add_node(judge).add_node(printer).set_entry_point(writer)
    builder.add_edge(writer, judge).add_edge(
        judge, printer, condition=lambda message: message.content.approved
    )
    builder.add_edge(judge, writer, condition=lambda message: not message.content.approved)
    team = GraphFlow(
        builder.get_participants(),
        builder.build(),
        max_turns=9,
        custom_message_types=[StructuredMessage[Review]],
    )
    result = convert(team).run_sync("Write.")
    assert speakers(result) == ["writer", "judge", "writer", "judge", "printer"]
    assert result.output == Review(approved=True)


class Query(pydantic.BaseModel):
    item: str


class Lookup(BaseTool[Query, Review]):
    def __init__(self):
        super().__init__(Query, Review, "lookup", "Looks an item up.")

    async def run(self, args, cancellation_token):
        if args.item != "tea":
            raise ValueError("no such item")
        return Review(approved=True)


def test_a_tool_subclass_gives_what_it_gives_in_autogen(client, provider, caplog):
    provider.replies["ann"] = [("lookup", {"item": "tea", "extra": 1}), ("lookup", {"item": "gin"})]
    team = RoundRobinGroupChat([AssistantAgent("ann", client("ann"), tools=[Lookup()])], max_turns=2)
    assert said(convert(team).run_sync("Look.")) == [("ann", '{"approved": true}'), ("ann", "no such item")]
    assert "Traceback" in caplog.text


def test_an_http_tool_is_called_in_the_program(client, provider):
    class Echo(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(self.path.encode())

    schema = {"type": "object", "properties": {"item": {"type": "string"}}, "required": ["item"]}
    provider.replies["ann"] = [("look", {"item": "tea"})]
    with http.server.HTTPServer(("127.0.0.1", 0), Echo) as site:
        threading.Thread(target=site.handle_request, daemon=True).start()
        tool = HttpTool("look", "127.0.0.1", site.server_port, schema, path="/items/{item}", method="GET")
        agent = AssistantAgent("ann", client("ann"), tools=[tool])
        assert convert(agent).run_sync("Look.").answer == "/items/tea"


def test_a_client_of_any_kind_is_called_with_autogens_messages():
    def add(a: int, b: int) -> int:
        """Adds."""
        return a + b

    call = FunctionCall("1", '{"a": 1, "b": 2}', "add")
    first = CreateResult(
        finish_reason="function_calls", content=[call], usage=RequestUsage(5, 2), cached=False
    )
    replay = ReplayChatCompletionClient([first, "It is 3."], model_info=INFO)
    agent = AssistantAgent("ann", replay, tools=[add], reflect_on_tool_use=True, system_message="Add.")
    assert convert(agent).run_sync("1 + 2?").answer == "It is 3."
    kinds = [message.type for message in replay.create_calls[1]["messages"]]
    assert kinds == ["SystemMessage", "UserMessage", "AssistantMessage", "FunctionExecutionResultMessage"]
    assert replay.create_calls[0]["tools"][0]["name"] == "add"


def test_a_streaming_client_streams():
    agent = AssistantAgent("ann", ReplayChatCompletionClient(["Snow falls."]), model_client_stream=True)

    async def main():
        return [event.text async for event in convert(agent).stream("Begin.") if event.type == "text_delta"]

    assert "".join(asyncio.run(main())) == "Snow falls."


def test_a_client_is_native_unless_it_would_lose_a_setting(client, provider):
    def model_of(client):
        return convert(AssistantAgent("ann", client)).run_sync("Begin.").events[0].models

    assert model_of(client("m", temperature=0.5)) == ["openai/m"]
    assert provider.requests[0]["temperature"] == 0.5
    assert model_of(client("m", default_query={"tenant": "a"})) == ["autogen/m"]


@pytest.mark.parametrize(
    "client",
    [
        AnthropicChatCompletionClient(model="m", api_key="key", model_info=INFO),
        AzureOpenAIChatCompletionClient(
            model="m",
            api_key="key",
            azure_endpoint="http://127.0.0.1:1",
            api_version="2024-10-21",
            model_info=INFO,
        ),
        OllamaChatCompletionClient(model="m", model_info=INFO),
    ],
)
def test_the_other_providers_clients_are_native(client, monkeypatch):
    monkeypatch.delattr(_clients, "ClientFunction")
    assert convert(AssistantAgent("ann", client)).name == "ann"


def test_a_memory_is_asked_at_each_turn(client, provider):
    memory = ListMemory()
    team = convert(AssistantAgent("ann", client("ann"), memory=[memory], system_message="Help."))
    asyncio.run(memory.add(MemoryContent(content="She likes tea.", mime_type="text/plain")))
    team.run_sync("Begin.")
    system = provider.requests[0]["messages"][0]["content"]
    assert system.startswith("Help.")
    assert "She likes tea." in system


def test_an_assistant_with_a_context_of_its_own_runs_as_itself(client, provider):
    class Forgetful(UnboundedChatCompletionContext):
        async def get_messages(self):
            return self._messages[-1:]

    members = [AssistantAgent(name, client(name), model_context=Forgetful()) for name in ("ann", "bob")]
    result = convert(RoundRobinGroupChat(members, max_turns=3)).run_sync("Begin.")
    assert result.answer == "ann 2"
    assert [message["content"] for message in provider.requests[2]["messages"][1:]] == ["bob 1"]


def test_an_agent_subclass_gets_new_messages_hands_off_and_stops(assistants):
    router = Says(
        "router",
        HandoffMessage(source="router", target="bob", content="Over to Bob."),
        StopMessage(source="router", content="Enough."),
    )
    bob = Says("bob", HandoffMessage(source="bob", target="router", content="Back."))
    team = Swarm([router, *assistants("ann"), bob], termination_condition=conditions.StopMessageTermination())
    result = convert(team).run_sync("Begin.")
    assert said(result) == [("router", "Over to Bob."), ("bob", "Back."), ("router", "Enough.")]
    assert router.heard == [["Begin."], ["Back."]]


def test_an_agents_state_belongs_to_its_run_and_outlives_the_object():
    def make():
        return convert(RoundRobinGroupChat([Counter("counter", "Counts.")], max_turns=3))

    async def main():
        team = make()
        return await asyncio.gather(*(team.run("Count.", session=session) for session in "ab"))

    for result in asyncio.run(main()):
        assert [text for _, text in said(result)] == ["count 1", "count 2", "count 3"]
    assert make().run_sync("Go on.", session="a").answer == "count 6"


def test_conditions_keep_their_functions_sources_and_signals(assistants):
    def turns(condition):
        team = convert(
            RoundRobinGroupChat(assistants("ann bob"), termination_condition=condition, max_turns=9)
        )
        return [team.run_sync("Begin.").turns for _ in range(2)]

    from_bob = conditions.FunctionalTermination(lambda messages: messages[-1].source == "bob")
    assert turns(conditions.TextMentionTermination("bob", sources=["ann"])) == [9, 9]
    assert turns(copy.copy(from_bob) | conditions.MaxMessageTermination(9)) == [2, 2]
    assert turns(copy.copy(from_bob) & conditions.MaxMessageTermination(4)) == [3, 3]
    external = conditions.ExternalTermination()
    external.set()
    assert turns(external) == [1, 9]
    with pytest.raises(folkmoot.TeamError, match="TokenUsageTermination"):
        turns(from_bob & conditions.TokenUsageTermination(5))


def test_a_user_proxy_called_user_keeps_its_input_function(client, assistants):
    members = [*assistants("ann"), UserProxyAgent("user", input_func=lambda prompt: "Typed.")]
    after = {"user": "ann", "ann": "user"}
    team = SelectorGroupChat(
        members, client("selector"), selector_func=lambda chat: after[chat[-1].source], max_turns=3
    )
    assert said(convert(team).run_sync("Begin.")) == [("ann", "ann 1"), ("User", "Typed."), ("ann", "ann 2")]


@pytest.mark.filterwarnings("ignore:.*(LocalCommandLine|approval)")
def test_a_local_executor_becomes_the_sandbox(assistants, provider, caplog):
    provider.replies["ann"] = ["```python\nimport sys\nprint(sys.platform)\n```"]
    runner = CodeExecutorAgent("runner", code_executor=LocalCommandLineCodeExecutor())
    result = convert(RoundRobinGroupChat([*assistants("ann"), runner], max_turns=2)).run_sync("Begin.")
    assert of_type(result, "tool_result")[0].content == "wasi"
    assert "code runs in the sandbox" in caplog.text


def test_the_original_team_is_left_as_it_was(assistants):
    team = RoundRobinGroupChat(assistants("ann bob"), max_turns=2)
    before = team.dump_component().config
    convert(team).run_sync("Begin.")
    assert team.dump_component().config == before
    assert [message.content for message in asyncio.run(team.run(task="Again.")).messages] == [
        "Again.",
        "ann 2",
        "bob 2",
    ]


def test_a_magentic_one_team_plans_and_answers(assistants):
    answers = {
        "is_request_satisfied": True,
        "is_in_loop": False,
        "is_progress_being_made": True,
        "next_speaker": "ann",
        "instruction_or_question": "",
    }
    review = json.dumps({key: {"reason": "", "answer": answer} for key, answer in answers.items()})
    lead = ReplayChatCompletionClient(["Facts.", "Plan.", review, "Done."])
    result = convert(MagenticOneGroupChat(assistants("ann"), lead)).run_sync("Begin.")
    assert (result.answer, result.stop.kind) == ("Done.", "complete")


def test_what_cannot_be_converted_says_so(assistants):
    class Relay(RoundRobinGroupChat):
        pass

    with pytest.raises(folkmoot.TeamError, match="Relay cannot be converted"):
        convert(Relay(assistants("ann")))
    with pytest.raises(TypeError, match="not a dict"):
        convert({})
