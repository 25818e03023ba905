/* Java methods by the address of their Method: names, source files and lines. */
#ifndef TPROF_RUNTIME_HOTSPOT_METHODS_H
#define TPROF_RUNTIME_HOTSPOT_METHODS_H

#include "base/map.h"
#include "model/profile.h"
#include "runtime/hotspot/layout.h"
#include "target/target.h"

struct java_method {
    string_id name, file;
    uint64_t bytecode; /* its address */
    uint32_t bytecode_length;
    struct buffer lines; /* the compressed table */
    int64_t read_at;
};

/* Set the first field and zero the rest. Strings are in the one profile that all calls get. */
struct java_methods {
    const struct hotspot_layout *layout;
    struct map by_address;
    ARRAY(struct java_method) rows;
    size_t bytes; /* about how much memory this holds */
    struct buffer text;
};

/* Leaves it empty and usable. */
void java_methods_clear(struct java_methods *methods);

/* NULL if there is no method at the address. It is valid until the next call. */
const struct java_method *java_methods_find(struct java_methods *methods,
                                            const struct target *target, struct profile *profile,
                                            uint64_t address);

/* The frame at an index into the bytecode, without a line if that lies outside. */
frame_id java_method_frame(const struct java_methods *methods, const struct java_method *method,
                           struct profile *profile, uint64_t index);

#endif
