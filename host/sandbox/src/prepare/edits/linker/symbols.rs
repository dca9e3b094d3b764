//! What the extensions import, and the interpreter has under another name or not at all.

use wasm_encoder::{Function, InstructionSink, MemArg, ValType};
use wasmtime::{Result, bail};

use crate::prepare::edits::module::Module;

/// Each of Emscripten's or CPython 3.14's names, and the interpreter's name for that function.
const ALIASES: [(&str, &str); 5] = [
    ("getentropy", "__getentropy"),
    ("pthread_mutex_lock", "__pthread_mutex_lock"),
    ("pthread_mutex_trylock", "__pthread_mutex_trylock"),
    ("pthread_mutex_unlock", "__pthread_mutex_unlock"),
    ("PyLong_FromInt32", "PyLong_FromLong"),
];

/// Returns the address of one of CPython's variables. The module names only its functions.
///
/// For a type or a singleton this is its `id()`. A `PyExc_` variable is the pointer to an
/// exception's type, and is found by searching the memory for that type's `id()`.
pub(super) fn variable(name: &str) -> Result<u32> {
    Ok(match name {
        "PyBaseObject_Type" => 26_126_600,
        "PyBool_Type" => 26_067_736,
        "PyByteArray_Type" => 26_069_072,
        "PyBytes_Type" => 26_071_168,
        "PyComplex_Type" => 26_075_180,
        "PyDict_Type" => 26_107_200,
        "PyFloat_Type" => 26_099_820,
        "PyFrozenSet_Type" => 26_123_072,
        "PyFunction_Type" => 26_101_616,
        "PyList_Type" => 26_104_624,
        "PyLong_Type" => 26_106_228,
        "PyModule_Type" => 26_115_004,
        "PySet_Type" => 26_122_496,
        "PyTuple_Type" => 26_125_008,
        "PyType_Type" => 26_126_196,
        "PyUnicode_Type" => 26_134_384,
        "_Py_EllipsisObject" => 26_123_748,
        "_Py_FalseStruct" => 26_067_576,
        "_Py_NoneStruct" => 26_115_596,
        "_Py_NotImplementedStruct" => 26_116_388,
        "_Py_TrueStruct" => 26_067_560,
        "PyExc_AssertionError" => 26_079_552,
        "PyExc_AttributeError" => 26_079_296,
        "PyExc_BaseException" => 26_079_152,
        "PyExc_BaseExceptionGroup" => 26_079_180,
        "PyExc_DeprecationWarning" => 26_079_808,
        "PyExc_Exception" => 26_079_156,
        "PyExc_ImportError" => 26_079_192,
        "PyExc_IndexError" => 26_079_528,
        "PyExc_KeyError" => 26_079_532,
        "PyExc_LookupError" => 26_079_524,
        "PyExc_MemoryError" => 26_079_580,
        "PyExc_NotImplementedError" => 26_079_284,
        "PyExc_OverflowError" => 26_079_564,
        "PyExc_RecursionError" => 26_079_276,
        "PyExc_RuntimeError" => 26_079_272,
        "PyExc_SystemError" => 26_079_572,
        "PyExc_TypeError" => 26_079_160,
        "PyExc_UnicodeDecodeError" => 26_079_544,
        "PyExc_UserWarning" => 26_079_804,
        "PyExc_ValueError" => 26_079_184,
        "PyExc_ZeroDivisionError" => 26_079_568,
        _ => bail!("the address of {name} is not known"),
    })
}

/// Gives the interpreter the functions that the extensions import and it lacks.
pub(super) fn add_missing_functions(python: &mut Module) -> Result<()> {
    for (alias, name) in ALIASES {
        python.set_name(alias, python.index(name)?);
    }
    posix_memalign(python)?;
    clock_gettime(python)?;
    unicode_data(python);
    type_freeze(python)?;

    // The extensions only read `errno` to word a failed write, so it need not be the real one.
    let errno = python.allocate(4, 4)?;
    define(python, "__errno_location", 0, |code| _ = code.i32_const(errno.cast_signed()));
    // With one thread nothing waits on a condition variable, so its attributes do not matter.
    define(python, "pthread_condattr_destroy", 1, |code| _ = code.i32_const(0));
    define(python, "pthread_condattr_setclock", 2, |code| _ = code.i32_const(0));
    Ok(())
}

