//! The instructions of CPython 3.14 that can be compiled.

use pyo3::prelude::*;

macro_rules! opcodes {
    ($($name:ident = $number:literal)+) => {
        $(pub const $name: u8 = $number;)+
        const ALL: &[(&str, u8)] = &[$((stringify!($name), $number)),+];
    };
}

opcodes! {
    CACHE = 0 BINARY_SLICE = 1 CALL_FUNCTION_EX = 4 CHECK_EXC_MATCH = 6 DELETE_SUBSCR = 8
    END_FOR = 9 END_SEND = 10 FORMAT_SIMPLE = 12 FORMAT_WITH_SPEC = 13 GET_ITER = 16 GET_LEN = 18
    GET_YIELD_FROM_ITER = 19 MAKE_FUNCTION = 23 MATCH_KEYS = 24 MATCH_MAPPING = 25
    MATCH_SEQUENCE = 26 NOP = 27 NOT_TAKEN = 28 POP_EXCEPT = 29 POP_ITER = 30 POP_TOP = 31
    PUSH_EXC_INFO = 32 PUSH_NULL = 33 RETURN_GENERATOR = 34 RETURN_VALUE = 35 STORE_SLICE = 37
    STORE_SUBSCR = 38 TO_BOOL = 39 UNARY_INVERT = 40 UNARY_NEGATIVE = 41 UNARY_NOT = 42
    BINARY_OP = 44 BUILD_LIST = 46 BUILD_MAP = 47 BUILD_SET = 48 BUILD_SLICE = 49 BUILD_STRING = 50
    BUILD_TUPLE = 51 CALL = 52 CALL_INTRINSIC_1 = 53 CALL_KW = 55 COMPARE_OP = 56 CONTAINS_OP = 57
    CONVERT_VALUE = 58 COPY = 59 COPY_FREE_VARS = 60 DELETE_ATTR = 61 DELETE_FAST = 63
    DICT_MERGE = 66 DICT_UPDATE = 67 EXTENDED_ARG = 69 FOR_ITER = 70 IMPORT_FROM = 72
    IMPORT_NAME = 73 IS_OP = 74 JUMP_BACKWARD = 75 JUMP_BACKWARD_NO_INTERRUPT = 76 JUMP_FORWARD = 77
    LIST_APPEND = 78 LIST_EXTEND = 79 LOAD_ATTR = 80 LOAD_COMMON_CONSTANT = 81 LOAD_CONST = 82
    LOAD_DEREF = 83 LOAD_FAST = 84 LOAD_FAST_AND_CLEAR = 85 LOAD_FAST_BORROW = 86
    LOAD_FAST_BORROW_LOAD_FAST_BORROW = 87 LOAD_FAST_CHECK = 88 LOAD_FAST_LOAD_FAST = 89
    LOAD_GLOBAL = 92 LOAD_SMALL_INT = 94 MAKE_CELL = 97 MAP_ADD = 98 MATCH_CLASS = 99
    POP_JUMP_IF_FALSE = 100 POP_JUMP_IF_NONE = 101 POP_JUMP_IF_NOT_NONE = 102 POP_JUMP_IF_TRUE = 103
    RAISE_VARARGS = 104 RERAISE = 105 SEND = 106 SET_ADD = 107 SET_FUNCTION_ATTRIBUTE = 108
    SET_UPDATE = 109 STORE_ATTR = 110 STORE_DEREF = 111 STORE_FAST = 112 STORE_FAST_LOAD_FAST = 113
    STORE_FAST_STORE_FAST = 114 STORE_GLOBAL = 115 SWAP = 117 UNPACK_EX = 118 UNPACK_SEQUENCE = 119
    YIELD_VALUE = 120 RESUME = 128
    WITH_EXCEPT_START = 43 LOAD_SPECIAL = 95 LOAD_SUPER_ATTR = 96
}

/// The argument of `BINARY_OP` for `a[b]`.
pub const SUBSCRIPT: usize = 26;
/// Those of `CALL_INTRINSIC_1`.
pub const LEAVING_GENERATOR: usize = 3;
pub const POSITIVE: usize = 5;
pub const LIST_TO_TUPLE: usize = 6;

pub fn is_known(opcode: u8, argument: usize) -> bool {
    match opcode {
        CALL_INTRINSIC_1 => matches!(argument, LEAVING_GENERATOR | POSITIVE | LIST_TO_TUPLE),
        _ => ALL.iter().any(|it| it.1 == opcode),
    }
}

/// It panics, and so fails the runtime's build, if CPython has other numbers.
pub fn check(py: Python<'_>) -> PyResult<()> {
    let numbers = py.import("opcode")?.getattr("opmap")?;
    for &(name, number) in ALL {
        assert_eq!(numbers.get_item(name)?.extract::<u8>()?, number, "{name}");
    }
    Ok(())
}
