//! Passes bytes to and from JavaScript as a `Uint8Array`.

use rquickjs::{Ctx, FromJs, IntoJs, Result, TypedArray, Value};

pub(crate) struct Bytes(pub(crate) Vec<u8>);

impl<'js> FromJs<'js> for Bytes {
    #[expect(unsafe_code, reason = "rquickjs has no safe way to read an array")]
    fn from_js(ctx: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        let array = TypedArray::<u8>::from_js(ctx, value)?;
        // SAFETY: no JavaScript runs, and so none can change the array, until it has been copied.
        let bytes = unsafe { array.as_bytes() };
        Ok(Self(bytes.unwrap_or_default().to_vec()))
    }
}

impl<'js> IntoJs<'js> for Bytes {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        // QuickJS decides when to collect garbage by what it has allocated itself, so it gets a copy.
        TypedArray::<u8>::new_copy(ctx.clone(), self.0).map(TypedArray::into_value)
    }
}
