#include "runtime/cpython/tasks.h"

#include "base/i18n.h"
#include "runtime/cpython/calls.h"
#include "runtime/subsample.h"
#include "symbols/binary.h"

#include <sys/param.h>

#define METRIC_TASKS "tasks"

enum {
    MAX_SAMPLED = 500, /* tasks in one poll; of more, a fair sample is taken */
    MAX_LISTED = 1 << 16,
    MAX_SET_ENTRIES = 1 << 20,
    MAX_THREADS = 1 << 12,
    MAX_DEPTH = 128,
    TASK_WORDS = 20, /* among which its coroutine is */

    /* Words of _asyncio's table of offsets, in 3.14. */
    PUBLISHED_COROUTINE = 5,
    PUBLISHED_NODE = 6,
    PUBLISHED_THREAD_LIST = 12,
    PUBLISHED_WORDS,
};

struct addresses {
    uint64_t *items;
    uint32_t count, capacity;
};

/* The list */

static uint64_t first_interpreter(const struct python_heap *heap)
{
    return python_field(heap, heap->runtime, RUNTIME_INTERPRETERS);
}

/* Before 3.14: the weak references of a set, whose entries are a key and a hash. */
static void list_references(struct python_tasks *tasks, struct addresses *list)
{
    const struct python_heap *heap = tasks->codes->heap;
    const char *name = heap->layout.build.minor == 11 ? "_all_tasks" : "_scheduled_tasks";
    struct buffer table = {0};

    if (!tasks->set)
        tasks->set = python_attribute(
            heap, python_global(heap, first_interpreter(heap), "asyncio.tasks", name), "data");

    const uint64_t mask = python_field(heap, tasks->set, SET_MASK);
    peek_bytes(heap->remote, python_field(heap, tasks->set, SET_TABLE),
               MIN(mask + 1, MAX_SET_ENTRIES) * 2 * PYTHON_WORD, &table);
    for (size_t at = 0; at < table.length; at += 2 * PYTHON_WORD) {
        const uint64_t key = peek_copy(buffer_span(&table), at, PYTHON_WORD);

        if (key != 0 && peek_copy(buffer_span(&table), at + PYTHON_WORD, PYTHON_WORD) != UINT64_MAX)
            ARRAY_PUSH(list, key);
    }
    buffer_free(&table);
}

static bool read_published(struct target *target, uint64_t words[PUBLISHED_WORDS])
{
    const struct mapping *files[] = {target_library(target, "_asyncio."),
                                     target_library(target, "libpython3.1"),
                                     target_program(target)};
    GElf_Shdr section;

    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (files[i] &&
            image_find_section(binary_image(files[i]->binary), ".AsyncioDebug", &section))
            return remote_read(&target->remote, section.sh_addr + files[i]->bias, words,
                               PUBLISHED_WORDS * sizeof *words);
    return false;
}

/* From 3.14 on, each thread has a ring of tasks. One that ends meanwhile cuts the walk short. */
static void list_rings(struct python_tasks *tasks, struct target *target, struct addresses *list)
{
    const struct python_heap *heap = tasks->codes->heap;
    uint64_t state = python_field(heap, first_interpreter(heap), INTERPRETER_THREADS);
    uint64_t published[PUBLISHED_WORDS];

    if (!read_published(target, published))
        return;
    tasks->coroutine = published[PUBLISHED_COROUTINE];
    for (uint32_t i = 0; i < MAX_THREADS && state != 0; i++) {
        const uint64_t head = state + published[PUBLISHED_THREAD_LIST];
        struct {
            uint64_t next, previous;
        } links = {peek_word(heap->remote, head), 0};

        for (uint64_t last = head, node = links.next;
             node != head && list->count < MAX_LISTED &&
             remote_read(heap->remote, node, &links, sizeof links) && links.next != 0 &&
             node != last;
             last = node, node = links.next)
            ARRAY_PUSH(list, node - published[PUBLISHED_NODE]);
        state = python_field(heap, state, THREAD_NEXT);
    }
}

/* One task */

