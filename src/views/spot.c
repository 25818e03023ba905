#include "views/spot.h"

static void copy_list(struct index_list *into, const struct index_list *from)
{
    into->count = 0;
    for (uint32_t i = 0; i < from->count; i++)
        ARRAY_PUSH(into, from->items[i]);
}

void spot_copy(struct spot *into, const struct spot *from)
{
    copy_list(&into->path, &from->path);
    copy_list(&into->zooms, &from->zooms);
    into->rooted = from->rooted;
    into->inverted = from->inverted;
}

void spot_free(struct spot *spot)
{
    ARRAY_FREE(&spot->path);
    ARRAY_FREE(&spot->zooms);
}

void spot_choose(struct spot *spot, function_id function)
{
    spot->path.count = spot->zooms.count = 0;
    spot->rooted = spot->inverted = false;
    if (function != NO_INDEX)
        ARRAY_PUSH(&spot->path, function);
}

void spot_add_zoom(const struct spot *spot, const struct profile *profile, struct buffer *out)
{
    for (uint32_t depth = 0; depth < spot_zoom_depth(spot); depth++) {
        if (depth > 0)
            buffer_add_byte(out, ';');
        for (const char *c = profile_function_name(profile, spot->path.items[depth]); *c; c++) {
            if (*c == ';' || *c == '\\')
                buffer_add_byte(out, '\\');
            buffer_add_byte(out, *c);
        }
    }
}