/// `int posix_memalign(void **result, size_t alignment, size_t size)`
fn posix_memalign(python: &mut Module) -> Result<()> {
    const ENOMEM: i32 = 48;
    let aligned_alloc = python.index("aligned_alloc")?;
    define(python, "posix_memalign", 3, |code| {
        code.local_get(0).local_get(1).local_get(2).call(aligned_alloc).i32_store(at(0));
        code.i32_const(0).i32_const(ENOMEM).local_get(0).i32_load(at(0)).select();
    });
    Ok(())
}

/// `int clock_gettime(int clock, struct timespec *result)`
///
/// The interpreter's own takes a pointer for the clock, where Emscripten and WASI use a number.
fn clock_gettime(python: &mut Module) -> Result<()> {
    const SECOND: i64 = 1_000_000_000;
    const NANOSECONDS: u32 = 2;
    let clock_time_get = python.index("__imported_wasi_snapshot_preview1_clock_time_get")?;
    define(python, "clock_gettime", 2, |code| {
        // WASI's status stays on the stack, to be the result.
        code.local_get(0).i64_const(1).local_get(1).call(clock_time_get);
        code.local_get(1).i64_load(at(0)).local_set(NANOSECONDS);
        code.local_get(1).local_get(NANOSECONDS).i64_const(SECOND).i64_div_u().i64_store(at(0));
        code.local_get(1).local_get(NANOSECONDS).i64_const(SECOND).i64_rem_u().i64_store32(at(8));
    });
    Ok(())
}

/// `void *PyUnicode_DATA(PyObject *text)`, which the interpreter has only inlined.
fn unicode_data(python: &mut Module) {
    /// The offset of `PyASCIIObject.state`, and two of its bits.
    const STATE: u64 = 16;
    const IS_COMPACT: i32 = 1 << 5;
    const IS_ASCII: i32 = 1 << 6;
    /// The characters of a compact string follow a header of one of these sizes. Any other string
    /// has a pointer to them after the longer header.
    const ASCII_HEADER: i32 = 20;
    const HEADER: i32 = 28;
    define(python, "PyUnicode_DATA", 1, |code| {
        let has = |code: &mut InstructionSink, bit| {
            code.local_get(0).i32_load(at(STATE)).i32_const(bit).i32_and();
        };
        has(code, IS_COMPACT);
        code.if_(wasm_encoder::BlockType::Result(ValType::I32));
        code.local_get(0).i32_const(ASCII_HEADER).i32_const(HEADER);
        has(code, IS_ASCII);
        code.select().i32_add();
        code.else_().local_get(0).i32_load(at(HEADER as u64)).end();
    });
}

/// `int PyType_Freeze(PyTypeObject *type)`
fn type_freeze(python: &mut Module) -> Result<()> {
    /// The offset of `tp_flags`, and `Py_TPFLAGS_IMMUTABLETYPE`.
    const FLAGS: u64 = 84;
    const IS_IMMUTABLE: i32 = 1 << 8;
    let type_modified = python.index("PyType_Modified")?;
    define(python, "PyType_Freeze", 1, |code| {
        code.local_get(0).local_get(0).i32_load(at(FLAGS)).i32_const(IS_IMMUTABLE).i32_or();
        code.i32_store(at(FLAGS)).local_get(0).call(type_modified).i32_const(0);
    });
    Ok(())
}

/// Adds a function that takes this many `i32`s and returns one. It has one `i64` local.
fn define(
    python: &mut Module,
    name: &'static str,
    parameters: usize,
    write: impl FnOnce(&mut InstructionSink),
) {
    let mut function = Function::new([(1, ValType::I64)]);
    write(&mut function.instructions());
    function.instructions().end();
    let type_index = python.add_i32_function_type(parameters);
    let index = python.add_function(type_index, function);
    python.set_name(name, index);
}

fn at(offset: u64) -> MemArg {
    MemArg { offset, align: 2, memory_index: 0 }
}
