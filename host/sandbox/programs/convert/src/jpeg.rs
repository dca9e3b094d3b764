//! Converts between JPEG and rows of pixels, with one byte for each channel.

use std::{
    fs::File,
    io::{BufReader, Read as _, Write as _},
};

use anyhow::{Result, bail};
use jpeg_decoder::Decoder;
use jpeg_encoder::{ColorType, Encoder, SamplingFactor};
use serde::Deserialize;

/// The fields have Pillow's names and meanings.
#[derive(Deserialize)]
pub(crate) struct Settings {
    width: u16,
    height: u16,
    mode: String,
    quality: u8,
    subsampling: u8,
    progressive: bool,
    optimize: bool,
}

pub(crate) fn decode(input: File, mut output: File) -> Result<()> {
    Ok(output.write_all(&Decoder::new(BufReader::new(input)).decode()?)?)
}

pub(crate) fn encode(mut input: File, mut output: File, settings: &Settings) -> Result<()> {
    let mut pixels = Vec::new();
    input.read_to_end(&mut pixels)?;
    let colors = match settings.mode.as_str() {
        "L" => ColorType::Luma,
        "RGB" => ColorType::Rgb,
        "YCbCr" => ColorType::Ycbcr,
        "CMYK" => ColorType::Cmyk,
        other => bail!("cannot write mode {other} as JPEG"),
    };
    let mut jpeg = Vec::new();
    let mut encoder = Encoder::new(&mut jpeg, settings.quality);
    encoder.set_sampling_factor(match settings.subsampling {
        0 => SamplingFactor::R_4_4_4,
        1 => SamplingFactor::R_4_2_2,
        _ => SamplingFactor::R_4_2_0,
    });
    encoder.set_progressive(settings.progressive);
    encoder.set_optimized_huffman_tables(settings.optimize);
    encoder.encode(&pixels, settings.width, settings.height, colors)?;
    Ok(output.write_all(&jpeg)?)
}
