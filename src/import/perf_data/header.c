#include "import/perf_data/header.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FEATURE_BUILD_ID = 2,
    FEATURE_RELEASE = 4,
    FEATURE_ARCH = 6,
    FEATURE_EVENT_DESC = 12,
    FEATURE_AUXTRACE = 18,
    FEATURE_FOLDER = 24,
    KNOWN_FEATURES = 25,
};

enum {
    BUILD_ID_ROOM = 24,
    BUILD_ID_HAS_SIZE = 1 << 15,
    UPDATE_NAME = 2,
    MAX_SECTION = 64 << 20,
};

struct section {
    uint64_t offset, size;
};

struct file_header {
    uint64_t magic, size, attr_size;
    struct section attrs, data, event_types;
    uint64_t features; /* a bit for each; those that matter are in the first word */
};

static char *copy_text(struct span padded)
{
    return memory_format("%.*s", SPAN_ARGS(fields_text(padded)));
}

static void replace_text(char **text, struct span padded)
{
    free(*text);
    *text = copy_text(padded);
}

static struct span take_string(struct fields *fields)
{
    return fields_take(fields, fields_32(fields));
}

static void add_event(struct data_header *header, struct span attr, struct span ids)
{
    struct data_event event = {0};

    attr = span_head(attr, sizeof event.attr);
    if (attr.length < PERF_ATTR_SIZE_VER0)
        return;
    memcpy(&event.attr, attr.data, attr.length);
    for (struct fields fields = {.rest = ids}; fields.rest.length >= sizeof(uint64_t);)
        *map_slot(&header->event_of_id, fields_64(&fields)) = header->events.count;
    ARRAY_PUSH(&header->events, event);
}

static void name_event(struct data_header *header, uint32_t event, struct span name)
{
    if (event < header->events.count && fields_text(name).length > 0)
        replace_text(&header->events.items[event].name, name);
}

static void read_event_names(struct data_header *header, struct fields *fields)
{
    const uint32_t count = fields_32(fields), attr_size = fields_32(fields);

    for (uint32_t i = 0; i < count && !fields->is_short; i++) {
        fields_take(fields, attr_size);

        const uint32_t id_count = fields_32(fields);
        const struct span name = take_string(fields);
        struct fields ids = {.rest = fields_words(fields, id_count)};

        name_event(header, id_count ? map_get(&header->event_of_id, fields_64(&ids)) : i, name);
    }
}

/* Old versions pad a shorter id with zeroes, and do not say so. */
static void add_build_id(struct data_header *header, uint16_t misc, struct span body)
{
    struct fields fields = {.rest = body};
    struct perf_build_id row;

    fields_32(&fields); /* the pid of a guest machine */

    struct span id = fields_take(&fields, BUILD_ID_ROOM);
    if (fields.is_short || misc_is_of_guest(misc))
        return;
    id.length = misc & BUILD_ID_HAS_SIZE ? (unsigned char)id.data[BUILD_ID_BYTES] : BUILD_ID_BYTES;
    while (!(misc & BUILD_ID_HAS_SIZE) && id.length > 0 &&
           memcmp(span_end(id) - 4, "\0\0\0", 4) == 0)
        id.length -= 4;
    image_format_build_id(row.id, span_head(id, BUILD_ID_BYTES));
    if (data_header_build_id(header, fields_text(fields.rest))[0] || !row.id[0])
        return;
    row.path = copy_text(fields.rest);
    hash_insert(&header->build_id_index, hash_bytes(row.path, strlen(row.path)),
                header->build_ids.count);
    ARRAY_PUSH(&header->build_ids, row);
}

const char *data_header_build_id(const struct data_header *header, struct span path)
{
    struct hash_probe probe =
        hash_probe(&header->build_id_index, hash_bytes(path.data, path.length));

    for (uint32_t row; hash_next(&probe, &row);)
        if (span_is(path, header->build_ids.items[row].path))
            return header->build_ids.items[row].id;
    return "";
}

static void read_build_ids(struct data_header *header, struct fields *fields)
{
    while (fields->rest.length > 0) {
        fields_32(fields);

        const uint16_t misc = (uint16_t)fields_number(fields, sizeof misc);
        const uint16_t size = (uint16_t)fields_number(fields, sizeof size);

        add_build_id(header, misc, fields_take(fields, size - sizeof(struct perf_event_header)));
    }
}

static void add_feature(struct data_header *header, uint64_t feature, struct span bytes)
{
    struct fields fields = {.rest = bytes};

    if (feature == FEATURE_BUILD_ID)
        read_build_ids(header, &fields);
    else if (feature == FEATURE_RELEASE)
        replace_text(&header->release, take_string(&fields));
    else if (feature == FEATURE_ARCH)
        replace_text(&header->arch, take_string(&fields));
    else if (feature == FEATURE_EVENT_DESC)
        read_event_names(header, &fields);
}

void data_header_add(struct data_header *header, uint32_t type, uint16_t misc, struct span body)
{
    struct fields fields = {.rest = body};
    const uint64_t first = fields_64(&fields);

    if (type == RECORD_ATTR) {
        add_event(header, span_head(body, first >> 32), span_skip(body, first >> 32));
    } else if (type == RECORD_FEATURE) {
        add_feature(header, first, fields.rest);
    } else if (type == RECORD_BUILD_ID) {
        add_build_id(header, misc, body);
    } else if (type == RECORD_EVENT_UPDATE && first == UPDATE_NAME) {
        const uint32_t event = map_get(&header->event_of_id, fields_64(&fields));

        name_event(header, event, fields.rest);
    }
    header->has_auxtrace |= type == RECORD_AUXTRACE_INFO;
}

