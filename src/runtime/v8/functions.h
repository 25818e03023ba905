/* JavaScript functions: the name, the file and the lines of a SharedFunctionInfo. */
#ifndef TPROF_RUNTIME_V8_FUNCTIONS_H
#define TPROF_RUNTIME_V8_FUNCTIONS_H

#include "model/profile.h"
#include "runtime/v8/heap.h"

struct js_script {
    struct v8_fingerprint fingerprint;
    string_id file;
    int32_t first_line;
    struct index_list line_ends; /* positions in the source */
    uint32_t length;             /* of the source, as far as it could be read */
};

/* Set `heap` and `profile`, and zero the rest. */
struct js_functions {
    struct v8_heap heap;
    struct profile *profile;
    struct map script_rows;
    ARRAY(struct js_script) scripts;
    size_t bytes; /* about how much memory has been taken */
    struct buffer text;
};

struct js_function {
    string_id name;
    uint32_t script; /* its row; NO_INDEX for a built-in function */
    int32_t start, end;
};

/* Forgets the scripts, and so every struct js_function. */
void js_functions_clear(struct js_functions *functions);

/* False unless the object is a SharedFunctionInfo that makes sense. */
bool js_function_read(struct js_functions *functions, uint64_t shared,
                      struct js_function *function);

/* The frame at a position in the source; at the function's first line if that lies outside it. */
frame_id js_function_frame(const struct js_functions *functions, const struct js_function *function,
                           int32_t position);

#endif
