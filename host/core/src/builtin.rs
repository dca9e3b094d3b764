//! The agents, tools and selectors that come with Folkmoot.

mod code_agent;
mod code_blocks;
mod fn_tool;
mod human;
mod model_selector;
mod random_selector;
mod read_long_result;
mod run_code;
mod search_tools;
mod shared_state;

pub use code_agent::CodeAgent;
pub use fn_tool::FnTool;
pub use human::Human;
pub use model_selector::ModelSelector;
pub use random_selector::RandomSelector;
pub(crate) use read_long_result::ReadLongResult;
pub use run_code::{RunCode, files_written};
pub(crate) use search_tools::SearchTools;
pub use shared_state::{GetState, SetState};
