//! What a person types at the chat's prompt.

use std::path::PathBuf;

pub(super) const HELP: &str = "Commands:
/attach FILE  Send a file with your next message
/retry        Have your last message answered again
/cost         Show the tokens and cost so far
/exit         Leave, as Ctrl-D does
Ctrl-C stops a reply. What you type during a reply joins it at the next turn.";

#[derive(Debug, PartialEq)]
pub(super) enum Command {
    Say(String),
    Attach(PathBuf),
    Retry,
    Cost,
    Help,
    /// This holds what is wrong with the command.
    Invalid(String),
    Leave,
}

impl Command {
    /// A command is a slash and one word, so a message may start with a path such as `/etc/hosts`.
    pub(super) fn parse(text: &str) -> Self {
        let (word, rest) = text.trim_end().split_once(' ').unwrap_or((text.trim_end(), ""));
        let is_word = |name: &&str| name.chars().all(|letter| letter.is_ascii_alphabetic());
        match word.strip_prefix('/').filter(is_word) {
            None => Self::Say(text.into()),
            Some("attach") if !rest.trim().is_empty() => Self::Attach(path(rest.trim())),
            Some("attach") => Self::Invalid("name a file, as in /attach notes.txt".into()),
            Some("retry") => Self::Retry,
            Some("cost") => Self::Cost,
            Some("exit" | "quit") => Self::Leave,
            Some("help" | "") if rest.is_empty() => Self::Help,
            Some(_) if rest.is_empty() => {
                Self::Invalid(format!("there is no command {word}; /help lists them"))
            }
            Some(_) => Self::Say(text.into()),
        }
    }
}

/// A terminal quotes the path of a file that is dropped on it, and a person who types one may not.
fn path(text: &str) -> PathBuf {
    let words = shlex::split(text).unwrap_or_default();
    let path = if let [only] = &words[..] { only } else { text };
    match (path.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_slash_and_a_known_word_is_a_command() {
        for message in ["/etc/hosts is empty", "/tmp is full", " /retry", "a\n/exit"] {
            assert_eq!(Command::parse(message), Command::Say(message.into()));
        }
        assert_eq!(Command::parse("/retry "), Command::Retry);
        assert!(matches!(Command::parse("/rety"), Command::Invalid(_)));
        assert!(matches!(Command::parse("/attach"), Command::Invalid(_)));
    }

    #[test]
    fn a_path_may_be_quoted_or_not() {
        for typed in ["my file.csv", "'my file.csv'", r"my\ file.csv "] {
            let command = Command::parse(&format!("/attach {typed}"));
            assert_eq!(command, Command::Attach("my file.csv".into()));
        }
    }
}
