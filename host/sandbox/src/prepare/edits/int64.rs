//! The edits that make int64 numpy's default integer, as it is on 64-bit Linux.
//!
//! numpy's default is `intp`, which is as wide as an address and so has 32 bits here.
//! `guest/_sandbox/default_integer.py` makes the same change in numpy's Python code.

use wasm_encoder::{BlockType, Instruction, Instruction::*, MemArg};
use wasmtime::Result;

use super::editor::{Code, Edit, Lookup};

/// numpy's type numbers. `intp` is C's `long`, and uint64 follows int64.
const INTP: i32 = 7;
const INT64: i32 = 9;

/// Offsets of `PyObject.ob_type`, `PyArrayObject.descr` and `PyArray_Descr.type_num`.
const OBJECT_TYPE: u64 = 4;
const ARRAY_DESCR: u64 = 28;
const DESCR_TYPE_NUMBER: u64 = 16;

/// `NPY_ARRAY_FORCECAST`, `NPY_ARRAY_ENSUREARRAY` and `NPY_SAME_VALUE_CASTING_FLAG`.
const FORCE_CAST: i32 = 16;
const ENSURE_ARRAY: i32 = 64;
const SAME_VALUE: i32 = 64;

/// Addresses of variables.
const INTP_DTYPE_CLASS: u64 = 27_642_972;
const VALUE_ERROR: u64 = 26_079_184;
const INDEX_ERROR: u64 = 26_079_528;
/// A table of `intp` and `uintp`, by the number of the smaller type that is summed.
const SUM_TYPES: u64 = 22_081_920;
/// The text "index out of range".
const OUT_OF_RANGE: i32 = 17_587_707;

pub(super) fn edits(lookup: Lookup) -> Result<Vec<Edit>> {
    let mut edits = defaults(lookup)?;
    edits.extend(reductions());
    edits.extend(conversions_to_intp(lookup)?);
    edits.push(index_arrays(lookup)?);
    Ok(edits)
}

/// Edits the places where a Python `int`, or the type `int`, becomes a dtype.
fn defaults(lookup: Lookup) -> Result<Vec<Edit>> {
    let descr_from_type = Call(lookup("PyArray_DescrFromType")?);
    let intp = [I32Const(INTP), descr_from_type.clone()];
    let int64 = [I32Const(INT64), descr_from_type];
    let default = |function| edit(function, &intp, &int64);
    Ok(vec![
        // np.array([-1]), which has a branch of its own, and np.array([1]).
        default("discover_descriptor_from_pylong"),
        edit(
            "discover_descriptor_from_pylong",
            &[I32Const(INTP), I32Const(INT64)],
            &[I32Const(INT64), I32Const(INT64)],
        ),
        // dtype=int
        default("_convert_from_any"),
        // np.arange(3)
        default("PyArray_ArangeObj"),
        // np.add(1, 2)
        default("int_default_descriptor"),
        // np.add.resolve_dtypes((int, int, None))
        Edit { times: 2, ..default("py_resolve_dtypes_generic") },
        // np.power(10, 12): a Python int of another type than the default is resolved as if it were
        // a zero of that type, which the module makes when it is imported.
        default("_multiarray_umath_exec"),
        edit(
            "convert_ufunc_arguments",
            &[load(0), I32Const(INTP), I32Eq],
            &[load(0), I32Const(INT64), I32Eq],
        ),
        // mask * 2
        Edit {
            times: 2,
            ..edit(
                "int_common_dtype",
                &global(INTP_DTYPE_CLASS),
                &[&int64[..], &[load(OBJECT_TYPE)]].concat(),
            )
        },
        // np.square(70000): the shortcut for one Python int puts it in a buffer on the stack.
        edit(
            "ufunc_generic_fastcall",
            &[&[I32Store(mem_arg(304, 4))], &intp[..]].concat(),
            &[&[I64ExtendI32S, I64Store(mem_arg(304, 8))], &int64[..]].concat(),
        ),
    ])
}

/// Edits `sum`, `prod`, `cumsum` and `cumprod`, which widen small integers to the default.
fn reductions() -> [Edit; 3] {
    let function = "reducelike_promote_and_resolve";
    let sum_type = I32Load8U(mem_arg(SUM_TYPES, 1));
    [
        // The type for bool and int8.
        edit(function, &[I32Const(INTP), LocalSet(9)], &[I32Const(INT64), LocalSet(9)]),
        // The greatest size, in bytes, that is widened.
        edit(function, &[load(0), I32Const(3), I32LeU], &[load(0), I32Const(7), I32LeU]),
        // The type for the others.
        edit(
            function,
            std::slice::from_ref(&sum_type),
            &[sum_type.clone(), I32Const(INT64 - INTP), I32Add],
        ),
    ]
}

