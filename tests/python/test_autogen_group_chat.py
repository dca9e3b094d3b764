"""A `GroupChat` of AutoGen 0.2."""

import autogen
import folkmoot
import pytest
from folkmoot.autogen import convert
from support import of_type, said, speakers


@pytest.fixture
def config(provider):
    def make(name, **options):
        entry = {"model": name, "base_url": provider.url, "api_key": "none", "price": [0, 0], **options}
        return {"config_list": [entry], "cache_seed": None}

    return make


@pytest.fixture
def assistants(config):
    return lambda names: [autogen.AssistantAgent(name, llm_config=config(name)) for name in names.split()]


def proxy(name="admin", **options):
    return autogen.UserProxyAgent(
        name, **{"human_input_mode": "NEVER", "code_execution_config": False, **options}
    )


def by_content(last_speaker, groupchat):
    if last_speaker.name == "admin":
        return groupchat.agent_by_name("cy")
    return None if groupchat.messages[-1]["content"].startswith("bob") else "auto"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (lambda agents: {"speaker_selection_method": "round_robin"}, "ann bob cy admin"),
        (lambda agents: {"allow_repeat_speaker": False}, "bob ann cy bob"),
        (lambda agents: {"speaker_selection_method": by_content}, "cy bob"),
        (
            lambda agents: {
                "speaker_selection_method": "random",
                "allowed_or_disallowed_speaker_transitions": {agents[0]: [agents[3]], agents[3]: [agents[1]]},
                "speaker_transitions_type": "allowed",
            },
            "cy ann",
        ),
    ],
)
def test_speakers_are_chosen_as_in_autogen(options, expected, assistants, config, provider):
    def make():
        provider.replies["manager"] = ["bob", "ann", "cy", "bob"]
        agents = [proxy(default_auto_reply="Go on."), *assistants("ann bob cy")]
        chat = autogen.GroupChat(agents, [], max_round=5, **options(agents))
        return autogen.GroupChatManager(chat, llm_config=config("manager"), silent=True)

    manager = make()
    manager.groupchat.agents[0].initiate_chat(manager, message="Begin.", silent=True)
    original = [message["name"] for message in manager.groupchat.messages[1:]]
    manager = make()
    assert speakers(convert(manager).run_sync("Begin.")) == original == expected.split()
    assert manager.groupchat.messages == []


@pytest.mark.parametrize(("options", "model"), [({}, "openai/ann"), ({"top_p": 0.5}, "program/llm_config")])
def test_a_registered_function_is_a_tool_of_its_caller(options, model, config, provider):
    stock = {"tea": 41}

    def count(item: str) -> int:
        return stock[item]

    provider.replies["ann"] = [("count", {"item": "tea"}), "We have 41. TERMINATE"]
    admin = proxy(is_termination_msg=lambda message: message["content"].endswith("TERMINATE"))
    ann = autogen.AssistantAgent("ann", llm_config=config("ann", **options))
    autogen.register_function(count, caller=ann, executor=admin, description="Counts an item.")
    result = convert(autogen.GroupChat([admin, ann], [], speaker_selection_method="round_robin")).run_sync(
        "Tea?"
    )
    assert (of_type(result, "tool_result")[0].content, said(result)) == (
        "41",
        [("ann", "We have 41. TERMINATE")],
    )
    assert result.events[0].models == [model]
    assert provider.requests[0]["tools"][0]["function"]["description"] == "Counts an item."


def test_reply_functions_and_hooks_are_kept(assistants, provider):
    admin = proxy("user")
    replies = iter(["Mine.", None])
    admin.register_reply([autogen.Agent, None], lambda *args, **kwargs: (True, next(replies)))
    [ann] = assistants("ann")
    ann.register_hook("process_message_before_send", lambda message, **_: message.upper())
    autogen.register_function(lambda: "pong", caller=ann, executor=admin, name="ping", description="Answers.")
    provider.replies["ann"] = [("ping", {}), "first", "second"]
    result = convert(autogen.GroupChat([admin, ann], [], speaker_selection_method="round_robin")).run_sync(
        "Begin."
    )
    assert said(result) == [("ann", "FIRST"), ("User", "Mine."), ("ann", "SECOND"), ("User", "")]
    assert (of_type(result, "tool_result")[0].content, result.stop.kind) == ("pong", "complete")


def test_code_runs_in_the_sandbox_and_replies_are_limited(assistants, provider):
    provider.replies["ann"] = ["```python\nimport sys\nprint(sys.platform)\n```"]
    admin = proxy(code_execution_config={"use_docker": False}, max_consecutive_auto_reply=1)
    chat = autogen.GroupChat([admin, *assistants("ann")], [], speaker_selection_method="round_robin")
    result = convert(chat).run_sync("Begin.")
    assert speakers(result) == ["ann", "admin", "ann"]
    assert "wasi" in result.messages[2].text


def test_auto_needs_the_manager(assistants):
    with pytest.raises(folkmoot.TeamError, match="convert the GroupChatManager"):
        convert(autogen.GroupChat(assistants("ann bob"), []))
