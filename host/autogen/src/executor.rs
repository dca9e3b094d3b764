//! Code executors, which all become the sandbox.

use crate::{
    context::{ContextTable, SourceFilter},
    folder::Folder,
    json::{Node, Object, Result},
    participants::Participants,
    team_file::{AgentTable, DEFAULT_CODE_TIMEOUT, TeamFile},
};

pub(crate) const TOOL: &str = "run_code";
/// What a `PythonCodeExecutionTool` is called in AutoGen.
pub(crate) const AUTOGEN_TOOL: &str = "CodeExecutor";

/// Completes the table of a `CodeExecutorAgent`, which has its name and description already.
pub(crate) fn agent<'a>(
    mut agent: AgentTable,
    mut config: Object<'a>,
    filter: Option<&[SourceFilter<'a>]>,
    team: &mut TeamFile,
    folder: &mut Folder,
) -> Result<AgentTable> {
    agent.head.set("kind", "executor");
    translate(&config.require("code_executor")?, team)?;
    if let Some(languages) = config.get("supported_languages")
        && !languages.texts()?.iter().any(|name| name.to_lowercase().starts_with("py"))
    {
        return Err(languages.error("an executor always runs Python").hint(r#"add "python""#));
    }
    let stream = config.flag("model_client_stream")?;
    let Some(client) = config.get("model_client") else {
        config.skip(&["system_message", "model_context"]);
        agent.head.set("from", sources(&mut config, filter, &team.participants)?);
        return Ok(agent);
    };

    // With a model, AutoGen runs only what that model writes.
    config.skip(&["sources"]);
    config.node.remark(
        "an export never holds `max_retries_on_error`, so code that fails is not mended",
        "if the agent had retries, raise its `max_attempts`",
    );
    agent.head.set("instructions", config.text("system_message")?);
    agent.head.set("model", folder.add_model(&client, stream)?);
    agent.head.set("from", Vec::<&str>::new());
    agent.head.set("max_attempts", 1);
    agent.head.set("after_tools", "reflect");
    let mut context = ContextTable::read(&mut config, None)?;
    if let Some(filter) = filter {
        context.set_filter(filter);
    }
    agent.head.set("context", context.into_value());
    Ok(agent)
}

/// Returns the agents whose code the executor runs, which both its own `sources` and its filter must
/// allow. `None` means everyone.
fn sources<'a>(
    config: &mut Object<'a>,
    filter: Option<&[SourceFilter<'a>]>,
    participants: &Participants,
) -> Result<Option<Vec<&'a str>>> {
    let mut own = None;
    if let Some(node) = config.get("sources") {
        let names = node.texts()?.into_iter();
        own = Some(Vec::from_iter(names.flat_map(|name| participants.message_sources(name))));
    }
    let Some(filter) = filter else { return Ok(own) };
    if filter.iter().any(|entry| entry.limit.is_some()) {
        config.node.warn(
            "it runs all the new code of its filter's sources, and not only their first or last",
            "let it speak after each of their messages",
        );
    }
    let mut allowed = Vec::from_iter(filter.iter().map(|entry| entry.source));
    if let Some(own) = own {
        allowed.retain(|name| own.contains(name));
    }
    Ok(Some(allowed))
}

/// Reads a code executor's time limit, and warns about everything that the sandbox does differently.
pub(crate) fn translate(node: &Node, team: &mut TeamFile) -> Result<()> {
    let (class, mut config) = node.component()?;
    match class {
        "LocalCommandLineCodeExecutor" => config.skip(&["functions_module", "cleanup_temp_files"]),
        "DockerCommandLineCodeExecutor" => warn_about_docker(&mut config),
        "JupyterCodeExecutor" => config.skip(&["kernel_name"]),
        _ => return Err(node.unsupported("code executor", "use the local or the Docker one")),
    }
    node.warn_of_grant(
        "code runs in the sandbox, which has Python's data libraries and a shell, and no network"
            .into(),
        "put `install`, `http` or `mounts` under [code]".into(),
        "code".into(),
    );
    for key in ["work_dir", "output_dir"] {
        if let Some(folder) = config.non_empty(key)
            && !is_temporary(folder.text()?)
        {
            folder.warn(
                format!("code works in a new folder for each run, and not in `{}`", folder.text()?),
                "`folkmoot run --workspace DIR` names one",
            );
        }
    }
    let timeout = config.seconds("timeout")?.unwrap_or(DEFAULT_CODE_TIMEOUT);
    team.code_timeout = team.code_timeout.max(Some(timeout));
    Ok(())
}

/// An executor that was given no folder exports the one that Python's `tempfile` made for it.
fn is_temporary(folder: &str) -> bool {
    let name = folder.rsplit(['/', '\\']).next().unwrap_or_default();
    name.strip_prefix("tmp").is_some_and(|random| random.len() == 8)
}

fn warn_about_docker(config: &mut Object) {
    const DEFAULT_IMAGE: &str = "python:3-slim";
    config.skip(&["container_name", "bind_dir", "auto_remove", "stop_container"]);
    config.skip(&["functions_module", "delete_tmp_files"]);
    for (key, instead) in [
        ("image", "packages"),
        ("init_command", "packages"),
        ("extra_volumes", "mounts"),
        ("extra_hosts", "http"),
    ] {
        if let Some(node) = config.non_empty(key)
            && *node.value != DEFAULT_IMAGE
        {
            node.warn(
                format!("there is no container, so `{key}` has no effect"),
                format!("use `{instead}` under [code]"),
            );
        }
    }
}
