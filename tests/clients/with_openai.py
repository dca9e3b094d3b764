"""Runs OpenAI's own client against the server at argv[1]."""

import base64
import sys
from collections.abc import Callable
from typing import Any

import openai

# Strict validation checks every reply and event against the client's types.
client = openai.OpenAI(base_url=f"{sys.argv[1]}/v1", api_key=sys.argv[2], _strict_response_validation=True)
assert [model.id for model in client.models.list()] == ["broken", "echo", "slow", "team"]
assert client.models.retrieve("echo").id == "echo"


def assert_fails(call: Callable[[], object], expected: str) -> None:
    try:
        call()
    except openai.APIError as error:
        assert expected in error.message, error
    else:
        raise AssertionError(f"it did not fail with {expected!r}")


assert_fails(lambda: client.models.retrieve("absent"), "no team")

# Chat Completions

table = {"filename": "sales.csv", "file_data": base64.b64encode(b"tea,3").decode()}
messages = [
    {"role": "system", "content": "Be brief."},
    {"role": "assistant", "content": None},
    {"role": "user", "content": [{"type": "text", "text": "Hi."}, {"type": "file", "file": table}]},
]
reply = client.chat.completions.create(model="echo", messages=messages, temperature=0)
assert (reply.choices[0].message.content, reply.choices[0].finish_reason) == ("Hello.", "stop")
assert reply.usage.total_tokens > 0

with client.chat.completions.stream(model="echo", messages=messages) as stream:
    message = stream.get_final_completion().choices[0].message
    assert (message.role, message.content) == ("assistant", "Hello.")

waiting = client.chat.completions.create(model="team", messages=messages)
assert f"{waiting.id} is waiting for approval" in waiting.choices[0].message.content


def complete(model: str, text: str, **options: Any) -> Any:
    return client.chat.completions.create(
        model=model, messages=[{"role": "user", "content": text}], **options
    )


assert_fails(lambda: complete("absent", "Hi."), "no team")
assert_fails(lambda: complete("broken", "One."), "script")
assert_fails(lambda: list(complete("broken", "Two.", stream=True)), "script")

# Responses

response = client.responses.create(model="echo", instructions="Be brief.", input="Hi.")
assert (response.output_text, response.status) == ("Hello.", "completed")
assert response.usage.total_tokens > 0

with client.responses.stream(model="echo", input="Hi.") as stream:
    events = list(stream)
    response = stream.get_final_response()
assert [event.sequence_number for event in events] == list(range(len(events)))
assert [event.delta for event in events if event.type == "response.output_text.delta"] == ["Hello."]
assert (response.output[0].summary[0].text, response.output_text) == ("ann: Hello.\n\n", "Hello.")

history = [*response.output, {"role": "user", "content": [{"type": "input_file", **table}]}]
assert client.responses.create(model="echo", input=history).output_text == "Hello."

assert_fails(lambda: client.responses.create(model="broken", input="Three."), "script")
assert_fails(lambda: list(client.responses.create(model="broken", input="Four.", stream=True)), "script")

# These make the client retry. The test that runs this script checks that no retry starts a run.

client = client.with_options(timeout=1, max_retries=8)
assert complete("slow", "One.").choices[0].message.content == "It took a long time."
assert client.responses.create(model="slow", input="Two.").output_text == "It took a long time."