/* A file, and how much more of it a sound header could have in its sections. */
struct file {
    int descriptor;
    uint64_t budget;
};

static bool load_section(struct file *file, struct section section, struct buffer *bytes)
{
    buffer_clear(bytes);
    if (section.size > MAX_SECTION || section.size > file->budget || section.offset > INT64_MAX ||
        pread(file->descriptor, buffer_reserve(bytes, section.size), section.size,
              (off_t)section.offset) != (ssize_t)section.size)
        return false;
    file->budget -= section.size;
    buffer_resize(bytes, section.size);
    return true;
}

/* Each attribute is followed by the section that lists its ids. */
static bool read_events(struct data_header *header, struct file *file,
                        const struct file_header *head)
{
    struct buffer attrs = {0}, ids = {0};
    bool sound = head->attr_size >= PERF_ATTR_SIZE_VER0 + sizeof(struct section) &&
                 load_section(file, head->attrs, &attrs);

    for (struct fields fields = {.rest = buffer_span(&attrs)};
         sound && fields.rest.length >= head->attr_size;) {
        const struct span attr = fields_take(&fields, head->attr_size - sizeof(struct section));
        const uint64_t offset = fields_64(&fields), size = fields_64(&fields);

        sound = load_section(file, (struct section){offset, size}, &ids);
        add_event(header, attr, buffer_span(&ids));
    }
    buffer_free(&attrs);
    buffer_free(&ids);
    return sound && header->events.count > 0;
}

/* After the records comes a table with a section for each feature that the file has. */
static void read_features(struct data_header *header, struct file *file,
                          const struct file_header *head)
{
    uint64_t at = head->data.offset + head->data.size;
    struct buffer bytes = {0};
    struct section section;

    for (unsigned feature = 0; feature < KNOWN_FEATURES && !header->lacks_features; feature++) {
        if (!(head->features >> feature & 1))
            continue;
        header->lacks_features = !load_section(file, (struct section){at, sizeof section}, &bytes);
        if (header->lacks_features)
            break;
        memcpy(&section, bytes.data, sizeof section);
        at += sizeof section;
        if (load_section(file, section, &bytes))
            add_feature(header, feature, buffer_span(&bytes));
    }
    buffer_free(&bytes);
}

bool data_header_read(struct data_header *header, int descriptor)
{
    struct file_header head;
    struct stat status;

    if (fstat(descriptor, &status) != 0 || pread(descriptor, &head, sizeof head, 0) != sizeof head)
        return false;

    struct file file = {descriptor, (uint64_t)status.st_size};
    header->data_offset = head.data.offset;
    header->data_size = head.data.size;
    header->is_folder = head.features >> FEATURE_FOLDER & 1;
    header->has_auxtrace = head.features >> FEATURE_AUXTRACE & 1;
    header->lacks_features = head.data.size == 0;
    if (head.data.offset < sizeof head || !read_events(header, &file, &head))
        return false;
    read_features(header, &file, &head);
    return true;
}

static char *generic_name(const struct perf_event_attr *attr)
{
    static const char *const hardware[] = {"cycles",       "instructions", "cache-references",
                                           "cache-misses", "branches",     "branch-misses"};
    static const char *const software[] = {"cpu-clock",        "task-clock",     "page-faults",
                                           "context-switches", "cpu-migrations", "minor-faults",
                                           "major-faults"};
    const uint32_t config = (uint32_t)attr->config; /* the upper half chooses a kind of core */

    if (attr->type == PERF_TYPE_HARDWARE && config < COUNT_OF(hardware))
        return memory_string(hardware[config]);
    if (attr->type == PERF_TYPE_SOFTWARE && config < COUNT_OF(software))
        return memory_string(software[config]);
    return memory_format("event-%" PRIu32 "-%" PRIx64, attr->type, (uint64_t)attr->config);
}

/* An event that is recorded twice gets a number. One that two kinds of core count keeps its name.
 */
void data_header_finish(struct data_header *header)
{
    struct map earlier = {0}; /* how many events, less one, had a name and counted the same */

    for (uint32_t i = 0; i < header->events.count; i++) {
        struct data_event *event = &header->events.items[i];

        if (!event->name)
            event->name = generic_name(&event->attr);

        const uint64_t key[] = {hash_text(event->name, strlen(event->name)), event->attr.type,
                                event->attr.config};
        const uint32_t repeats = ++*map_slot(&earlier, hash_text((const char *)key, sizeof key));
        if (repeats > 0) {
            char *numbered = memory_format("%s#%" PRIu32, event->name, repeats + 1);
            free(event->name);
            event->name = numbered;
        }
    }
    map_free(&earlier);
}

void data_header_free(struct data_header *header)
{
    for (uint32_t i = 0; i < header->events.count; i++)
        free(header->events.items[i].name);
    for (uint32_t i = 0; i < header->build_ids.count; i++)
        free(header->build_ids.items[i].path);
    ARRAY_FREE(&header->events);
    map_free(&header->event_of_id);
    ARRAY_FREE(&header->build_ids);
    hash_free(&header->build_id_index);
    free(header->arch);
    free(header->release);
}
