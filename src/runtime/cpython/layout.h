/*
 * Where one build of CPython keeps what tprof reads. From 3.13 on the process publishes most
 * offsets in _Py_DebugOffsets; the rest come from tables that make_offsets.py takes from the
 * headers. They hold on every 64-bit machine, as no field read here lies behind a pthread object.
 */
#ifndef TPROF_RUNTIME_CPYTHON_LAYOUT_H
#define TPROF_RUNTIME_CPYTHON_LAYOUT_H

#include "runtime/peek.h"

/* make_offsets.py says what each is in which version. A field that a version lacks is zero. */
enum python_field {
    RUNTIME_INTERPRETERS,
    RUNTIME_GIL,
    INTERPRETER_NEXT,
    INTERPRETER_THREADS,
    INTERPRETER_MODULES,
    INTERPRETER_GIL,
    GIL_HOLDER,
    GIL_LOCKED,
    GIL_CONDITIONS,

    THREAD_NEXT,
    THREAD_INTERPRETER,
    THREAD_PTHREAD,
    THREAD_TID,
    THREAD_FRAME,
    THREAD_CFRAME,
    THREAD_CHUNK,
    THREAD_CHUNK_TOP,
    CFRAME_FRAME,
    CHUNK_PREVIOUS,
    CHUNK_SIZE,
    CHUNK_TOP,
    CHUNK_DATA,

    FRAME_PREVIOUS,
    FRAME_CODE,
    FRAME_GLOBALS,
    FRAME_INSTRUCTION,
    FRAME_STATE,
    FRAME_STACK_POINTER,
    FRAME_OWNER,
    FRAME_IS_ENTRY,
    FRAME_BYTECODE_INDEX,
    FRAME_LOCALS,
    EXECUTING_STATE, /* these three are values, not offsets */
    OWNER_GENERATOR,
    OWNER_EVALUATOR,

    CODE_NAME,
    CODE_FILE,
    CODE_FIRST_LINE,
    CODE_LINES,
    CODE_CONSTANTS,
    CODE_BYTECODE,
    CODE_BYTECODE_COPIES,
    CODE_FIRST_TRACEABLE,
    CODE_LOCALS,
    CODE_STACK_SIZE,
    COPIES_ENTRIES,

    OBJECT_TYPE,
    OBJECT_SIZE,
    OBJECT_DICT,
    OBJECT_VALUES,
    TYPE_FLAGS,
    TYPE_BASIC_SIZE,
    TYPE_DICT_OFFSET,
    TYPE_DICT,
    TYPE_KEYS,
    BYTES_DATA,
    TUPLE_ITEMS,
    LONG_DIGITS,
    STRING_LENGTH,
    STRING_STATE,
    STRING_KIND_BIT,
    STRING_ASCII_DATA,
    STRING_DATA,
    DICT_KEYS,
    DICT_VALUES,
    KEYS_INDEX_SIZE,
    KEYS_KIND,
    KEYS_COUNT,
    KEYS_INDEX,
    VALUES_ITEMS,
    SET_MASK,
    SET_TABLE,
    GENERATOR_STATE,
    GENERATOR_FRAME,
    FUNCTION_CODE,
    FUNCTION_NAME,
    FUNCTION_CLOSURE,
    FIELD_COUNT,
};

enum {
    MAX_BUILDS = 16,
    PYTHON_WORD = 8,
    PYTHON_TAGS = 3,         /* the low bits of a frame's reference to an object, from 3.14 on */
    PYTHON_MAX_HEADER = 512, /* of a frame, a code object or a thread state, as far as it is read */
};

struct python_build {
    uint8_t minor; /* of version 3; zero after the last build */
    bool is_free_threaded;
};

struct python_layout {
    struct python_build build;
    int16_t at[FIELD_COUNT];
};

/* A column for each build, oldest first. The second table has places in _Py_DebugOffsets. */
extern const struct python_build python_builds[MAX_BUILDS];
extern const int16_t python_offsets[FIELD_COUNT][MAX_BUILDS];
extern const int16_t python_published[FIELD_COUNT][MAX_BUILDS];

enum layout_result { LAYOUT_FOUND, LAYOUT_UNKNOWN_VERSION, LAYOUT_NONSENSE };

/* For a version in the form of sys.hexversion, whose _PyRuntime is at `runtime`. */
enum layout_result python_layout_find(struct python_layout *layout, uint32_t version,
                                      const struct remote *remote, uint64_t runtime);

/* The newest minor version that has a layout. */
unsigned python_layout_newest(void);

static inline uint64_t python_field_address(const struct python_layout *layout, uint64_t object,
                                            enum python_field field)
{
    return object + (uint64_t)layout->at[field];
}

/* A field in a copy of its object: a word, or a C int. */

static inline uint64_t python_copied_word(const struct python_layout *layout, struct span copy,
                                          enum python_field field)
{
    return peek_copy(copy, (uint64_t)layout->at[field], PYTHON_WORD);
}

static inline int32_t python_copied_int(const struct python_layout *layout, struct span copy,
                                        enum python_field field)
{
    return (int32_t)peek_copy(copy, (uint64_t)layout->at[field], sizeof(int32_t));
}

#endif
