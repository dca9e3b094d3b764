//! Finds the code in a Markdown message, and never guesses what to run.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use super::run_code::{JAVASCRIPT_MAGICS, NO_SHELL, SHELL_MAGICS};

const PYTHON: [&str; 4] = ["python", "python3", "py", "py3"];
const SHELL: [&str; 4] = ["sh", "bash", "zsh", "shell"];
const JAVASCRIPT: [&str; 6] = ["js", "javascript", "node", "nodejs", "mjs", "cjs"];
/// Other shells, and transcripts in which commands are mixed with their output.
const OTHER_SHELL: [&str; 5] = ["console", "powershell", "pwsh", "ps1", "cmd"];

const HOW_TO_FENCE: &str =
    "Start both fences in the first column, with a blank line before the block.";
const INDENTED_FENCE: &str = "A fence that is indented, or follows an HTML tag, was not run.";
const INLINE_FENCE: &str = "A fence that shares its line with other text was not run. \
                            Put each fence on a line of its own.";
const UNCLOSED_FENCE: &str =
    "A block that has no closing fence, or is unevenly indented, was not run.";
const NO_LANGUAGE: &str = "A block that names no language was not run. Open it with ```python.";

#[derive(Debug, PartialEq)]
pub(super) enum Block {
    /// Code for the tool `run_code`.
    Code(String),
    /// A block that was probably meant to run, with the reason why it is skipped.
    Skipped(String),
    /// A block in some other language, such as JSON, which is probably there to be read.
    Other(String),
}

/// A fenced block whose end has not been reached yet.
struct OpenBlock {
    language: String,
    code: String,
    /// Where its last line of code ends in the Markdown.
    end: usize,
}

/// Stored runs have this function's reasons in their messages. So a run that began when there was
/// only Python must go on that way.
pub(super) fn find(markdown: &str, is_python_only: bool) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut open = None;
    for (event, span) in Parser::new(markdown).into_offset_iter() {
        let source = &markdown[span.clone()];
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
                let mut words = info.split(|letter: char| !letter.is_alphanumeric());
                let language = words.find(|word| !word.is_empty()).unwrap_or_default();
                let end = span.start + source.lines().next().unwrap_or_default().len();
                open =
                    Some(OpenBlock { language: language.to_lowercase(), code: String::new(), end });
            }
            Event::Start(Tag::HtmlBlock | Tag::CodeBlock(CodeBlockKind::Indented))
                if source.contains("```") =>
            {
                blocks.push(Block::Skipped(format!("{INDENTED_FENCE} {HOW_TO_FENCE}")));
            }
            Event::Text(text) => {
                if let Some(block) = &mut open {
                    block.code.push_str(&text);
                    block.end = span.end;
                }
            }
            Event::End(TagEnd::CodeBlock) => {
                if let Some(block) = open.take() {
                    let after_code = markdown.get(block.end..span.end).unwrap_or_default();
                    blocks.push(classify(block, after_code.contains(['`', '~']), is_python_only));
                }
            }
            Event::Code(_) if source.starts_with("```") => {
                blocks.push(Block::Skipped(INLINE_FENCE.into()));
            }
            _ => {}
        }
    }
    blocks
}

fn classify(block: OpenBlock, is_closed: bool, is_python_only: bool) -> Block {
    let language = block.language.as_str();
    let is_python = PYTHON.contains(&language);
    let is_shell = SHELL.contains(&language);
    let is_other_shell = OTHER_SHELL.contains(&language);
    let is_javascript = JAVASCRIPT.contains(&language) && !is_python_only;
    if (is_shell || is_other_shell) && is_python_only {
        Block::Skipped(NO_SHELL.into())
    } else if (is_python || is_shell || is_javascript) && !is_closed {
        Block::Skipped(format!("{UNCLOSED_FENCE} {HOW_TO_FENCE}"))
    } else if is_python {
        Block::Code(block.code)
    } else if is_shell {
        // Going through `run_code` puts it under the same approvals and hooks as Python.
        Block::Code(format!("{}\n{}", SHELL_MAGICS[0], block.code))
    } else if is_javascript {
        Block::Code(format!("{}\n{}", JAVASCRIPT_MAGICS[0], block.code))
    } else if is_other_shell {
        Block::Skipped(format!("A {language} block was not run. Put commands in a ```sh block."))
    } else if language.is_empty() {
        Block::Skipped(NO_LANGUAGE.into())
    } else if is_python_only {
        Block::Other(format!("A {language:.20} block was not run: only Python is."))
    } else {
        Block::Other(format!("A {language:.20} block was not run: only Python, js and sh are."))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_is_found_however_it_is_fenced() {
        for (markdown, code) in [
            ("Try:\n```python\nprint(1)\n```", "print(1)\n"),
            ("```Python title=\"a.py\"\r\nprint(1)\r\n```\r\n", "print(1)\n"),
            ("~~~py\nprint(1)\n~~~", "print(1)\n"),
            ("1. Run:\n\n   ```python\n   if x:\n       y\n   ```\n", "if x:\n    y\n"),
            ("````python\nprint('''\n```\n''')\n````", "print('''\n```\n''')\n"),
            ("Use `x`:\n\n    indented\n\n```python\n```", ""),
            ("```bash\nls\n```", "%%sh\nls\n"),
            ("```JavaScript\nf()\n```", "%%js\nf()\n"),
        ] {
            assert_eq!(find(markdown, false), [Block::Code(code.into())], "{markdown}");
        }
    }

    #[test]
    fn a_run_that_began_with_only_python_gets_the_same_reasons_as_then() {
        let no_shell = "A shell block was not run: there is no shell, and nothing can be installed. \
                        Do it in Python, with os, pathlib and shutil and the packages that are there.";
        let only_python = "A js block was not run: only Python is.";
        assert_eq!(
            find("```sh\nls\n```\n```js\n1\n```", true),
            [Block::Skipped(no_shell.into()), Block::Other(only_python.into())]
        );
    }

    #[test]
    fn what_is_not_run_says_why() {
        for (markdown, reason) in [
            ("```sh echo hi```", "line of its own"),
            ("Try ```python\nprint(1)```", "line of its own"),
            ("```python\nshutil.rmtree('`old", "no closing fence"),
            ("<details>\n```python\nprint(1)\n```", "follows an HTML tag"),
            ("Run:\n\n    ```python\n    print(1)\n    ```", "is indented"),
            ("```bash\nrm -r old", "no closing fence"),
            ("```js\nfs.rmSync('old", "no closing fence"),
            ("```console\n$ ls\n```", "in a ```sh block"),
            ("```\nprint(1)\n```", "names no language"),
            ("````markdown\n```python\nprint(1)\n```\n````", "A markdown block"),
        ] {
            assert!(
                matches!(&find(markdown, false)[..], [Block::Skipped(why) | Block::Other(why)] if why.contains(reason)),
                "{markdown}"
            );
        }
    }
}
