#!/usr/bin/env python3
"""Prints offsets.c from the headers of the given interpreters, one for each version and build.

usage: make_offsets.py PYTHON... >offsets.c

For a new version, also add it to PEERS in tests/cpython/python.sh.

Each field of layout.h has a C expression here for the versions that have it, and the member of
_Py_DebugOffsets under which later versions publish it.
"""

import os
import re
import subprocess
import sys
import tempfile
from typing import NamedTuple

# An expression "TYPE.member" is that member's offset. One holds from the minor version that is
# its key until the next key; None ends it.
FIELDS: dict[str, dict[int, str | None]] = {
    "RUNTIME_INTERPRETERS": {9: "_PyRuntimeState.interpreters.head"},
    "RUNTIME_GIL": {9: "_PyRuntimeState.ceval.gil", 12: None},
    "INTERPRETER_NEXT": {9: "PyInterpreterState.next"},
    "INTERPRETER_THREADS": {9: "PyInterpreterState.tstate_head",
                            11: "PyInterpreterState.threads.head"},
    "INTERPRETER_MODULES": {9: "PyInterpreterState.modules",
                            12: "PyInterpreterState.imports.modules"},
    "INTERPRETER_GIL": {12: "PyInterpreterState.ceval.gil"},
    "GIL_HOLDER": {9: "Gil.last_holder"},
    "GIL_LOCKED": {9: "Gil.locked"},
    "GIL_CONDITIONS": {9: "Gil.cond"},
    "THREAD_NEXT": {9: "PyThreadState.next"},
    "THREAD_INTERPRETER": {9: "PyThreadState.interp"},
    "THREAD_PTHREAD": {9: "PyThreadState.thread_id"},
    "THREAD_TID": {11: "PyThreadState.native_thread_id"},
    "THREAD_FRAME": {9: "PyThreadState.frame", 11: None, 13: "PyThreadState.current_frame"},
    "THREAD_CFRAME": {11: "PyThreadState.cframe", 13: None},
    "THREAD_CHUNK": {11: "PyThreadState.datastack_chunk"},
    "THREAD_CHUNK_TOP": {11: "PyThreadState.datastack_top"},
    "CFRAME_FRAME": {11: "_PyCFrame.current_frame", 13: None},
    "CHUNK_PREVIOUS": {11: "_PyStackChunk.previous"},
    "CHUNK_SIZE": {11: "_PyStackChunk.size"},
    "CHUNK_TOP": {11: "_PyStackChunk.top"},
    "CHUNK_DATA": {11: "_PyStackChunk.data"},
    "FRAME_PREVIOUS": {9: "Frame.f_back", 11: "Frame.previous"},
    "FRAME_CODE": {9: "Frame.f_code", 13: "Frame.f_executable"},
    "FRAME_GLOBALS": {9: "Frame.f_globals", 11: None},
    "FRAME_INSTRUCTION": {9: "Frame.f_lasti", 11: "Frame.prev_instr", 13: "Frame.instr_ptr"},
    "FRAME_STATE": {9: "Frame.f_executing", 10: "Frame.f_state", 11: "Frame.stacktop", 14: None},
    "FRAME_STACK_POINTER": {14: "Frame.stackpointer"},
    "FRAME_OWNER": {11: "Frame.owner"},
    "FRAME_IS_ENTRY": {11: "Frame.is_entry", 12: None},
    "FRAME_BYTECODE_INDEX": {14: "FREE_THREADED(offsetof(Frame, tlbc_index))"},
    "FRAME_LOCALS": {11: "Frame.localsplus"},
    "EXECUTING_STATE": {9: "1", 10: "FRAME_EXECUTING", 11: "-1", 14: None},
    "OWNER_GENERATOR": {11: "FRAME_OWNED_BY_GENERATOR"},
    "OWNER_EVALUATOR": {12: "FRAME_OWNED_BY_CSTACK", 14: "FRAME_OWNED_BY_INTERPRETER"},
    "CODE_NAME": {9: "PyCodeObject.co_name", 11: "PyCodeObject.co_qualname"},
    "CODE_FILE": {9: "PyCodeObject.co_filename"},
    "CODE_FIRST_LINE": {9: "PyCodeObject.co_firstlineno"},
    "CODE_LINES": {9: "PyCodeObject.co_lnotab", 10: "PyCodeObject.co_linetable"},
    "CODE_CONSTANTS": {9: "PyCodeObject.co_consts", 11: None},
    "CODE_BYTECODE": {9: "PyCodeObject.co_code", 11: "PyCodeObject.co_code_adaptive"},
    "CODE_BYTECODE_COPIES": {14: "FREE_THREADED(offsetof(PyCodeObject, co_tlbc))"},
    "CODE_FIRST_TRACEABLE": {11: "PyCodeObject._co_firsttraceable"},
    "CODE_LOCALS": {11: "PyCodeObject.co_nlocalsplus"},
    "CODE_STACK_SIZE": {11: "PyCodeObject.co_stacksize"},
    "COPIES_ENTRIES": {14: "FREE_THREADED(offsetof(_PyCodeArray, entries))"},
    "OBJECT_TYPE": {9: "PyObject.ob_type"},
    "OBJECT_SIZE": {9: "PyVarObject.ob_size"},
    "OBJECT_DICT": {11: "-3 * 8", 13: "MANAGED_DICT_OFFSET"},
    "OBJECT_VALUES": {11: "-4 * 8", 12: None},
    "TYPE_FLAGS": {9: "PyTypeObject.tp_flags"},
    "TYPE_BASIC_SIZE": {9: "PyTypeObject.tp_basicsize"},
    "TYPE_DICT_OFFSET": {9: "PyTypeObject.tp_dictoffset"},
    "TYPE_DICT": {9: "PyTypeObject.tp_dict"},
    "TYPE_KEYS": {9: "PyHeapTypeObject.ht_cached_keys"},
    "BYTES_DATA": {9: "PyBytesObject.ob_sval"},
    "TUPLE_ITEMS": {9: "PyTupleObject.ob_item"},
    "LONG_DIGITS": {9: "PyLongObject.ob_digit", 12: "PyLongObject.long_value.ob_digit"},
    "STRING_LENGTH": {9: "PyASCIIObject.length"},
    "STRING_STATE": {9: "PyASCIIObject.state"},
    "STRING_KIND_BIT": {9: "kind_bit()"},
    "STRING_ASCII_DATA": {9: "sizeof(PyASCIIObject)"},
    "STRING_DATA": {9: "sizeof(PyCompactUnicodeObject)"},
    "DICT_KEYS": {9: "PyDictObject.ma_keys"},
    "DICT_VALUES": {9: "PyDictObject.ma_values"},
    "KEYS_INDEX_SIZE": {9: "PyDictKeysObject.dk_size", 11: "PyDictKeysObject.dk_log2_index_bytes"},
    "KEYS_KIND": {11: "PyDictKeysObject.dk_kind"},
    "KEYS_COUNT": {9: "PyDictKeysObject.dk_nentries"},
    "KEYS_INDEX": {9: "PyDictKeysObject.dk_indices"},
    "VALUES_ITEMS": {9: "0", 11: "PyDictValues.values"},
    "SET_MASK": {9: "PySetObject.mask"},
    "SET_TABLE": {9: "PySetObject.table"},
    "GENERATOR_STATE": {11: "PyGenObject.gi_frame_state"},
    "GENERATOR_FRAME": {11: "PyGenObject.gi_iframe"},
    "FUNCTION_CODE": {9: "PyFunctionObject.func_code", 11: None},
    "FUNCTION_NAME": {9: "PyFunctionObject.func_qualname", 11: None},
    "FUNCTION_CLOSURE": {9: "PyFunctionObject.func_closure", 11: None},
}

