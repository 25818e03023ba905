#include "analysis/modules.h"

#include "base/trie_order.h"

#include <ctype.h>

#define NAME_OF_KERNEL "[kernel]"

/* The span up to the first of these bytes, or all of it. */
static struct span before_any(struct span text, const char *stops)
{
    size_t length = 0;

    while (length < text.length && !strchr(stops, text.data[length]))
        length++;
    return span_head(text, length);
}

/* Takes all up to the end of the needle's last occurrence. */
static bool take_through_last(struct span *text, const char *needle)
{
    const char *start = text->data;

    for (const char *found; (found = span_find(*text, needle));)
        *text = span_between(found + strlen(needle), span_end(*text));
    return text->data != start;
}

/* An installed or standard package by its top name; any other file by its own. */
static struct span python_package(struct span file)
{
    struct span version;

    if (span_take_prefix(&file, "<frozen "))
        return before_any(file, ".>");
    if (take_through_last(&file, "-packages/") ||
        (take_through_last(&file, "/lib/python3") && span_take_until(&file, '/', &version)))
        return before_any(file, "/.");
    return span_basename(file);
}

static struct span script_package(struct span file)
{
    if (span_ends_with(file, ".py") || span_starts_with(file, "<frozen "))
        return python_package(file);
    if (span_starts_with(file, "node:"))
        return span_of("node");
    if (!take_through_last(&file, "node_modules/"))
        return span_basename(file);

    const size_t scope = span_starts_with(file, "@") ? before_any(file, "/").length + 1 : 0;
    return span_head(file, scope + before_any(span_skip(file, scope), "/").length);
}

/* "net/http.(*conn).serve" is of "net/http". */
static struct span go_package(struct span name)
{
    const char *slash = span_find_last(before_any(name, "[("), '/');
    const size_t path = slash ? (size_t)(slash - name.data) : 0;

    return span_head(name, path + before_any(span_skip(name, path), ".").length);
}

/*
 * Without files, one name could be Java's as well, so the whole profile tells whether it is Go's.
 */
static bool has_go_names(const struct profile *profile)
{
    for (function_id function = 0; function < profile->functions.count; function++) {
        const struct span name = profile_span(profile, profile->functions.items[function].name);
        if (span_starts_with(name, "runtime.") || span_is(name, "main.main") ||
            span_find(name, ".(*"))
            return true;
    }
    return false;
}

/* Whether it begins with an import path and a dot. */
static bool is_go_name(struct span name)
{
    const struct span package = go_package(name);

    return package.length > 0 && package.length < name.length &&
           before_any(package, " :;`[(<").length == package.length;
}

/*
 * "java.util.HashMap.get", "java/util/HashMap.get" and "Ljava/util/HashMap;::get" are of
 * "java.util": the parts before the first that has a capital. Empty for any other name.
 */
static struct span java_package(struct span name, struct buffer *dotted)
{
    if (span_find(name, ";::") || span_find(name, ":::"))
        span_take_prefix(&name, "L");
    buffer_clear(dotted);
    for (size_t i = 0; i + 1 < name.length && islower((unsigned char)name.data[0]); i++) {
        const bool ends_part = name.data[i] == '.' || name.data[i] == '/';
        if (ends_part && isupper((unsigned char)name.data[i + 1]))
            return span_find(span_skip(name, i + 1), ".") || span_find(span_skip(name, i), "::")
                       ? buffer_span(dotted)
                       : (struct span){0};
        if (!ends_part && !isalnum((unsigned char)name.data[i]) && name.data[i] != '_')
            break;
        buffer_add_byte(dotted, (char)(ends_part ? '.' : name.data[i]));
    }
    return (struct span){0};
}

/* Where a file gives only names, some still say it: "libc.so`read", "[libz.so+0x10]". */
static struct span module_in_name(struct span name)
{
    if (span_find(name, "`"))
        return before_any(name, "`");
    if (span_find(name, "+0x") && span_take_prefix(&name, "["))
        return span_between(name.data, span_find(name, "+0x"));
    if (span_find(name, ".so") && span_take_prefix(&name, "[") && span_take_suffix(&name, "]"))
        return name;
    return span_of(NAME_UNKNOWN);
}

