#include "views/position.h"

static void copy_list(struct index_list *into, const struct index_list *from)
{
    into->count = 0;
    for (uint32_t i = 0; i < from->count; i++)
        ARRAY_PUSH(into, from->items[i]);
}

void position_copy(struct position *into, const struct position *from)
{
    copy_list(&into->path, &from->path);
    copy_list(&into->zooms, &from->zooms);
    into->rooted = from->rooted;
    into->inverted = from->inverted;
}

void position_free(struct position *position)
{
    ARRAY_FREE(&position->path);
    ARRAY_FREE(&position->zooms);
}

void position_choose(struct position *position, function_id function)
{
    position->path.count = position->zooms.count = 0;
    position->rooted = position->inverted = false;
    if (function != NO_INDEX)
        ARRAY_PUSH(&position->path, function);
}

void position_merge_recursion(struct position *position)
{
    struct index_list *path = &position->path, *zooms = &position->zooms;
    uint32_t kept = 0, zoom = 0, kept_zooms = 0;

    for (uint32_t depth = 0; depth < path->count; depth++) {
        if (kept == 0 || path->items[kept - 1] != path->items[depth])
            path->items[kept++] = path->items[depth];
        if (zoom == zooms->count || zooms->items[zoom] != depth + 1)
            continue;
        zoom++;
        if (kept_zooms == 0 || zooms->items[kept_zooms - 1] != kept)
            zooms->items[kept_zooms++] = kept;
    }
    path->count = kept;
    zooms->count = kept_zooms;
}

void position_add_zoom(const struct position *position, const struct profile *profile,
                       struct buffer *out)
{
    for (uint32_t depth = 0; depth < position_zoom_depth(position); depth++) {
        if (depth > 0)
            buffer_add_byte(out, ';');
        for (const char *c = profile_display_name(profile, position->path.items[depth]).data; *c;
             c++) {
            if (*c == ';' || *c == '\\')
                buffer_add_byte(out, '\\');
            buffer_add_byte(out, *c);
        }
    }
}
