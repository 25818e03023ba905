#include "runtime/go/layout.h"

#include "runtime/peek.h"
#include "symbols/binary.h"

#include <sys/param.h>

/* As type descriptions spell it, after a byte of flags: its length, and then the name. */
#define STATUS_NAME "\14atomicstatus"
#define SECOND_REASON "GC assist marking"

enum {
    WORD = 8,
    PIECE = 1 << 20,
    OVERLAP = 64, /* of two pieces; no less than anything that is sought */
    MAX_RANGE = 1 << 28,
    MAX_CANDIDATES = 1 << 16, /* that one search may follow up */
    MAX_FIELDS = 128,
    MAX_GOROUTINES = 1 << 26,
};

struct struct_field {
    uint64_t name, type, offset;
};

/* A pass over some parts of the program, as they are in memory. */
struct search {
    const struct remote *remote;
    const struct mapping *program;
    struct go_layout *layout;
    uint32_t candidates;
    uint64_t name;     /* the address of a STATUS_NAME */
    uint64_t capacity; /* of the best list so far */
};

/* Looks at the bytes from `address` on, and says whether the search is over. */
typedef bool piece_visitor(struct search *search, uint64_t address, struct span piece);

static const char *const type_sections[] = {".go.type", ".data.rel.ro", ".rodata", NULL};
static const char *const data_sections[] = {".data", NULL};

/* The address is the file's own. */
static bool search_range(struct search *search, uint64_t address, uint64_t size,
                         piece_visitor *visit)
{
    const uint64_t start = address + search->program->bias;
    char *bytes = memory_resize(NULL, PIECE + OVERLAP, 1);
    bool is_over = false;

    for (size_t at = 0; at < MIN(size, MAX_RANGE) && !is_over; at += PIECE) {
        const size_t length =
            remote_copy(search->remote, start + at, bytes, MIN(size - at, PIECE + OVERLAP));

        is_over = visit(search, start + at, (struct span){bytes, length});
    }
    free(bytes);
    return is_over;
}

static bool search_sections(struct search *search, const char *const *names, piece_visitor *visit)
{
    GElf_Shdr section;

    for (; *names; names++)
        if (image_find_section(binary_image(search->program->binary), *names, &section) &&
            search_range(search, section.sh_addr, section.sh_size, visit))
            return true;
    return false;
}

static void search_zeroed_data(struct search *search, piece_visitor *visit)
{
    const struct image *image = binary_image(search->program->binary);

    for (uint32_t i = 0; i < image->segments.count; i++) {
        const GElf_Phdr *segment = &image->segments.items[i];
        const uint64_t filled = segment->p_filesz - (segment->p_vaddr + segment->p_filesz) % WORD;

        if (segment->p_type == PT_LOAD && segment->p_memsz > segment->p_filesz)
            search_range(search, segment->p_vaddr + filled, segment->p_memsz - filled, visit);
    }
}

static bool may_follow_up(struct search *search)
{
    return search->candidates++ < MAX_CANDIDATES;
}

/* The fields of runtime.g */

static bool has_name(const struct remote *remote, const struct struct_field *field,
                     const char *name)
{
    char bytes[OVERLAP];
    const size_t length = strlen(name);

    return remote_read(remote, field->name + 1, bytes, length + 1) && (size_t)bytes[0] == length &&
           memcmp(bytes + 1, name, length) == 0;
}

/* `status` is one element of an array of fields, which begins with the stack. */
static bool read_fields(struct search *search, uint64_t status)
{
    static const char *const names[G_FIELD_COUNT] = {
        [G_STACK] = "stack",          [G_SCHED] = "sched",         [G_SYSCALL_SP] = "syscallsp",
        [G_SYSCALL_PC] = "syscallpc", [G_STATUS] = "atomicstatus", [G_WAIT_REASON] = "waitreason",
        [G_START_PC] = "startpc",
    };
    struct go_layout *layout = search->layout;
    struct struct_field fields[MAX_FIELDS] = {0};
    uint64_t first = status;

    while (status - first < sizeof fields && peek_word(search->remote, first + 2 * WORD) != 0)
        first -= sizeof *fields;
    remote_copy(search->remote, first, fields, sizeof fields);

    /* The stack takes two words. Go 1.18 keeps a flag in the lowest bit of each offset. */
    const uint64_t scale = fields[1].offset == 4 * WORD ? 2 : 1;
    layout->g_size = 0;
    for (size_t wanted = 0; wanted < G_FIELD_COUNT; wanted++) {
        size_t i = 0;

        while (i < MAX_FIELDS && !has_name(search->remote, &fields[i], names[wanted]))
            i++;
        if (i == MAX_FIELDS || fields[i].offset / scale > GO_MAX_G - OVERLAP)
            return false;
        layout->at[wanted] = fields[i].offset / scale;
        layout->g_size = MAX(layout->g_size, layout->at[wanted] + GO_SCHED_G + WORD);
    }
    return true;
}

