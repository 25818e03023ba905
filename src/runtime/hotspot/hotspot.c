/* Java on HotSpot: finding the VM, and putting its methods in the place of its generated code. */
#include "runtime/hotspot/frames.h"

#include "base/i18n.h"

#include <elf.h>

enum { MAX_CACHED_BYTES = 64 << 20, MAX_FAILURES = 32 };

/* The tables are filled in while the library is loaded, and the code cache is mapped later. */
static bool has_code_cache(const struct target *target)
{
    for (uint32_t i = 0; i < target->mappings.count; i++)
        if (target->mappings.items[i].inode == 0 && target->mappings.items[i].path[0] != '[')
            return true;
    return false;
}

static enum runtime_probe probe(struct target *target, void **state, struct error *error)
{
    const struct mapping *library = target_library(target, "libjvm.so");
    struct hotspot_layout layout;

    if (!library)
        return RUNTIME_ABSENT;
    if (target->arch->machine != EM_X86_64) {
        error_format(error, _("Java methods are not shown: tprof reads HotSpot only on x86-64."));
        return RUNTIME_UNREADABLE;
    }

    if (!has_code_cache(target)) {
        target_find(target, 0, true); /* a miss has the mappings read again */
        return RUNTIME_STARTING;
    }

    const struct hotspot_tables tables = {target_export(library, "gHotSpotVMStructs"),
                                          target_export(library, "gHotSpotVMTypes")};
    if (!hotspot_layout_read(&layout, &target->remote, tables, error)) {
        char byte; /* the thread that is read through may have ended */

        return remote_read(&target->remote, library->start, &byte, 1) ? RUNTIME_UNREADABLE
                                                                      : RUNTIME_STARTING;
    }

    struct hotspot *vm = memory_zeroed(1, sizeof *vm);
    vm->layout = layout;
    vm->methods.layout = vm->code.layout = vm->threads.heap.layout = &vm->layout;
    vm->library = library->binary;
    *state = vm;
    return RUNTIME_FOUND;
}

static void free_vm(void *state)
{
    struct hotspot *vm = state;

    ARRAY_FREE(&vm->activations);
    java_threads_free(&vm->threads);
    code_cache_clear(&vm->code);
    java_methods_clear(&vm->methods);
    free(vm);
}

/*
 * Only calls and safepoints are described, so other code counts as part of the next of those, as
 * it does in the VM's own profilers.
 */
static bool add_inlined(struct hotspot *vm, struct merge *merge, const struct merged_frame *native,
                        const struct java_activation *activation)
{
    struct blob *blob = activation->blob;
    struct pc_desc *desc = blob_next_desc(blob, activation->position);

    if (!desc || !blob_read_scopes(blob, desc, &vm->methods, merge->target, merge->raw))
        return false;
    for (uint32_t i = 0; i < desc->frame_count; i++)
        merge_add_named(merge, native->native, blob->frames.items[desc->frames + i]);
    return true;
}

static bool add_methods(struct hotspot *vm, struct merge *merge, const struct merged_frame *native,
                        const struct java_activation *activation)
{
    if (activation->blob->kind == BLOB_COMPILED && activation->position != 0 &&
        add_inlined(vm, merge, native, activation))
        return true;

    const struct java_method *method =
        java_methods_find(&vm->methods, merge->target, merge->raw, activation->method);
    if (!method)
        return false;

    const uint64_t index = activation->position ? activation->position - method->bytecode : 0;
    merge_add_named(merge, native->native,
                    java_method_frame(&vm->methods, method, merge->raw, index));
    return true;
}

static void add_stub(struct merge *merge, const struct merged_frame *native,
                     const struct blob *blob, bool is_hidden)
{
    char *name = memory_format("[%s]", blob->name);
    const struct frame_info frame = {span_of(name), FRAME_JIT, .of_interpreter = is_hidden};

    merge_add_named(merge, native->native, profile_frame(merge->raw, &frame));
    free(name);
}

static void count_failure(struct hotspot *vm, const struct merge *merge)
{
    bool has_failed = false;

    for (uint32_t i = 0; i < merge->spare.count; i++)
        has_failed |= merge->spare.items[i].type == MERGED_NATIVE &&
                      merge->spare.items[i].native.location == GENERATED_LOCATION;
    if (has_failed && merge_has_memory(merge) && ++vm->failures == MAX_FAILURES)
        notes_add(&merge->raw->notes, NOTE_REMARK, "%s",
                  _("Java methods are not shown: the JVM's memory is not laid out as tprof "
                    "expects. A standard build of OpenJDK 17, 21 or 25 can be read."));
}

/* What the VM does for a method stays in view. How it calls one, and its stubs, are hidden. */
static void merge_frames(void *state, struct merge *merge)
{
    struct hotspot *vm = state;
    bool has_methods = false, is_calling_java = false;
    uint32_t next = 0;

    for (uint32_t i = 0; i < vm->activations.count; i++)
        has_methods |= vm->activations.items[i].method != 0;
    for (uint32_t i = 0; i < merge->frames.count; i++) {
        struct merged_frame frame = merge->frames.items[i];

        while (next < vm->activations.count && vm->activations.items[next].sp < frame.native.sp)
            next++;
        if (next == vm->activations.count || vm->activations.items[next].pc != frame.native.pc) {
            frame.of_interpreter |= is_calling_java && frame.type == MERGED_NATIVE &&
                                    merge_binary(merge, i) == vm->library;
            ARRAY_PUSH(&merge->spare, frame);
            continue;
        }

        const struct java_activation *activation = &vm->activations.items[next++];
        if (activation->method == 0)
            add_stub(merge, &frame, activation->blob, has_methods);
        else if (add_methods(vm, merge, &frame, activation))
            is_calling_java = true;
        else
            ARRAY_PUSH(&merge->spare, frame);
    }

    if (is_calling_java)
        vm->failures = 0;
    else
        count_failure(vm, merge);
    merge_swap(merge);
    vm->activations.count = 0;
    if (vm->code.bytes + vm->methods.bytes > MAX_CACHED_BYTES) {
        code_cache_clear(&vm->code);
        java_methods_clear(&vm->methods);
    }
}

static bool thread_name(void *state, struct target *target, struct runtime_thread *thread,
                        struct buffer *name)
{
    return java_thread_name(&((struct hotspot *)state)->threads, target, thread, name);
}

static bool find_wait(void *state, struct target *target, struct runtime_thread *thread,
                      const struct system_call *call, struct runtime_wait *wait)
{
    (void)call;
    return java_thread_wait(&((struct hotspot *)state)->threads, target, thread, wait);
}

const struct runtime hotspot_runtime = {
    .probe = probe,
    .free = free_vm,
    .step = hotspot_step,
    .merge = merge_frames,
    .thread_name = thread_name,
    .wait = find_wait,
};
