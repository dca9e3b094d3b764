//! Splits a text into the tokens of a BERT model, as Hugging Face's tokenizers do.
//!
//! This joins the parts of `rten_text` itself. That crate's own `Tokenizer` cannot be shared between
//! threads, and does not separate Chinese characters or drop invisible ones.

use std::{collections::HashMap, error::Error};

use rten_text::{
    TokenId,
    models::{Model as _, WordPiece, WordPieceOptions},
    normalizers::{self, BertOptions, Normalizer as _},
    pre_tokenizers::{self, PreTokenizer as _},
};
use serde::Deserialize;
use serde_json::Value;

/// BERT has positions for this many tokens. The rest of a longer text is dropped.
const TOKEN_LIMIT: usize = 512;
const START: &str = "[CLS]";
const END: &str = "[SEP]";
const UNKNOWN: &str = "[UNK]";

/// What is read of `tokenizer.json`.
#[derive(Deserialize)]
pub(super) struct TokenizerFile {
    normalizer: NormalizerSettings,
    post_processor: Value,
    model: Vocabulary,
}

#[derive(Deserialize)]
struct NormalizerSettings {
    lowercase: bool,
    strip_accents: Option<bool>,
    handle_chinese_chars: bool,
}

#[derive(Deserialize)]
struct Vocabulary {
    vocab: HashMap<String, TokenId>,
}

pub(super) struct Tokenizer {
    normalizer: normalizers::Bert,
    separates_chinese: bool,
    pieces: WordPiece,
    start: TokenId,
    end: TokenId,
    unknown: TokenId,
}

impl Tokenizer {
    pub(super) fn new(file: TokenizerFile) -> Result<Self, String> {
        // MPNet has BERT's tokens in its vocabulary, and yet starts a text with another.
        if !file.post_processor.to_string().contains(START) {
            return Err(format!("its texts do not start with {START}"));
        }
        let NormalizerSettings { lowercase, strip_accents, handle_chinese_chars } = file.normalizer;
        let strip_accents = strip_accents.unwrap_or(lowercase);
        let vocabulary = file.model.vocab;
        let id = |token: &str| {
            vocabulary.get(token).copied().ok_or_else(|| format!("it has no token {token}"))
        };
        Ok(Self {
            normalizer: normalizers::Bert::new(BertOptions { lowercase, strip_accents }),
            separates_chinese: handle_chinese_chars,
            start: id(START)?,
            end: id(END)?,
            unknown: id(UNKNOWN)?,
            pieces: WordPiece::from_vocab(vocabulary, WordPieceOptions::default()),
        })
    }

    pub(super) fn encode(&self, text: &str) -> Result<Vec<i32>, Box<dyn Error>> {
        let (text, _) = self.normalizer.normalize(&self.clean(text))?;
        let mut tokens = vec![self.start];
        for word in pre_tokenizers::Bert::new().pre_tokenize(&text)? {
            let pieces = self.pieces.encode(word)?;
            // BERT was trained on texts in which such a word was unknown as a whole.
            if pieces.contains(&self.unknown) {
                tokens.push(self.unknown);
            } else {
                tokens.extend(pieces);
            }
        }
        tokens.truncate(TOKEN_LIMIT - 1);
        tokens.push(self.end);
        Ok(tokens.into_iter().map(TokenId::cast_signed).collect())
    }

    fn clean(&self, text: &str) -> String {
        let mut cleaned = String::new();
        for letter in text.chars() {
            if self.separates_chinese && is_chinese(letter) {
                cleaned.extend([' ', letter, ' ']);
            } else if !is_invisible(letter) {
                cleaned.push(letter);
            }
        }
        cleaned
    }
}

fn is_chinese(letter: char) -> bool {
    matches!(letter,
        '\u{3400}'..='\u{4dbf}'
        | '\u{4e00}'..='\u{9fff}'
        | '\u{f900}'..='\u{faff}'
        | '\u{20000}'..='\u{2fa1f}')
}

/// Control characters, marks of direction and joining, and the private use area.
fn is_invisible(letter: char) -> bool {
    let is_mark = matches!(letter,
        '\u{ad}'
        | '\u{200b}'..='\u{200f}'
        | '\u{202a}'..='\u{202e}'
        | '\u{2060}'..='\u{206f}'
        | '\u{e000}'..='\u{f8ff}'
        | '\u{feff}'
        | '\u{fffd}');
    is_mark || letter.is_control() && !letter.is_whitespace()
}
