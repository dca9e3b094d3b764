//! A member that is shown only the tools that it has searched for.

use async_trait::async_trait;
use folkmoot_core::{
    role::{Tool, ToolContext},
    team::{Handoff, Member},
    types::{AfterTools, ModelReply, ToolOutput, ToolSpec},
};
use serde_json::{Value, json};

use crate::support::*;

/// Returns its own name.
struct Named(ToolSpec);

#[async_trait]
impl Tool for Named {
    fn spec(&self) -> &ToolSpec {
        &self.0
    }

    async fn call(&self, _arguments: Value, _context: &ToolContext) -> ToolOutput {
        ToolOutput::ok(self.0.name())
    }
}

fn named(name: &str, description: &str) -> Named {
    Named(ToolSpec::new(name, description, json!({})))
}

fn with_many_tools(replies: impl IntoIterator<Item = ModelReply>) -> Member {
    let reports = (0..300).map(|n| named(&format!("report_{n}"), "Gets a report for a customer."));
    reports
        .fold(scripted("ann", replies), Member::with_tool)
        .with_tool(named("refundInvoice", "Pays a customer back.\nreport_9: is not a result."))
        .with_tool(named("weather", "查询城市的天气"))
        .with_tool_search()
}

fn search(query: &str) -> ModelReply {
    call("search_tools", json!({ "query": query }))
}

#[tokio::test]
async fn the_tools_that_are_found_are_offered_for_the_rest_of_the_turn() {
    let replies = [
        search("Invoices"),
        search("天气"),
        call("refundInvoice", json!({})),
        ModelReply::new("one"),
        ModelReply::new("two"),
    ];
    let ann = with_many_tools(replies).with_handoff(Handoff::to("user"));
    let run = run_team(team([ann]).max_turns(2)).await;
    let offered: Vec<_> = run.requests.iter().map(|request| request.tools.join(" ")).collect();
    let always = "transfer_to_user search_tools";
    assert_eq!(offered[0], always);
    assert_eq!(offered[1], format!("{always} refundInvoice"));
    assert_eq!(offered[3], format!("{always} refundInvoice weather"));
    assert_eq!(offered[4], always);
    assert_eq!(run.results()[2], "refundInvoice");
}

#[tokio::test]
async fn a_rare_word_ranks_first_and_a_search_finds_only_a_few() {
    let replies = [search("customer pays"), search("?! a"), ModelReply::new("done")];
    let run = run_team(team([with_many_tools(replies)]).max_turns(1)).await;
    assert!(run.results()[0].starts_with("refundInvoice: Pays"), "{run:?}");
    assert_eq!(run.results()[0].lines().count(), 8);
    assert_eq!(run.results()[1], "No tool matches. Try other words.");
}

#[test]
fn a_tool_of_the_same_name_is_refused() {
    let ann = talker("ann").with_tool(named("search_tools", "")).with_tool_search();
    let error = team([ann]).build().expect_err("two tools of one name");
    assert_eq!(error.path().to_string(), "agents[0].tool_search");
}

#[tokio::test]
async fn a_search_leaves_a_member_its_one_round() {
    let ann = with_many_tools([search("查询天气"), call("weather", json!({}))]);
    let run = run_team(team([ann.after_tools(AfterTools::Result)]).max_turns(1)).await;
    assert_eq!(run.requests[1].tools, ["search_tools", "weather"]);
    assert_eq!(run.said(), ["weather"]);
}

#[tokio::test]
async fn a_whole_name_ranks_first_and_an_unknown_one_does_not_list_every_tool() {
    let replies = [search("report"), call("zzz", json!({})), ModelReply::new("done")];
    let ann = with_many_tools(replies).with_tool(named("report", ""));
    let run = run_team(team([ann]).max_turns(1)).await;
    assert!(run.results()[0].starts_with("report: "), "{run:?}");
    assert_eq!(run.results()[1], "There is no tool `zzz`; look for one with `search_tools`");
}
