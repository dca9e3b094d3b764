//! Runs a BERT model on one text, and pools its tokens' vectors into one.

mod tokenizer;

use std::{error::Error, fs, iter, path::Path};

use rten::{Model, ModelOptions, OpRegistry, ValueView, op_registry};
use serde::{Deserialize, de::DeserializeOwned};

use super::{POOLING_FILE, TOKENIZER_FILE};
use tokenizer::Tokenizer;

pub(super) struct Encoder {
    model: Model,
    tokenizer: Tokenizer,
    pooling: Pooling,
}

#[derive(Default, Deserialize)]
struct Pooling {
    /// Whether a text's vector is that of its first token. Otherwise it is the mean of them all.
    #[serde(default, rename = "pooling_mode_cls_token")]
    is_first_token: bool,
}

impl Encoder {
    /// This blocks.
    pub(super) fn load(folder: &Path, file: &str) -> Result<Self, String> {
        let tokenizer = read_json(folder, TOKENIZER_FILE)
            .and_then(Tokenizer::new)
            .map_err(|cause| format!("{cause}; only BERT's WordPiece tokenizer is supported"))?;
        let has_pooling = folder.join(POOLING_FILE).exists();
        let pooling =
            if has_pooling { read_json(folder, POOLING_FILE)? } else { Pooling::default() };
        let model = ModelOptions::with_ops(operators())
            .load_file(folder.join(file))
            .map_err(|error| format!("{file}: {error}"))?;
        Ok(Self { model, tokenizer, pooling })
    }

    /// Returns a vector that is not normalised. This blocks.
    pub(super) fn encode(&self, text: &str) -> Result<Vec<f32>, String> {
        self.run(text).map_err(|error| error.to_string())
    }

    fn run(&self, text: &str) -> Result<Vec<f32>, Box<dyn Error>> {
        let tokens = self.tokenizer.encode(text)?;
        let ones = vec![1_i32; tokens.len()];
        let zeros = vec![0_i32; tokens.len()];
        let mut inputs = Vec::new();
        for (name, values) in
            [("input_ids", &tokens), ("attention_mask", &ones), ("token_type_ids", &zeros)]
        {
            if let Some(node) = self.model.find_node(name) {
                inputs.push((node, ValueView::from_shape([1, values.len()], &values[..])?.into()));
            }
        }
        let output = *self.model.output_ids().first().ok_or("it has no output")?;
        let [states] = self.model.run_n(inputs, [output], None)?;
        let ([_, _, width], states) = states.into_shape_vec::<f32, 3>()?;

        // The sum points the same way as the mean.
        let count = if self.pooling.is_first_token { 1 } else { tokens.len() };
        let mut sum = vec![0.0; width];
        for state in states.chunks(width.max(1)).take(count) {
            for (total, part) in iter::zip(&mut sum, state) {
                *total += part;
            }
        }
        Ok(sum)
    }
}

/// The operators that exports of BERT use. The others would only make the binary larger.
#[rustfmt::skip]
fn operators() -> OpRegistry {
    op_registry!(
        Add, And, Cast, Clip, Concat, ConstantOfShape, DequantizeLinear, Div, DynamicQuantizeLinear,
        Equal, Erf, Expand, Flatten, Gather, GatherElements, Gelu, Gemm, Identity, IsNaN,
        LayerNormalization, MatMul, MatMulInteger, Mul, Pow, Range, ReduceL2, ReduceMean, ReduceSum,
        Reshape, Shape, Slice, Softmax, Sqrt, Squeeze, Sub, Tanh, Transpose, Unsqueeze, Where
    )
}

fn read_json<T: DeserializeOwned>(folder: &Path, name: &str) -> Result<T, String> {
    let bytes = fs::read(folder.join(name)).map_err(|error| format!("{name}: {error}"))?;
    serde_json::from_slice(&bytes).map_err(|error| format!("{name}: {error}"))
}
