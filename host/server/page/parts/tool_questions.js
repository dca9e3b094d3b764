// The questions that a tool asks during its call: a form, a page to visit, or a sign-in.

import { h } from "../lib/dom.js";
import { act } from "../state/actions.js";
import { draftOf } from "../state/drafts.js";
import { beginSignIn } from "../state/mcp_sign_in.js";
import { actionButton, bind, form, select } from "./controls.js";

/** @import { Run } from "../state/run.js" */
/** @import { Field, Question } from "../types.js" */
/** @typedef {(kind: string, content?: string) => Promise<unknown>} Reply */

/** @type {Record<string, string>} */
const INPUT_TYPES = {
  email: "email",
  uri: "url",
  date: "date",
  integer: "number",
  number: "number",
};

/** @param {Question} question */
export const isFromTool = ({ kind }) => kind === "form" || kind === "link" || kind === "sign_in";

/** @param {Run} run @param {Question} question @param {Reply} reply */
export function toolQuestion(run, question, reply) {
  const { id, kind, message, url = "" } = question;
  const decline = actionButton("Decline", id, () => reply("deny"));
  const props = { key: id, class: "question", "aria-label": "A question from a tool" };
  if (kind === "form") return valuesForm(question, props, reply, decline);

  const done = actionButton("I am done", id, () => reply("approve"));
  if (kind === "sign_in") {
    const signIn = () => beginSignIn(url.split("/").at(-1) ?? "", { run: run.id, question: id });
    return h(
      "section",
      props,
      h("p", {}, "The MCP server ", h("code", {}, question.server), " needs you to sign in."),
      h(
        "div",
        { class: "row" },
        actionButton("Sign in", id, signIn, { class: "primary" }),
        done,
        decline,
      ),
    );
  }
  const host = /^https?:\/\/([^/?#]+)/.exec(url)?.[1];
  return h(
    "section",
    props,
    h("p", {}, message),
    h("pre", {}, url),
    h(
      "div",
      { class: "row" },
      host && h("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, `Open ${host}`),
      done,
      decline,
    ),
  );
}

/**
 * @param {Question} question @param {import("../lib/dom.js").Props} props @param {Reply} reply
 * @param {import("../lib/dom.js").Child} decline
 */
function valuesForm({ id, message, schema }, props, reply, decline) {
  const fields = Object.entries(schema?.properties ?? {});
  const draft = draftOf(`question ${id}`);
  const defaults = Object.fromEntries(fields.map(([name, field]) => [name, field.default]));
  /** @type {() => Record<string, unknown>} */
  const values = () => ({ ...defaults, ...JSON.parse(draft.text || "{}") });
  const submit = async () => {
    // The server reads a number or a boolean from its text.
    const entered = Object.entries(values()).filter(([, value]) => value !== "" && value !== null);
    await reply("text", JSON.stringify(Object.fromEntries(entered)));
    draft.text = "";
  };
  const controls = fields.map(([name, field]) =>
    control(name, field, schema?.required?.includes(name) ?? false, values()[name], (value) => {
      draft.text = JSON.stringify({ ...values(), [name]: value });
    }),
  );
  return form(
    props,
    () => act(id, submit),
    h("p", {}, message),
    controls,
    h("div", { class: "row" }, h("button", { class: "primary" }, "Send"), decline),
  );
}

/**
 * @param {string} name @param {Field} field @param {boolean} required @param {unknown} value
 * @param {(value: unknown) => void} set
 */
function control(name, field, required, value, set) {
  const label = [field.title ?? name, field.description].filter(Boolean).join(": ");
  if (field.type === "array") {
    const chosen = Array.isArray(value) ? value : [];
    const boxes = choices(field.items ?? {}).map(([item, title]) => {
      const checked = chosen.includes(item);
      const onchange = () =>
        set(checked ? chosen.filter((other) => other !== item) : [...chosen, item]);
      return h("label", {}, h("input", { type: "checkbox", checked, onchange }), ` ${title}`);
    });
    return h("fieldset", { class: "row" }, h("legend", {}, label), boxes);
  }
  const tied = { ...bind(String(value ?? ""), set), required };
  const options =
    field.type === "boolean"
      ? [
          ["true", "Yes"],
          ["false", "No"],
        ]
      : choices(field);
  if (options.length > 0) return select(label, [["", ""], ...options], tied);
  const type = INPUT_TYPES[field.format ?? field.type ?? ""] ?? "text";
  const step = field.type === "number" ? "any" : undefined;
  const input = h("input", { type, step, min: field.minimum, max: field.maximum, ...tied });
  return h("label", { class: "field" }, h("span", {}, label), input);
}

/** Returns pairs of a value and its label. @param {Field} field @returns {string[][]} */
function choices(field) {
  const titled = field.oneOf ?? field.anyOf;
  if (titled)
    return titled.map((choice) => [String(choice.const), String(choice.title ?? choice.const)]);
  return (field.enum ?? []).map((item, index) => [
    String(item),
    String(field.enumNames?.[index] ?? item),
  ]);
}