PUBLISHED: dict[str, str] = {
    "RUNTIME_INTERPRETERS": "runtime_state.interpreters_head",
    "INTERPRETER_NEXT": "interpreter_state.next",
    "INTERPRETER_THREADS": "interpreter_state.threads_head",
    "INTERPRETER_MODULES": "interpreter_state.imports_modules",
    "INTERPRETER_GIL": "interpreter_state.ceval_gil",
    "THREAD_NEXT": "thread_state.next",
    "THREAD_INTERPRETER": "thread_state.interp",
    "THREAD_PTHREAD": "thread_state.thread_id",
    "THREAD_TID": "thread_state.native_thread_id",
    "THREAD_FRAME": "thread_state.current_frame",
    "THREAD_CHUNK": "thread_state.datastack_chunk",
    "FRAME_PREVIOUS": "interpreter_frame.previous",
    "FRAME_CODE": "interpreter_frame.executable",
    "FRAME_INSTRUCTION": "interpreter_frame.instr_ptr",
    "FRAME_OWNER": "interpreter_frame.owner",
    "FRAME_BYTECODE_INDEX": "interpreter_frame.tlbc_index",
    "FRAME_LOCALS": "interpreter_frame.localsplus",
    "CODE_NAME": "code_object.qualname",
    "CODE_FILE": "code_object.filename",
    "CODE_FIRST_LINE": "code_object.firstlineno",
    "CODE_LINES": "code_object.linetable",
    "CODE_BYTECODE": "code_object.co_code_adaptive",
    "CODE_BYTECODE_COPIES": "code_object.co_tlbc",
    "OBJECT_TYPE": "pyobject.ob_type",
    "OBJECT_SIZE": "bytes_object.ob_size",
    "TYPE_FLAGS": "type_object.tp_flags",
    "BYTES_DATA": "bytes_object.ob_sval",
    "TUPLE_ITEMS": "tuple_object.ob_item",
    "LONG_DIGITS": "long_object.ob_digit",
    "STRING_LENGTH": "unicode_object.length",
    "STRING_STATE": "unicode_object.state",
    "STRING_ASCII_DATA": "unicode_object.asciiobject_size",
    "DICT_KEYS": "dict_object.ma_keys",
    "DICT_VALUES": "dict_object.ma_values",
}

