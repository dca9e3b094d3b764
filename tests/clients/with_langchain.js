// LangChain.js against the server at argv[2].

const assert = require("node:assert/strict");

const [url, apiKey] = process.argv.slice(2);

// LangChain downloads a tokenizer to count a stream's tokens. It gets an empty one, and nothing
// but the server is reached.
const realFetch = globalThis.fetch;
globalThis.fetch = async (target, options) => {
  if (String(target).startsWith(`${url}/`)) return realFetch(target, options);
  assert.match(String(target), /tiktoken/);
  return Response.json({ pat_str: "$^", special_tokens: {}, bpe_ranks: "" });
};

const { AIMessageChunk, HumanMessage } = require("@langchain/core/messages");
const { ChatOpenAI } = require("@langchain/openai");

function chat(model, options) {
  const configuration = { baseURL: `${url}/v1` };
  return new ChatOpenAI({ model, apiKey, configuration, maxRetries: 0, ...options });
}

async function converse(options) {
  const model = chat("echo", options);
  const question = new HumanMessage("Hi.");
  assert.equal((await model.invoke([question])).text, "Hello.");

  let reply;
  for await (const chunk of await model.stream([question])) {
    reply = reply ? reply.concat(chunk) : chunk;
  }
  assert.ok(AIMessageChunk.isInstance(reply));
  assert.equal(reply.text, "Hello.");
  assert.ok(reply.usage_metadata.total_tokens > 0);

  const table = {
    type: "file",
    mimeType: "text/csv",
    data: btoa("tea,3"),
    metadata: { filename: "sales.csv" },
  };
  const next = new HumanMessage({ contentBlocks: [{ type: "text", text: "And this?" }, table] });
  assert.equal((await model.invoke([question, reply, next])).text, "Hello.");
}

async function main() {
  await converse({});
  await converse({ streaming: true });
  await converse({ useResponsesApi: true });

  // LangChain's own retries. The caller of this script counts the runs.
  const patient = chat("slow", { timeout: 1000, maxRetries: 4 });
  assert.equal((await patient.invoke("Hi.")).text, "It took a long time.");
  await assert.rejects(chat("broken", { maxRetries: 1 }).invoke("Hi."), /script/);
}

main();
