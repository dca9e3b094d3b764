//! Stores a vector in one byte for each component, which makes a search read a quarter as much.

use std::iter;

pub(super) struct Quantized {
    /// What a component must be multiplied by to give its value.
    pub(super) scale: f32,
    /// Each is a signed byte.
    pub(super) components: Vec<u8>,
}

impl Quantized {
    pub(super) fn new(vector: &[f32]) -> Self {
        let largest = vector.iter().map(|value| value.abs()).fold(f32::MIN_POSITIVE, f32::max);
        let scale = largest / f32::from(i8::MAX);
        let quantize = |value: &f32| ((value / scale).round() as i8).cast_unsigned();
        Self { scale, components: vector.iter().map(quantize).collect() }
    }

    /// Returns the dot product with a stored vector, which for unit vectors is the cosine similarity.
    pub(super) fn similarity(&self, scale: f32, components: &[u8]) -> f32 {
        let product = |(one, other): (&u8, &u8)| {
            i32::from(one.cast_signed()) * i32::from(other.cast_signed())
        };
        let sum = iter::zip(&self.components, components).map(product).fold(0, i32::wrapping_add);
        sum as f32 * self.scale * scale
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn similarity_is_close_to_the_exact_one() {
        let stored = Quantized::new(&[0.28, -0.96]);
        let similarity = Quantized::new(&[0.6, 0.8]).similarity(stored.scale, &stored.components);
        assert!((similarity + 0.6).abs() < 0.01, "{similarity}");
    }
}
