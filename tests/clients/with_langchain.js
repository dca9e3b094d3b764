// Runs LangChain.js against the server at argv[2].

const assert = require("node:assert/strict");

const [url, apiKey] = process.argv.slice(2);

// LangChain downloads a tokenizer to count a stream's tokens. It gets an empty one here, so that
// the test reaches nothing but the server.
const realFetch = globalThis.fetch;
globalThis.fetch = async (target, options) => {
  if (String(target).startsWith(`${url}/`)) return realFetch(target, options);
  assert.match(String(target), /tiktoken/);
  return Response.json({ pat_str: "$^", special_tokens: {}, bpe_ranks: "" });
};

const { AIMessageChunk, HumanMessage } = require("@langchain/core/messages");
const { ChatOpenAI } = require("@langchain/openai");

/** @param {string} model @param {object} options */
function chatModel(model, options) {
  const configuration = { baseURL: `${url}/v1` };
  return new ChatOpenAI({ model, apiKey, configuration, maxRetries: 0, ...options });
}

/** @param {object} options */
async function checkChat(options) {
  const model = chatModel("echo", options);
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
  await checkChat({});
  await checkChat({ streaming: true });
  await checkChat({ useResponsesApi: true });

  // These make LangChain retry. The test that runs this script checks that no retry starts a run.
  const retrying = chatModel("slow", { timeout: 1000, maxRetries: 4 });
  assert.equal((await retrying.invoke("Hi.")).text, "It took a long time.");
  await assert.rejects(chatModel("broken", { maxRetries: 1 }).invoke("Hi."), /script/);
}

main();