/// C code that asks for an array of `intp` must now accept the default integer, as in
/// `np.repeat(a, counts)`. A value that does not fit raises.
fn conversions_to_intp(lookup: Lookup) -> Result<[Edit; 2]> {
    let function = "PyArray_FromArray";
    let source_type = [LocalGet(0), load(ARRAY_DESCR), load(DESCR_TYPE_NUMBER)];
    let wants_intp = [LocalGet(5), load(DESCR_TYPE_NUMBER), I32Const(INTP), I32Eq];
    let is_int64 = [&source_type[..], &[I32Const(INT64), I32Eq]].concat();
    let has_64_bits = [&source_type[..], &is_a_64_bit_type()].concat();

    let can_cast = [Call(lookup("PyArray_CanCastArrayTo")?)];
    let or_narrows = [&is_int64[..], &wants_intp, &[I32And, I32Or]].concat();
    // Its last argument, on top of the stack, is the kind of casting.
    let assign = [Call(lookup("PyArray_AssignArray")?)];
    let check_values =
        [&has_64_bits[..], &wants_intp, &[I32And, I32Const(SAME_VALUE), I32Mul, I32Or]].concat();
    Ok([
        edit(function, &can_cast, &[&can_cast[..], &or_narrows].concat()),
        edit(function, &assign, &[&check_values[..], &assign].concat()),
    ])
}

/// `a[indices]` cuts 64-bit indices to 32 bits as it reads them. So convert them first, which
/// checks them, at the place where an array has been found to hold integers.
fn index_arrays(lookup: Lookup) -> Result<Edit> {
    const TYPE_NUMBER: u32 = 22;
    const ARRAY: u32 = 23;
    /// The block whose end frees the indices and returns an error, as seen from within two `if`s.
    const FAILED: u32 = 18;

    // At this point the function is about to store `.value = -1, .type = HAS_FANCY` in
    // `indices[current]`.
    let site = [
        LocalGet(3),
        LocalGet(7),
        I32Const(12),
        I32Mul,
        I32Add,
        LocalTee(TYPE_NUMBER),
        I64Const((16 << 32) | 0xFFFF_FFFF),
    ];
    let convert = [
        // The first copy stays on the stack for `_Py_DecRef`.
        LocalGet(ARRAY),
        LocalGet(ARRAY),
        I32Const(INTP),
        Call(lookup("PyArray_DescrFromType")?),
        I32Const(FORCE_CAST | ENSURE_ARRAY),
        Call(lookup("PyArray_FromArray")?),
        LocalSet(ARRAY),
        Call(lookup("_Py_DecRef")?),
    ];
    let is_value_error =
        [&global(VALUE_ERROR)[..], &[Call(lookup("PyErr_ExceptionMatches")?)]].concat();
    let raise_index_error =
        [&global(INDEX_ERROR)[..], &[I32Const(OUT_OF_RANGE), Call(lookup("PyErr_SetString")?)]]
            .concat();

    let fail = [when(&is_value_error, &raise_index_error), vec![Br(FAILED)]].concat();
    let checked = [convert.to_vec(), when(&[LocalGet(ARRAY), I32Eqz], &fail)].concat();
    let has_64_bits = [&[LocalGet(TYPE_NUMBER)], &is_a_64_bit_type()[..]].concat();
    Ok(edit(
        "prepare_index_noarray",
        &site,
        &[when(&has_64_bits, &checked), site.to_vec()].concat(),
    ))
}

fn edit(
    function: &'static str,
    old: &[Instruction<'static>],
    new: &[Instruction<'static>],
) -> Edit {
    Edit { function, old: old.to_vec(), new: new.to_vec(), times: 1 }
}

fn when(condition: &[Instruction<'static>], then: &[Instruction<'static>]) -> Code {
    [condition, &[If(BlockType::Empty)], then, &[End]].concat()
}

/// Whether the type number on the stack is that of int64 or uint64.
fn is_a_64_bit_type() -> Code {
    vec![I32Const(INT64), I32Sub, I32Const(2), I32LtU]
}

fn global(address: u64) -> Code {
    vec![I32Const(0), load(address)]
}

fn load(offset: u64) -> Instruction<'static> {
    I32Load(mem_arg(offset, 4))
}

fn mem_arg(offset: u64, size: u32) -> MemArg {
    MemArg { offset, align: size.ilog2(), memory_index: 0 }
}
