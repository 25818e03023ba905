#include "runtime/cpython/layout.h"

enum {
    FIRST_PUBLISHING_MINOR = 13,
    RELEASE_CANDIDATE = 0xc, /* structures still change in alphas and betas */

    /* The start of _Py_DebugOffsets is the same in every version. */
    PUBLISHED_VERSION = 8,
    PUBLISHED_FREE_THREADED = 16,
    PUBLISHED_SIZE = 1024,
    MAX_DRIFT = 4096, /* how far a believable offset is from that of the headers */
};

static uint32_t find_column(struct python_build build)
{
    for (uint32_t column = 0; column < MAX_BUILDS && python_builds[column].minor != 0; column++)
        if (python_builds[column].minor == build.minor &&
            python_builds[column].is_free_threaded == build.is_free_threaded)
            return column;
    return MAX_BUILDS;
}

static bool take_published(struct python_layout *layout, uint32_t column, struct span published)
{
    for (size_t field = 0; field < FIELD_COUNT; field++) {
        if (python_published[field][column] == 0)
            continue;

        const uint64_t offset =
            peek_copy(published, (uint64_t)python_published[field][column], PYTHON_WORD);
        if (offset > (uint64_t)layout->at[field] + MAX_DRIFT)
            return false;
        layout->at[field] = (int16_t)offset;
    }
    return layout->at[FRAME_LOCALS] > 0 && layout->at[FRAME_LOCALS] <= PYTHON_MAX_HEADER &&
           layout->at[CODE_BYTECODE] <= PYTHON_MAX_HEADER;
}

enum layout_result python_layout_find(struct python_layout *layout, uint32_t version,
                                      const struct remote *remote, uint64_t runtime)
{
    char bytes[PUBLISHED_SIZE];
    const struct span published = {bytes, remote_copy(remote, runtime, bytes, sizeof bytes)};
    const uint8_t minor = (uint8_t)(version >> 16);
    const bool publishes = minor >= FIRST_PUBLISHING_MINOR;

    layout->build = (struct python_build){
        minor, publishes && peek_copy(published, PUBLISHED_FREE_THREADED, PYTHON_WORD) != 0};

    const uint32_t column = find_column(layout->build);
    if (version >> 24 != 3 || (version >> 4 & 0xf) < RELEASE_CANDIDATE || column == MAX_BUILDS)
        return LAYOUT_UNKNOWN_VERSION;
    for (size_t field = 0; field < FIELD_COUNT; field++)
        layout->at[field] = python_offsets[field][column];
    if (publishes && !(span_starts_with(published, "xdebugpy") &&
                       peek_copy(published, PUBLISHED_VERSION, PYTHON_WORD) == version &&
                       take_published(layout, column, published)))
        return LAYOUT_NONSENSE;
    return LAYOUT_FOUND;
}

unsigned python_layout_newest(void)
{
    uint32_t column = 0;

    while (column + 1 < MAX_BUILDS && python_builds[column + 1].minor != 0)
        column++;
    return python_builds[column].minor;
}
