//! The sandbox's `node`: QuickJS, with the parts of Node's library that scripts commonly use.
//!
//! It is a guest like Python, so it enforces nothing. The library is JavaScript, in `library`, and
//! this program gives it what JavaScript cannot do by itself. `library/native.d.ts` lists that.

mod bytes;
mod files;
#[path = "../../shell/src/host.rs"]
mod host;
mod modules;
mod native;

use std::process;

use rquickjs::{
    CatchResultExt as _, Context, Ctx, FromJs, Function, Object, Result, Runtime, Value,
    function::IntoArgs,
};

use modules::Modules;

/// Recursion past this throws a `RangeError`, at about the depth that Node allows. QuickJS sees only
/// the stack in its own memory, and with much more, its parsers would overflow wasmtime's first.
const STACK_LIMIT: usize = 3 << 20;
/// Node's exit status for a failure of its own.
const INTERNAL_FAILURE: i32 = 7;

fn main() -> Result<()> {
    let runtime = Runtime::new()?;
    runtime.set_max_stack_size(STACK_LIMIT);
    runtime.set_loader(Modules, Modules);
    let context = Context::full(&runtime)?;
    context.with(|ctx| or_exit(&ctx, load_library(&ctx)));

    runtime.set_host_promise_rejection_tracker(Some(Box::new(track_rejection)));
    context.with(|ctx| {
        or_exit(&ctx, call_library(&ctx, "start", ()));
        // The library ends the process when no work is left.
        loop {
            or_exit(&ctx, step(&ctx));
        }
    })
}

/// Runs the jobs of promises, and then the event loop's next task.
fn step(ctx: &Ctx<'_>) -> Result<()> {
    while let Err(error) = ctx.drain_jobs() {
        call_library::<()>(ctx, "handleUncaught", (error.into_value(ctx)?,))?;
    }
    call_library(ctx, "step", ())
}

fn load_library(ctx: &Ctx<'_>) -> Result<()> {
    ctx.globals().set("native", native::functions(ctx)?)?;
    let exports = modules::import_now(ctx.clone(), modules::MAIN.into())?;
    ctx.store_userdata(exports)?;
    Ok(())
}

/// Calls a function that `library/main.js` exports.
fn call_library<'js, T: FromJs<'js>>(
    ctx: &Ctx<'js>,
    name: &str,
    arguments: impl IntoArgs<'js>,
) -> Result<T> {
    let exports = ctx.userdata::<Object>().ok_or(rquickjs::Error::Unknown)?.clone();
    exports.get::<_, Function>(name)?.call(arguments)
}

fn track_rejection<'js>(ctx: Ctx<'js>, promise: Value<'js>, reason: Value<'js>, is_handled: bool) {
    // This fails only if there is no stack or memory left, which the script is told of anyway.
    _ = call_library::<()>(&ctx, "trackRejection", (promise, reason, is_handled)).catch(&ctx);
}

/// The library reports a script's errors itself, so one that gets here is the library's own.
fn or_exit(ctx: &Ctx<'_>, result: Result<()>) {
    if let Err(error) = result.catch(ctx) {
        eprintln!("node: {error}");
        process::exit(INTERNAL_FAILURE);
    }
}
