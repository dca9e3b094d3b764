//! Loads ES modules. The library's own are embedded, and `library/modules.js` finds all others.

use rquickjs::{
    Ctx, Error, Exception, Module, Object, Promise, Result, Value,
    context::EvalOptions,
    loader::{ImportAttributes, Loader, Resolver},
};

use crate::call_library;

pub(crate) const MAIN: &str = "node:internal/main.js";
const LIBRARY_PREFIX: &str = "node:internal/";

macro_rules! library {
    ($($name:literal)*) => {
        &[$((concat!($name, ".js"), include_str!(concat!("library/", $name, ".js")))),*]
    };
}

const LIBRARY: &[(&str, &str)] = library!(
    "abort" "assert" "buffer" "builtins" "clone" "console" "crypto" "equality" "errors" "events"
    "fetch" "fs" "fs_async" "globals" "host" "http_messages" "inspect" "intl" "loop" "main"
    "modules" "os" "path" "process" "readline" "stream" "text" "timers" "tools" "url" "util"
);

pub(crate) struct Modules;

impl Resolver for Modules {
    fn resolve<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        base: &str,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<String> {
        if name.starts_with(LIBRARY_PREFIX) {
            Ok(name.into())
        } else if base.starts_with(LIBRARY_PREFIX) {
            Ok(name.replacen("./", LIBRARY_PREFIX, 1))
        } else {
            call_library(ctx, "resolve", (name, base))
        }
    }
}

impl Loader for Modules {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<Module<'js>> {
        let Some(file) = name.strip_prefix(LIBRARY_PREFIX) else {
            let source: String = call_library(ctx, "moduleSource", (name,))?;
            return declare(ctx, name, &source);
        };
        let found = LIBRARY.iter().find(|(known, _)| *known == file);
        let (_, source) = found.ok_or_else(|| Error::new_loading(name))?;
        Module::declare(ctx.clone(), name, *source)
    }
}

fn declare<'js>(ctx: &Ctx<'js>, name: &str, source: &str) -> Result<Module<'js>> {
    let module = Module::declare(ctx.clone(), name, source)?;
    call_library::<()>(ctx, "fillImportMeta", (module.meta()?, name))?;
    Ok(module)
}

/// Starts a script's ES module, and returns the promise of its end.
pub(crate) fn run_module(ctx: Ctx<'_>, name: String, source: String) -> Result<Promise<'_>> {
    Ok(declare(&ctx, &name, &source)?.eval()?.1)
}

/// Evaluates code that is not a module, outside strict mode.
pub(crate) fn run_script(ctx: Ctx<'_>, name: String, source: String) -> Result<Value<'_>> {
    let mut options = EvalOptions::default();
    options.strict = false;
    options.filename = Some(name);
    ctx.eval_with_options(source, options)
}

/// Returns a module's exports with no wait, as `require` does.
pub(crate) fn import_now(ctx: Ctx<'_>, name: String) -> Result<Object<'_>> {
    let source = format!("export * as exports from {name:?};");
    let (importer, end) = Module::declare(ctx.clone(), "node:require", source)?.eval()?;
    let Some(result) = end.result::<()>() else {
        let message = format!("{name} has a top-level await, so use import and not require()");
        return Err(Exception::throw_message(&ctx, &message));
    };
    result?;
    importer.get("exports")
}
