//! `MultimodalWebSurfer` and `FileSurfer`, as agents with tools that read pages and files as text.

use crate::{
    agent,
    context::{ContextTable, SourceFilter},
    folder::Folder,
    json::{Object, Result},
    team_file::AgentTable,
};

const WEB_INSTRUCTIONS: &str = "You read web pages for your team with `fetch_page`. You cannot click, \
type or run scripts, so follow links by their addresses. Report what you found and on which page, \
or what kept you from it.";
const WEB_LIMITS: &str =
    "It reads pages as text and follows links. It cannot click, type or scroll.";
const FILE_INSTRUCTIONS: &str = "You read the files in the working folder for your team. List or \
search them with `search_files`, and read them with `read_file` or `read_document`. Report what you \
found and in which file, or what kept you from it.";
/// The description of AutoGen's default promises a browser, which would mislead a planner's lead.
const BROWSER_DESCRIPTION_MARK: &str = "access to a web browser";
const DEFAULT_START_PAGE: &str = "https://www.bing.com/";

/// Returns the description that a web surfer has here, given the one in its JSON.
pub(crate) fn web_description(given: Option<&str>) -> &str {
    given.filter(|text| !text.contains(BROWSER_DESCRIPTION_MARK)).unwrap_or(WEB_LIMITS)
}

/// Completes the table of a `MultimodalWebSurfer`, which has its name and description already.
pub(crate) fn web(
    mut agent: AgentTable,
    mut config: Object,
    filter: Option<&[SourceFilter]>,
    folder: &mut Folder,
) -> Result<AgentTable> {
    // These set up a browser, and there is none.
    config.skip(&["headless", "animate_actions", "to_resize_viewport", "use_ocr"]);
    config.skip(&["browser_channel", "browser_data_dir", "downloads_folder"]);
    config.skip(&["debug_dir", "to_save_screenshots"]);
    let instructions = match config.text("start_page")? {
        None | Some(DEFAULT_START_PAGE) => WEB_INSTRUCTIONS.into(),
        Some(page) => format!("{WEB_INSTRUCTIONS} Unless you are given a page, start at {page}"),
    };
    config.node.warn_of_grant(
        "it has no browser, and reads only the pages of granted hosts, as text".into(),
        r#"put http = ["HOST"] under [web]"#.into(),
        "web".into(),
    );
    agent.head.set("instructions", instructions);
    agent.tools = vec!["fetch_page".into()];
    finish(agent, config, filter, folder)
}

/// Completes the table of a `FileSurfer`, which has its name and description already.
pub(crate) fn files(
    mut agent: AgentTable,
    config: Object,
    filter: Option<&[SourceFilter]>,
    folder: &mut Folder,
) -> Result<AgentTable> {
    config.node.remark(
        "an export never holds `base_path`, so it reads the files of the run's workspace",
        "pass `--workspace DIR` or `--attach FILE`",
    );
    agent.head.set("instructions", FILE_INSTRUCTIONS);
    agent.tools = vec!["search_files".into(), "read_file".into(), "read_document".into()];
    finish(agent, config, filter, folder)
}

fn finish(
    mut agent: AgentTable,
    mut config: Object,
    filter: Option<&[SourceFilter]>,
    folder: &mut Folder,
) -> Result<AgentTable> {
    agent::set_model(&mut agent, &mut config, folder)?;
    let mut context = ContextTable::read(&mut config, None)?;
    if let Some(filter) = filter {
        context.set_filter(filter);
    }
    agent.tail.set("context", context.into_value());
    Ok(agent)
}
