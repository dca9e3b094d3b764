//! The `[code]` table.

use folkmoot_core::types::ConfigPath;

use super::{document::Document, schema, values::Maybe as _};
use crate::{Error, Host, Sandbox, SandboxOptions, TeamError};

pub(super) const TOOL: &str = "run_code";

/// The team's sandbox, if any of its agents runs code. Either way, guests are kept from its files.
pub(super) async fn sandbox(
    host: &Host,
    document: &Document<'_>,
    file: &schema::File,
) -> Result<Option<Sandbox>, Error> {
    host.protected_files().add_team(document.path(), &document.parse()?);
    let options = options(document, &file.code).map_err(|mistake| document.problem(&mistake))?;
    if !file.tools().contains(&TOOL) {
        return Ok(None);
    }
    host.sandbox(options).await.map(Some).map_err(|error| match error {
        Error::Usage(fault) => {
            document.problem(&TeamError::new(ConfigPath::top("code"), fault)).into()
        }
        other => other,
    })
}

fn options(document: &Document, code: &schema::Code) -> Result<SandboxOptions, TeamError> {
    let at = |place: ConfigPath| move |error: Error| TeamError::new(place, error.to_string());
    let key = |key| ConfigPath::top("code").key(key);
    let mut options = SandboxOptions::default();
    for (index, package) in code.packages.iter().enumerate() {
        options = options.package(package).map_err(at(key("packages").index(index)))?;
    }
    for (index, host) in code.http.iter().enumerate() {
        options = options.http(host).map_err(at(key("http").index(index)))?;
    }
    for (guest, folder) in &code.mounts {
        options =
            options.mount(guest, document.beside(folder)).map_err(at(key("mounts").key(guest)))?;
    }
    let options =
        code.fonts.iter().fold(options, |options, font| options.font(document.beside(font)));
    let options = code.env.iter().fold(options, |options, (name, value)| options.env(name, value));
    Ok(options
        .maybe(code.fuel, SandboxOptions::fuel)
        .maybe(code.memory.map(|size| size.0), SandboxOptions::memory)
        .maybe(code.timeout.map(|span| span.0), SandboxOptions::timeout)
        .maybe(code.disk.map(|size| size.0), SandboxOptions::disk)
        .maybe(code.max_files, SandboxOptions::max_files)
        .maybe(code.output.map(|size| size.0), SandboxOptions::output)
        .maybe(code.max_parallel, SandboxOptions::max_parallel)
        .maybe(code.max_tool_calls, SandboxOptions::max_tool_calls))
}
