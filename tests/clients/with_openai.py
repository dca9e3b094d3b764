"""OpenAI's own client against the server at argv[1]."""

import sys

import openai

client = openai.OpenAI(base_url=f"{sys.argv[1]}/v1", api_key=sys.argv[2])
assert [model.id for model in client.models.list()] == ["broken", "echo", "team"]

messages = [
    {"role": "system", "content": "Be brief."},
    {"role": "assistant", "content": None},
    {"role": "user", "content": [{"type": "text", "text": "Hi."}]},
]
reply = client.chat.completions.create(model="echo", messages=messages, temperature=0)
assert (reply.choices[0].message.content, reply.choices[0].finish_reason) == ("Hello.", "stop")
assert reply.usage.total_tokens > 0

with client.chat.completions.stream(model="echo", messages=messages) as stream:
    assert stream.get_final_completion().choices[0].message.content == "Hello."

parked = client.chat.completions.create(model="team", messages=messages)
assert f"{parked.id} is waiting for approval" in parked.choices[0].message.content

for model, stream, words in [
    ("absent", False, "no team"),
    ("broken", False, "script"),
    ("broken", True, "script"),
]:
    try:
        list(client.chat.completions.create(model=model, messages=messages, stream=stream))
    except openai.APIError as error:
        assert words in error.message, error
    else:
        raise AssertionError(f"{model} did not fail")