static struct span module_of(const struct profile *profile, function_id function, bool in_go,
                             struct buffer *scratch)
{
    const struct function *row = &profile->functions.items[function];
    const struct frame *frame = profile_function_frame(profile, function);
    const struct span name = profile_span(profile, row->name);
    const struct span path = profile_span(profile, row->module_path);
    const struct span file = profile_span(profile, row->file ? row->file : frame->file);

    if (frame->kind == FRAME_KERNEL)
        return span_find(path, ".ko") ? span_basename(path) : span_of(NAME_OF_KERNEL);
    if (span_ends_with(file, ".go") ||
        (span_ends_with(file, ".s") && span_starts_with(name, "runtime.")))
        return go_package(name);
    if (path.length)
        return span_basename(path);
    if (in_go && frame->kind != FRAME_JIT && file.length == 0 && is_go_name(name))
        return go_package(name);
    if (file.length == 0 || span_ends_with(file, ".java") || span_ends_with(file, ".kt") ||
        span_ends_with(file, ".scala")) {
        const struct span package = java_package(name, scratch);
        if (package.length)
            return package;
    }
    return file.length ? script_package(file) : module_in_name(name);
}

static uint32_t add_function(struct modules *modules, struct map *row_of_name, struct span name,
                             function_id function)
{
    const string_id string = string_pool_add(&modules->names, name);
    uint32_t *row = map_slot(row_of_name, string);

    if (*row == NO_INDEX) {
        *row = modules->rows.count;
        ARRAY_PUSH(&modules->rows,
                   (struct module_summary){.name = modules->names.strings.items[string]});
    }
    ARRAY_PUSH(&modules->rows.items[*row].functions, function);
    return *row;
}

/* A module's own weight is that of its functions, and its total that of its outermost calls. */
static void add_up(struct modules *modules, const struct functions *functions)
{
    const struct tree *tree = &functions->analysis->tree;
    uint32_t *depths = memory_zeroed(modules->rows.count, sizeof *depths); /* of the open call */
    struct index_list opened = {0}; /* the rows that have one, outermost first */

    for (struct trie_order order = trie_order_begin(tree->shape); trie_order_next(&order);) {
        const uint32_t row = modules->row_of_function[tree_function(tree, order.node)];
        while (opened.count > 0 && depths[ARRAY_LAST(&opened)] >= order.depth)
            depths[opened.items[--opened.count]] = 0;
        if (row == NO_INDEX || depths[row] > 0)
            continue;
        depths[row] = order.depth;
        ARRAY_PUSH(&opened, row);
        for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
            modules->rows.items[row].tally.of[layer].total +=
                tree_weights(tree, layer, order.node).total;
    }
    for (uint32_t row = 0; row < modules->rows.count; row++) {
        struct module_summary *module = &modules->rows.items[row];
        for (uint32_t i = 0; i < module->functions.count; i++)
            for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
                module->tally.of[layer].self +=
                    functions->tallies[module->functions.items[i]].of[layer].self;
    }
    ARRAY_FREE(&opened);
    free(depths);
}

void modules_init(struct modules *modules, const struct functions *functions)
{
    const struct profile *profile = functions->analysis->profile;
    const bool in_go = has_go_names(profile);
    struct map row_of_name = {0};
    struct buffer scratch = {0};

    *modules = (struct modules){.row_of_function =
                                    memory_zeroed(profile->functions.count, sizeof(uint32_t))};
    string_pool_init(&modules->names);
    for (function_id function = 0; function < profile->functions.count; function++) {
        modules->row_of_function[function] = NO_INDEX;
        if (!tally_is_empty(&functions->tallies[function]) &&
            profile_function_frame(profile, function)->kind != FRAME_THREAD)
            modules->row_of_function[function] = add_function(
                modules, &row_of_name, module_of(profile, function, in_go, &scratch), function);
    }
    add_up(modules, functions);
    map_free(&row_of_name);
    buffer_free(&scratch);
}

void modules_free(struct modules *modules)
{
    for (uint32_t row = 0; row < modules->rows.count; row++)
        ARRAY_FREE(&modules->rows.items[row].functions);
    ARRAY_FREE(&modules->rows);
    free(modules->row_of_function);
    string_pool_free(&modules->names);
    *modules = (struct modules){0};
}
