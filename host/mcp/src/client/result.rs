//! Converts a server's results into the content that a model gets.

use std::iter;

use folkmoot_core::types::{Content, Image};
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::Value;

/// Returns the result's text and images. Any other block is replaced by a note, so that the model
/// knows that it was there.
pub(super) fn content(result: CallToolResult) -> Content {
    let structured =
        result.structured_content.filter(|data| !is_repeated_in(data, &result.content));
    let content = of_blocks(result.content, "\n");
    let Some(data) = structured else { return content };
    let separator = if content.text().is_empty() { "" } else { "\n" };
    content.with_text(&format!("{}{separator}{data}", content.text()))
}

/// Returns the text and the images of some blocks, with `separator` between the blocks.
pub(super) fn of_blocks(blocks: Vec<ContentBlock>, separator: &str) -> Content {
    let mut images = Vec::new();
    let mut add_image = |base64: &str| {
        images.push(Image::from_base64(base64).ok()?);
        Some("[An image.]".to_owned())
    };
    let mut parts = Vec::new();
    for block in blocks {
        parts.push(match block {
            ContentBlock::Text(part) => part.text,
            ContentBlock::Image(part) => {
                add_image(&part.data).unwrap_or_else(|| format!("[{} left out]", part.mime_type))
            }
            ContentBlock::Audio(part) => format!("[{} left out]", part.mime_type),
            ContentBlock::ResourceLink(link) => format!("[link to {}]", link.uri),
            ContentBlock::Resource(part) => match part.resource {
                ResourceContents::TextResourceContents { text, .. } => text,
                ResourceContents::BlobResourceContents { blob, .. } => {
                    add_image(&blob).unwrap_or_else(|| "[binary resource left out]".into())
                }
                _ => "[binary resource left out]".into(),
            },
            _ => "[content of an unknown kind left out]".into(),
        });
    }
    Content::from(parts.join(separator)).with_images(images)
}

/// Returns whether the blocks already contain all of the structured content.
fn is_repeated_in(data: &Value, blocks: &[ContentBlock]) -> bool {
    if blocks.is_empty() {
        return false;
    }
    if data.is_null() || blocks.iter().any(|block| block_has(block, data)) {
        return true;
    }
    match data {
        // The Python SDK writes a block for each item.
        Value::Array(items) => {
            items.len() == blocks.len()
                && iter::zip(blocks, items).all(|(block, item)| block_has(block, item))
        }
        // Servers wrap a value that is not an object under one of these names, which add no
        // information.
        Value::Object(fields) => fields.iter().all(|(name, value)| {
            matches!(name.as_str(), "result" | "content") && is_repeated_in(value, blocks)
        }),
        _ => false,
    }
}

fn block_has(block: &ContentBlock, value: &Value) -> bool {
    if let ContentBlock::Text(part) = block
        && is_in_text(value, &part.text)
    {
        return true;
    }
    serde_json::from_value::<ContentBlock>(value.clone()).is_ok_and(|copy| copy == *block)
}

fn is_in_text(value: &Value, text: &str) -> bool {
    if value.as_str() == Some(text) || text.parse::<Value>().is_ok_and(|parsed| parsed == *value) {
        return true;
    }
    // An object may be embedded in a summary. A number is not searched for, since it could be part
    // of anything.
    value.is_object() && (text.contains(&value.to_string()) || text.contains(&format!("{value:#}")))
}
