/*
 * Objects on the Java heap: their classes, and their fields by name. The collector may move an
 * object at any moment, so a reference is followed at once and what it leads to is checked.
 */
#ifndef TPROF_RUNTIME_HOTSPOT_OBJECTS_H
#define TPROF_RUNTIME_HOTSPOT_OBJECTS_H

#include "runtime/hotspot/layout.h"

enum java_field {
    FIELD_THREAD_NAME,
    FIELD_THREAD_BLOCKER,
    FIELD_THREAD_NATIVE, /* its JavaThread */
    FIELD_STRING_BYTES,
    FIELD_STRING_CODER,
    FIELD_LOCK_OWNER,
    FIELD_COUNT,
};

/* Set the first field and zero the rest. */
struct java_heap {
    const struct hotspot_layout *layout;
    bool has_flags, has_narrow_oops, has_narrow_classes, has_compact_headers, has_colored_oops;
    uint64_t oop_base, klass_base;
    unsigned oop_shift, klass_shift;
    struct {
        uint64_t klass; /* that declares it; zero until it has been seen */
        uint32_t offset;
    } fields[FIELD_COUNT];
};

/* The object that an OopHandle or a WeakHandle at the address refers to, or zero. */
uint64_t java_handle(struct java_heap *heap, const struct remote *remote, uint64_t address);

/* The address of the field, or zero unless the object is of a class that has it. */
uint64_t java_field(struct java_heap *heap, const struct remote *remote, uint64_t object,
                    enum java_field field);

/* The object that such a field refers to, or zero. */
uint64_t java_follow(struct java_heap *heap, const struct remote *remote, uint64_t object,
                     enum java_field field);

/* Appends a java.lang.String, cut to a few hundred characters. */
bool java_add_string(struct java_heap *heap, const struct remote *remote, uint64_t string,
                     struct buffer *out);

/* Appends the name of the object's class, or "Name.class" if it is a class itself. */
bool java_add_type(struct java_heap *heap, const struct remote *remote, uint64_t object,
                   struct buffer *out);

#endif
