//! Finds the code in a Markdown message, and never guesses what to run.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

const PYTHON: [&str; 4] = ["python", "python3", "py", "py3"];
const SHELL: [&str; 9] =
    ["sh", "bash", "zsh", "shell", "console", "powershell", "pwsh", "ps1", "cmd"];

const HOW_TO_FENCE: &str =
    "Start both fences in the first column, with a blank line before the block.";

#[derive(Debug, PartialEq)]
pub(super) enum Block {
    Python(String),
    /// Something that was probably meant to run, and why it is not.
    Skipped(String),
    /// A block in some other language, such as JSON, which is probably there to be read.
    Other(String),
}

pub(super) fn find(markdown: &str) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut open: Option<(String, String, usize)> = None;
    for (event, span) in Parser::new(markdown).into_offset_iter() {
        match (event, &mut open) {
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))), _) => {
                let language = info.split(|letter: char| !letter.is_alphanumeric()).find(|word| !word.is_empty());
                let opening = markdown[span.clone()].lines().next().unwrap_or_default();
                open = Some((language.unwrap_or_default().to_lowercase(), String::new(), span.start + opening.len()));
            }
            (Event::Start(Tag::HtmlBlock | Tag::CodeBlock(CodeBlockKind::Indented)), _) if markdown[span.clone()].contains("```") => {
                blocks.push(Block::Skipped(format!("A fence that is indented, or follows an HTML tag, was not run. {HOW_TO_FENCE}")));
            }
            (Event::Text(text), Some((_, code, end))) => {
                code.push_str(&text);
                *end = span.end;
            }
            (Event::End(TagEnd::CodeBlock), _) => blocks.extend(open.take().map(|(language, code, end)| {
                let is_closed = markdown.get(end..span.end).is_some_and(|rest| rest.contains(['`', '~']));
                classify(&language, code, is_closed)
            })),
            (Event::Code(_), _) if markdown[span].starts_with("```") => blocks.push(Block::Skipped(
                "A fence that shares its line with other text was not run. Put each fence on a line of its own.".into(),
            )),
            _ => {}
        }
    }
    blocks
}

fn classify(language: &str, code: String, is_closed: bool) -> Block {
    Block::Skipped(match language {
        _ if PYTHON.contains(&language) && is_closed => return Block::Python(code),
        _ if PYTHON.contains(&language) => {
            format!(
                "A block that has no closing fence, or is unevenly indented, was not run. {HOW_TO_FENCE}"
            )
        }
        _ if SHELL.contains(&language) => {
            "A shell block was not run: there is no shell, and nothing can be installed. \
             Do it in Python, with os, pathlib and shutil and the packages that are there."
                .into()
        }
        "" => "A block that names no language was not run. Open it with ```python.".into(),
        _ => return Block::Other(format!("A {language:.20} block was not run: only Python is.")),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn python_is_found_however_it_is_fenced() {
        for (markdown, code) in [
            ("Try:\n```python\nprint(1)\n```", "print(1)\n"),
            ("```Python title=\"a.py\"\r\nprint(1)\r\n```\r\n", "print(1)\n"),
            ("~~~py\nprint(1)\n~~~", "print(1)\n"),
            ("1. Run:\n\n   ```python\n   if x:\n       y\n   ```\n", "if x:\n    y\n"),
            ("````python\nprint('''\n```\n''')\n````", "print('''\n```\n''')\n"),
            ("Use `x`:\n\n    indented\n\n```python\n```", ""),
        ] {
            assert_eq!(find(markdown), [Block::Python(code.into())], "{markdown}");
        }
    }

    #[test]
    fn what_is_not_run_says_why() {
        for (markdown, reason) in [
            ("```sh echo hi```", "line of its own"),
            ("Try ```python\nprint(1)```", "line of its own"),
            ("```python\nshutil.rmtree('`old", "no closing fence"),
            ("<details>\n```python\nprint(1)\n```", "follows an HTML tag"),
            ("Run:\n\n    ```python\n    print(1)\n    ```", "is indented"),
            ("```bash\npip install x\n```", "no shell"),
            ("```\nprint(1)\n```", "names no language"),
            ("````markdown\n```python\nprint(1)\n```\n````", "A markdown block"),
        ] {
            assert!(
                matches!(&find(markdown)[..], [Block::Skipped(why) | Block::Other(why)] if why.contains(reason)),
                "{markdown}"
            );
        }
    }
}
