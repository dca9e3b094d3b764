//! Calls the host in the same way as Python does. `interpreter/host_channel.rs` is the other side.
#![expect(unsafe_code, reason = "the host's function takes and returns raw pointers")]

use std::ptr;

#[link(wasm_import_module = "host")]
unsafe extern "C" {
    #[link_name = "call"]
    fn host_call(
        request: *const u8,
        length: usize,
        response: *mut *mut u8,
        response_length: *mut usize,
    ) -> i32;
}

/// The host calls this to get room for its response.
// SAFETY: no other symbol has this name.
#[unsafe(no_mangle)]
extern "C" fn host_alloc(length: usize) -> *mut u8 {
    Box::into_raw(vec![0_u8; length].into_boxed_slice()).cast()
}

pub(crate) fn call(request: &[u8]) -> Vec<u8> {
    let mut response = ptr::null_mut();
    let mut length = 0;
    // SAFETY: the host only reads the request. It does not return unless it has set `response` to
    // the result of `host_alloc(length)`, which nothing else owns.
    unsafe {
        host_call(request.as_ptr(), request.len(), &raw mut response, &raw mut length);
        Box::from_raw(ptr::slice_from_raw_parts_mut(response, length)).into_vec()
    }
}
