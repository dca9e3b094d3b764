//! Plain data that every other layer uses.

mod arguments;
mod content;
mod event;
mod hash;
mod hook;
mod image;
mod json;
mod member_info;
mod message;
mod model_error;
mod names;
mod pdf;
mod progress;
mod question;
mod reply;
pub mod secrets;
mod state;
mod stop;
mod team_error;
pub mod text;
mod tool_output;
mod tool_spec;
mod transcript;
mod usage;
pub mod words;

pub(crate) use arguments::{ArgumentValidator, schema_violations};
pub use content::Content;
pub use event::{Event, Level};
pub(crate) use hash::{digest, short_digest};
pub use hook::{HookAction, Point, Verdict};
pub use image::{Image, ImageError};
pub(crate) use json::{is_too_deep, storable};
pub use member_info::{AfterTools, MemberInfo, Requester};
pub(crate) use message::{
    CUT_OFF, LastSpeaker, TURN_FAILED, TeamPath, ToolRound, summarize_tool_use,
};
pub use message::{Ending, Message, USER};
pub use model_error::{ModelError, ModelErrorKind};
pub(crate) use names::{mentioned, normalize_name};
pub use pdf::{Pdf, PdfError};
pub use progress::{Preparation, ProgressCallback, ProgressStep};
pub use question::{Answer, AnswerError, Question, QuestionKind};
pub use reply::{ModelReply, ToolCall};
pub(crate) use state::State;
pub use state::{Changes, StateError};
pub use stop::{Stop, StopKind};
pub(crate) use stop::{has_only_stop_words, strip_emphasis};
pub use team_error::{ConfigPath, PathSegment, TeamError};
pub use tool_output::ToolOutput;
pub use tool_spec::ToolSpec;
pub(crate) use tool_spec::wire_name;
pub use transcript::Transcript;
pub use usage::{Cost, Price, Usage};
