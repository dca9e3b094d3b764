//! Running the Python, JavaScript and shell scripts that models write, in a sandbox.
//!
//! [`Host::sandbox`] makes a [`Sandbox`], and [`RunCode`] turns it into the tool `run_code`.
//! [`CodeAgent`] uses that tool to run the code blocks in other members' messages. Implement
//! [`Executor`] to run code somewhere else.
//!
//! ```no_run
//! use folkmoot_host::{Host, Member};
//! use folkmoot_host::code::{ExecutionRequest, Executor, RunCode, SandboxOptions};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let host = Host::new()?;
//! let sandbox = host.sandbox(SandboxOptions::default()).await?;
//!
//! let execution = sandbox.execute(ExecutionRequest::new("print(2 + 2)", "scratch")).await?;
//! assert_eq!(execution.stdout, "4\n");
//!
//! let analyst = Member::new("Analyst").with_tool(RunCode::new(sandbox));
//! # Ok(())
//! # }
//! ```

#[doc(inline)]
pub use folkmoot_core::{
    builtin::{CodeAgent, RunCode},
    role::{Execution, ExecutionRequest, Executor, ExecutorError, Language, Limit},
    types::Preparation,
};

#[doc(inline)]
pub use crate::sandbox::{Sandbox, SandboxOptions};
use crate::{error::Error, host::Host, sandbox::PrepareError};

impl Host {
    /// Makes a sandbox. The first one on a machine downloads and compiles the runtime, which
    /// takes minutes.
    ///
    /// # Errors
    ///
    /// If the runtime, a package or a font is not available.
    pub async fn sandbox(&self, mut options: SandboxOptions) -> Result<Sandbox, Error> {
        options.settings.grants.policy = Some(self.protected_files());
        let runtime = self.runtime()?;
        let host = self.clone();
        let prepare = tokio::task::spawn_blocking(move || {
            Sandbox::prepare(runtime, options.settings, &options.source, host.progress_listener())
        });
        match prepare.await.map_err(|panic| Error::Environment(panic.to_string()))? {
            Ok(sandbox) => Ok(sandbox),
            Err(PrepareError::Runtime(cause)) => Err(Error::Environment(cause)),
            Err(PrepareError::Settings(cause)) => Err(Error::Usage(cause)),
        }
    }
}
