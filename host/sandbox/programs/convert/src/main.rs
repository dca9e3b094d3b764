//! The codecs that the sandbox's Python lacks. They run as a guest, under the script's own limits.
//!
//! Its only argument is the JSON of a [`Start`]. `guest/_sandbox/formats` is the other side.

mod arrays;
mod jpeg;
mod parquet;

use std::{env, fs::File, process::ExitCode};

use anyhow::{Context as _, Result};
use serde::Deserialize;

/// How the host starts a program.
#[derive(Deserialize)]
struct Start {
    /// The JSON of a [`Conversion`], the path to read, and the path to write.
    argv: [String; 3],
}

#[derive(Deserialize)]
#[serde(tag = "conversion", rename_all = "snake_case")]
enum Conversion {
    FromJpeg,
    ToJpeg(jpeg::Settings),
    FromParquet { columns: Option<Vec<String>> },
    ToParquet { compression: String },
}

fn main() -> ExitCode {
    if let Err(error) = run() {
        eprintln!("{error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn run() -> Result<()> {
    let start: Start = serde_json::from_str(&env::args().nth(1).context("it has no argument")?)?;
    let [conversion, input, output] = start.argv;
    let input = File::open(input)?;
    let output = File::create(output)?;
    match serde_json::from_str(&conversion)? {
        Conversion::FromJpeg => jpeg::decode(input, output),
        Conversion::ToJpeg(settings) => jpeg::encode(input, output, &settings),
        Conversion::FromParquet { columns } => parquet::read(input, output, columns),
        Conversion::ToParquet { compression } => parquet::write(input, output, &compression),
    }
}