PROLOGUE = """
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_object.h>
#include <internal/pycore_runtime.h>
#include <stddef.h>

#if PY_MINOR_VERSION >= 11
#include <internal/pycore_dict.h>
#include <internal/pycore_frame.h>
typedef _PyInterpreterFrame Frame;
#else
typedef PyFrameObject Frame;
/* No installed header has it. */
struct _dictkeysobject { Py_ssize_t references, dk_size, lookup, usable, dk_nentries, dk_indices; };
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#endif
#ifdef Py_GIL_DISABLED
#define FREE_THREADED(offset) offset
#else
#define FREE_THREADED(offset) 0
#endif
typedef struct _gil_runtime_state Gil;

static int kind_bit(void)
{
    PyASCIIObject string = {.state.kind = 1};
    unsigned bits;

    memcpy(&bits, &string.state, sizeof bits);
    return __builtin_ctz(bits);
}
"""


class Build(NamedTuple):
    minor: int
    is_free_threaded: bool
    offsets: list[int]
    published: list[int]


def expression(field: str, minor: int) -> str:
    since = [version for version in FIELDS[field] if version <= minor]
    text = (FIELDS[field][max(since)] if since else None) or "0"
    return re.sub(r"^(\w+)\.(.*)", r"offsetof(\1, \2)", text)


def position(field: str, minor: int) -> str:
    if minor < 13 or field not in PUBLISHED or expression(field, minor) == "0":
        return "0"
    return f"offsetof(_Py_DebugOffsets, {PUBLISHED[field]})"


def measure(python: str) -> Build:
    question = ("import sys, sysconfig as s; print(sys.version_info.minor, "
                "s.get_config_var('Py_GIL_DISABLED') or 0, s.get_path('include'))")
    answer = subprocess.check_output([python, "-c", question], text=True).strip().split(" ", 2)
    minor = int(answer[0])
    values = [f(field, minor) for f in (expression, position) for field in FIELDS]
    body = "".join(f'printf("%d\\n", (int)({value}));\n' for value in values)

    with tempfile.TemporaryDirectory() as folder:
        program = os.path.join(folder, "offsets")
        subprocess.run([os.environ.get("CC", "cc"), "-I", answer[2], "-xc", "-", "-o", program],
                       input=f"{PROLOGUE}int main(void) {{\n{body}}}\n", text=True, check=True)
        numbers = [int(word) for word in subprocess.check_output([program]).split()]
    return Build(minor, answer[1] == "1", numbers[:len(FIELDS)], numbers[len(FIELDS):])


def print_table(name: str, builds: list[Build], columns: list[list[int]]) -> None:
    titles = (f"3.{build.minor}{'t' * build.is_free_threaded}" for build in builds)

    print(f"\nconst int16_t {name}[FIELD_COUNT][MAX_BUILDS] = {{")
    print(f"    /*{'':24}{' '.join(f'{title:>6}' for title in titles)} */")
    for field, row in zip(FIELDS, zip(*columns)):
        if any(row):
            print(f"    {f'[{field}]':24}= {{{','.join(f'{number:6}' for number in row)[1:]}}},")
    print("};")


def main() -> None:
    builds = sorted(measure(python) for python in sys.argv[1:])

    print("/* Made by make_offsets.py from the headers of CPython. Do not edit. */")
    print('#include "runtime/cpython/layout.h"\n\n/* clang-format off */')
    print("const struct python_build python_builds[MAX_BUILDS] = {")
    for build in builds:
        print(f"    {{{build.minor}, {str(build.is_free_threaded).lower()}}},")
    print("};")
    print_table("python_offsets", builds, [build.offsets for build in builds])
    print_table("python_published", builds, [build.published for build in builds])


if __name__ == "__main__":
    main()
