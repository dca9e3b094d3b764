//! Code executors, which all become the sandbox.

use std::time::Duration;

use crate::{
    agent::Agent,
    context::{Heard, View},
    folder::Folder,
    json::{Node, Object, Result},
    team::Team,
};

pub(crate) const TOOL: &str = "run_code";
/// What a `PythonCodeExecutionTool` is called in AutoGen.
pub(crate) const AUTOGEN_TOOL: &str = "CodeExecutor";
/// The default, in AutoGen and here.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(60);

/// The rest of a `CodeExecutorAgent`.
pub(crate) fn agent(
    mut agent: Agent,
    mut config: Object,
    filter: Option<&[Heard]>,
    team: &mut Team,
    folder: &mut Folder,
) -> Result<Agent> {
    agent.head.set("kind", "executor");
    sandbox(&config.need("code_executor")?, team)?;
    if let Some(languages) = config.get("supported_languages")
        && !languages.texts()?.iter().any(|name| name.to_lowercase().starts_with("py"))
    {
        return Err(languages.fault("the sandbox runs only Python").hint(r#"add "python""#));
    }
    let stream = config.flag("model_client_stream")?;
    let Some(client) = config.get("model_client") else {
        config.skip(&["system_message", "model_context"]);
        agent.head.set("from", sources(&mut config, filter, team)?);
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
    let mut view = View::read(&mut config, None)?;
    filter.inspect(|filter| view.filter(filter));
    agent.head.set("context", view.into_value());
    Ok(agent)
}

/// Whose code it runs: those that both it and its filter admit. `None` is everyone.
fn sources(
    config: &mut Object,
    filter: Option<&[Heard]>,
    team: &Team,
) -> Result<Option<Vec<String>>> {
    let own = config.get("sources").map(|node| node.texts()).transpose()?;
    let own: Option<Vec<String>> = own
        .map(|own| own.into_iter().flat_map(|name| team.sources(name)).map(Into::into).collect());
    let Some(filter) = filter else { return Ok(own) };
    if filter.iter().any(|heard| heard.only.is_some()) {
        config.node.warn(
            "it runs all the new code of its filter's sources, and not only their first or last",
            "let it speak after each of their messages",
        );
    }
    let heard = filter.iter().map(|heard| heard.source.to_owned());
    Ok(Some(heard.filter(|name| own.as_ref().is_none_or(|own| own.contains(name))).collect()))
}

/// Takes an executor's time limit, and warns of all that the sandbox does otherwise.
pub(crate) fn sandbox(node: &Node, team: &mut Team) -> Result<()> {
    let (class, mut config) = node.component()?;
    match class {
        "LocalCommandLineCodeExecutor" => config.skip(&["functions_module", "cleanup_temp_files"]),
        "DockerCommandLineCodeExecutor" => docker(&mut config),
        "JupyterCodeExecutor" => {
            config.skip(&["kernel_name"]);
            node.warn("variables do not outlive a script", "have the code keep its data in files");
        }
        _ => return Err(node.unsupported("code executor", "use the local or the Docker one")),
    }
    node.warn(
        "code runs in the sandbox, which has Python and its data libraries, and no shell, pip or network",
        "[code] grants `packages`, `http` and `mounts`",
    );
    for key in ["work_dir", "output_dir"] {
        if let Some(folder) = config.filled(key)
            && !is_temporary(folder.text()?)
        {
            folder.warn(
                format!("code works in a new folder for each run, and not in `{}`", folder.text()?),
                "`folkmoot run --workspace DIR` names one",
            );
        }
    }
    team.code_timeout = team.code_timeout.max(config.seconds("timeout")?.or(Some(TIMEOUT)));
    Ok(())
}

/// An executor that was given no folder exports the one that Python's `tempfile` made for it.
fn is_temporary(folder: &str) -> bool {
    let name = folder.rsplit(['/', '\\']).next().unwrap_or_default();
    name.strip_prefix("tmp").is_some_and(|random| random.len() == 8)
}

fn docker(config: &mut Object) {
    config.skip(&["container_name", "bind_dir", "auto_remove", "stop_container"]);
    config.skip(&["functions_module", "delete_tmp_files"]);
    for (key, instead) in [
        ("image", "packages"),
        ("init_command", "packages"),
        ("extra_volumes", "mounts"),
        ("extra_hosts", "http"),
    ] {
        if let Some(node) = config.filled(key).filter(|node| *node.value != "python:3-slim") {
            node.warn(
                format!("there is no container, so `{key}` has no effect"),
                format!("use `{instead}` under [code]"),
            );
        }
    }
}