/* Before 3.14 no header describes a task. Its coroutine comes after its result. */
static uint64_t coroutine_of(struct python_tasks *tasks, uint64_t task)
{
    const struct python_heap *heap = tasks->codes->heap;

    for (uint64_t word = TASK_WORDS; tasks->coroutine == 0 && task != 0 && word > 0; word--)
        if (word * PYTHON_WORD < python_field(heap, python_type_of(heap, task), TYPE_BASIC_SIZE) &&
            python_type_of(heap, peek_word(heap->remote, task + word * PYTHON_WORD)) ==
                heap->coroutine_type)
            tasks->coroutine = word * PYTHON_WORD;
    return tasks->coroutine ? peek_word(heap->remote, task + tasks->coroutine) : 0;
}

static bool is_generator(const struct python_heap *heap, uint64_t object)
{
    const uint64_t type = python_type_of(heap, object);

    return type == heap->coroutine_type || type == heap->generator_type ||
           type == heap->async_generator_type;
}

/* It has not begun, or has yielded. */
static bool is_suspended(const struct python_heap *heap, uint64_t object)
{
    return is_generator(heap, object) && (int8_t)python_field(heap, object, GENERATOR_STATE) < 0;
}

/* It is on top of the frame's stack, perhaps inside the object that __anext__ or __await__ gave. */
static uint64_t awaited_by(const struct python_heap *heap, const struct python_call *call)
{
    const struct python_layout *layout = &heap->layout;
    const uint64_t frame = call->frame.address;
    const uint64_t top =
        layout->at[FRAME_STACK_POINTER]
            ? python_field(heap, frame, FRAME_STACK_POINTER)
            : python_field_address(layout, frame, FRAME_LOCALS) +
                  (uint64_t)(uint32_t)python_field(heap, frame, FRAME_STATE) * PYTHON_WORD;
    const uint64_t awaited = peek_word(heap->remote, top - PYTHON_WORD) & ~(uint64_t)PYTHON_TAGS;

    if (call->position.offset < (int64_t)call->position.code->first_traceable)
        return 0;
    return is_generator(heap, awaited) ? awaited
                                       : peek_word(heap->remote, python_members(heap, awaited));
}

/* Empty for a task that is running or done. */
static stack_id read_stack(struct python_codes *codes, uint64_t coroutine, struct profile *raw)
{
    const struct python_heap *heap = codes->heap;
    stack_id stack = EMPTY_STACK;
    struct python_call call;

    for (unsigned depth = 0; depth < MAX_DEPTH && is_suspended(heap, coroutine); depth++) {
        const uint64_t address = python_field_address(&heap->layout, coroutine, GENERATOR_FRAME);

        if (!python_frame_read(&heap->layout, heap->remote, address, &call.frame) ||
            !python_codes_locate(codes, &call.frame, &call.position))
            break;
        stack = profile_stack(raw, stack, python_position_frame(codes, &call.position, raw));
        coroutine = awaited_by(heap, &call);
    }
    return stack;
}

void python_tasks_poll(struct python_tasks *tasks, const struct runtime_poll *poll)
{
    const struct python_heap *heap = tasks->codes->heap;
    const bool has_rings = heap->layout.build.minor >= 14;
    struct addresses list = {0};

    if (!tasks->codes->has_asyncio || !heap->layout.at[GENERATOR_FRAME] || poll->period <= 0)
        return;
    if (has_rings)
        list_rings(tasks, poll->target, &list);
    else
        list_references(tasks, &list);
    if (has_rings && list.count == MAX_LISTED)
        notes_add(&poll->raw->notes, NOTE_REMARK, _("Only the oldest %d asyncio tasks are counted"),
                  MAX_LISTED);
    python_codes_begin(tasks->codes);

    struct subsample subsample = {list.count, MAX_SAMPLED, .draws = &tasks->draws};
    while (list.count > 0 && subsample_next(&subsample)) {
        const uint64_t item = list.items[subsample.index];
        const uint64_t task =
            has_rings ? item : peek_word(heap->remote, python_members(heap, item));
        const stack_id stack = read_stack(tasks->codes, coroutine_of(tasks, task), poll->raw);

        if (stack != EMPTY_STACK)
            subsample_add(&subsample, poll, METRIC_TASKS, stack, &(struct context){0});
    }
    ARRAY_FREE(&list);
}
