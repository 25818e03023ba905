#include "runtime/cpython/qualified_names.h"

#include <sys/param.h>

enum {
    MAX_OBJECTS = 1 << 13, /* that one search looks at */
    MAX_TUPLE = 1 << 10,
    MAX_SEARCHES = 4, /* of one module, which may still be defining its functions */
    MAX_KNOWN = 1 << 18,
    WRAPPED_MEMBERS = 3,
};

/* A breadth-first search from the globals of one module. */
struct search {
    struct qualified_names *names;
    const struct python_heap *heap;
    struct map objects; /* in the order in which they were met */
    struct python_items items;
};

void qualified_names_free(struct qualified_names *names)
{
    ARRAY_FREE(&names->owners);
    map_free(&names->owner_of_code);
    map_free(&names->searches);
}

/* Returns the count. */
static size_t read_tuple(const struct python_heap *heap, uint64_t tuple, uint64_t items[MAX_TUPLE])
{
    const uint64_t count = python_field(heap, tuple, OBJECT_SIZE);

    return remote_copy(heap->remote, python_field_address(&heap->layout, tuple, TUPLE_ITEMS), items,
                       MIN(count, MAX_TUPLE) * sizeof *items) /
           sizeof *items;
}

static void meet(struct search *search, uint64_t object)
{
    if (object != 0 && search->objects.entries.count < MAX_OBJECTS)
        *map_slot(&search->objects, object) = 0;
}

static void meet_values(struct search *search, uint64_t dict)
{
    python_dict_items(search->heap, dict, &search->items);
    for (uint32_t i = 0; i < search->items.count; i++)
        meet(search, search->items.items[i].value);
}

static void meet_code(struct search *search, uint64_t code, uint64_t owner)
{
    struct qualified_names *names = search->names;

    *map_slot(&names->owner_of_code, code) = names->owners.count;
    ARRAY_PUSH(&names->owners, owner);
    meet(search, code);
}

/* A decorator keeps the function that it wraps in a cell of its closure. */
static void visit_function(struct search *search, uint64_t function)
{
    const struct python_heap *heap = search->heap;
    uint64_t cells[MAX_TUPLE];
    const size_t count = read_tuple(heap, python_field(heap, function, FUNCTION_CLOSURE), cells);

    for (size_t i = 0; i < count; i++)
        meet(search, peek_word(heap->remote, python_members(heap, cells[i])));
    const uint64_t code = python_field(heap, function, FUNCTION_CODE);
    if (map_get(&search->objects, code) == NO_INDEX)
        meet_code(search, code, function);
}

static void visit_code(struct search *search, uint64_t code)
{
    const struct python_heap *heap = search->heap;
    uint64_t constants[MAX_TUPLE];
    const size_t count = read_tuple(heap, python_field(heap, code, CODE_CONSTANTS), constants);

    for (size_t i = 0; i < count; i++)
        if (python_type_of(heap, constants[i]) == heap->code_type)
            meet_code(search, constants[i], code);
}

/* Properties, and static and class methods, begin with their functions. Others have attributes. */
static void visit_wrapper(struct search *search, uint64_t object)
{
    const struct python_heap *heap = search->heap;
    uint64_t members[WRAPPED_MEMBERS] = {0};

    remote_copy(heap->remote, python_members(heap, object), members, sizeof members);
    python_dict_items(heap, python_own_dict(heap, object), &search->items);
    for (size_t i = 0; i < COUNT_OF(members); i++)
        ARRAY_PUSH(&search->items, (struct python_item){.value = members[i]});
    for (uint32_t i = 0; i < search->items.count; i++)
        if (python_type_of(heap, search->items.items[i].value) == heap->function_type)
            meet(search, search->items.items[i].value);
}

static void visit(struct search *search, uint64_t object)
{
    const struct python_heap *heap = search->heap;
    const uint64_t type = python_type_of(heap, object);

    if (type == heap->function_type)
        visit_function(search, object);
    else if (type == heap->code_type)
        visit_code(search, object);
    else if (python_type_has(heap, type, FLAG_TYPE) &&
             python_type_has(heap, object, FLAG_HEAP_TYPE))
        meet_values(search, python_field(heap, object, TYPE_DICT));
    else
        visit_wrapper(search, object);
}

static void search_module(struct qualified_names *names, const struct python_heap *heap,
                          uint64_t globals)
{
    struct search search = {.names = names, .heap = heap};

    meet_values(&search, globals);
    for (uint32_t i = 0; i < search.objects.entries.count; i++)
        visit(&search, search.objects.entries.items[i].key);
    map_free(&search.objects);
    ARRAY_FREE(&search.items);
}

/* The string that the owner has for the code now, or zero. */
static uint64_t name_in_owner(const struct python_heap *heap, uint64_t owner, uint64_t code)
{
    uint64_t constants[MAX_TUPLE];

    if (python_type_of(heap, owner) == heap->function_type)
        return python_field(heap, owner, FUNCTION_CODE) == code
                   ? python_field(heap, owner, FUNCTION_NAME)
                   : 0;

    const size_t count = read_tuple(heap, python_field(heap, owner, CODE_CONSTANTS), constants);
    for (size_t i = 0; i + 1 < count; i++)
        if (constants[i] == code)
            return constants[i + 1];
    return 0;
}

/* functools.wraps gives a function another's name, so the end must be the code's own. */
static bool take_known(const struct qualified_names *names, const struct python_heap *heap,
                       uint64_t code, struct buffer *name)
{
    const uint32_t row = map_get(&names->owner_of_code, code);
    struct buffer text = {0};

    if (row == NO_INDEX ||
        !python_string_read(heap, name_in_owner(heap, names->owners.items[row], code), &text))
        return false;

    struct span scope = buffer_span(&text);
    if (span_take_suffix(&scope, buffer_text(name)) && span_ends_with(scope, ".")) {
        buffer_clear(name);
        buffer_add(name, buffer_span(&text));
    }
    buffer_free(&text);
    return true;
}

void qualified_names_find(struct qualified_names *names, const struct python_heap *heap,
                          uint64_t globals, uint64_t code, struct buffer *name)
{
    if (span_is(buffer_span(name), "<module>") || take_known(names, heap, code, name))
        return;
    if (names->owners.count + names->searches.entries.count > MAX_KNOWN)
        qualified_names_free(names);

    uint32_t *searches = map_slot(&names->searches, globals);
    if (*searches == MAX_SEARCHES)
        return;
    *searches = *searches == NO_INDEX ? 1 : *searches + 1;
    search_module(names, heap, globals);
    take_known(names, heap, code, name);
}