static bool visit_fields(struct search *search, uint64_t address, struct span piece)
{
    for (size_t at = 0; at < piece.length; at += WORD)
        if (peek_copy(piece, at, WORD) == search->name)
            return read_fields(search, address + at);
    return false;
}

/* The same bytes may also be in a program's own data, where no field refers to them. */
static bool visit_names(struct search *search, uint64_t address, struct span piece)
{
    enum { MAX_NAMES = 4 };

    for (const char *found;
         search->candidates < MAX_NAMES && (found = span_find(piece, STATUS_NAME));) {
        const size_t at = (size_t)(found - piece.data);

        search->candidates++;
        search->name = address + at - 1;
        if (search_sections(search, type_sections, visit_fields))
            return true;
        piece = span_skip(piece, at + 1);
        address += at + 1;
    }
    return false;
}

/* The variables */

/* An array of strings, each a pointer and a length, of which the first is empty. */
static bool visit_reasons(struct search *search, uint64_t address, struct span piece)
{
    char text[sizeof SECOND_REASON - 1];

    for (size_t at = 0; at < piece.length; at += WORD) {
        if (peek_copy(piece, at + 3 * WORD, WORD) == sizeof text &&
            peek_copy(piece, at + WORD, WORD) == 0 && may_follow_up(search) &&
            remote_read(search->remote, peek_copy(piece, at + 2 * WORD, WORD), text, sizeof text) &&
            memcmp(text, SECOND_REASON, sizeof text) == 0) {
            search->layout->wait_reasons = address + at;
            return true;
        }
    }
    return false;
}

bool go_layout_find(struct go_layout *layout, const struct remote *remote,
                    const struct mapping *program)
{
    struct search search = {remote, program, .layout = layout};

    return search_sections(&search, type_sections, visit_names) &&
           search_sections(&search, data_sections, visit_reasons);
}

static bool is_plausible(const struct go_list *list)
{
    return list->items != 0 && list->count > 1 && list->count <= list->capacity &&
           list->capacity <= MAX_GOROUTINES;
}

/* A goroutine's saved registers point back at it. */
static bool holds_goroutine(const struct go_layout *layout, const struct remote *remote,
                            const struct go_list *list, uint64_t index)
{
    const uint64_t g = peek_word(remote, list->items + index * WORD);

    return g != 0 && peek_word(remote, g + layout->at[G_SCHED] + GO_SCHED_G) == g;
}

/* The allocator's own words may read as a long slice that begins with goroutines. The last item is
 * left out, since it may not have been stored yet. */
static bool holds_goroutines(const struct search *search, const struct go_list *list)
{
    return holds_goroutine(search->layout, search->remote, list, 0) &&
           holds_goroutine(search->layout, search->remote, list, 1) &&
           holds_goroutine(search->layout, search->remote, list, list->count - 2);
}

/* While it marks, the collector has a copy of the slice, but with no room to spare. */
static bool visit_lists(struct search *search, uint64_t address, struct span piece)
{
    struct go_list list;

    for (size_t at = 0; at + sizeof list <= piece.length; at += WORD) {
        memcpy(&list, piece.data + at, sizeof list);
        if (is_plausible(&list) && list.capacity > search->capacity && may_follow_up(search) &&
            holds_goroutines(search, &list)) {
            search->layout->goroutines = address + at;
            search->capacity = list.capacity;
        }
    }
    return search->capacity > 0;
}

static bool read_list(const struct go_layout *layout, const struct remote *remote,
                      struct go_list *list)
{
    return layout->goroutines != 0 && remote_read(remote, layout->goroutines, list, sizeof *list) &&
           is_plausible(list);
}

bool go_layout_list(struct go_layout *layout, const struct remote *remote,
                    const struct mapping *program, struct go_list *list)
{
    struct search search = {remote, program, .layout = layout};

    if (read_list(layout, remote, list))
        return true;
    search_zeroed_data(&search, visit_lists);
    return read_list(layout, remote, list);
}
