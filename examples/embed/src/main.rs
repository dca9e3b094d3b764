//! Builds a team in code, gives it a closure as a tool, and prints its events.

use folkmoot_host::{Event, FnTool, Host, Member, ModelReply, Scripted, Team};
use serde_json::json;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Item {
    /// The catalogue number.
    sku: String,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let stock = FnTool::new("stock", "Counts an item in the warehouse.", |item: Item| async move {
        if item.sku == "A-7" { Ok(12) } else { Err("no such item") }
    });
    // These replies are scripted. For a real model, use
    // `Remote::builder(Provider::OpenAi, name).api_key(key).build()?` instead.
    let model = Scripted::new()
        .replies("Clerk", ModelReply::default().call("stock", json!({ "sku": "A-7" })))
        .says("Clerk", "We have 12 (a scripted reply).");
    let clerk = Member::new("Clerk").with_model(model).with_tool(stock);
    let team = Team::builder("shop").member(clerk).max_turns(1).build()?;

    let host = Host::builder().store_in_memory().build()?;
    let mut run = host.run(&team, "How many A-7 do we have?");
    while let Some(event) = run.next_event().await {
        match event {
            Event::Message { source, content, .. } => println!("{source}: {content}"),
            Event::ToolResult { is_error: true, .. } => run.handle().cancel(),
            Event::ToolResult { name, content, .. } => println!("{name} gave {content}"),
            Event::RunFinished { stop, .. } => println!("stopped: {}", stop.detail),
            _ => {}
        }
    }
    Ok(())
}
