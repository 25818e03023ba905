#include "import/perf_data/kernel.h"

#include "base/i18n.h"
#include "base/interrupt.h"
#include "symbols/kallsyms.h"
#include "symbols/symtab.h"
#include "unwind/raw_frames.h"

#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#define KERNEL_PATH "[kernel.kallsyms]"

/* A mapping's inode says what it is. */
enum { MAPS_KERNEL = 1, MAPS_MODULE, MAPS_SYMBOL };

/* A kallsyms file that is read in the background. */
struct listing {
    bool has_started;
    bool has_thread; /* which has the symbols until it is joined */
    pthread_t thread;
    int descriptor; /* -1 if there is no such file */
    struct kallsyms symbols;
};

struct kernel {
    struct profile *profile;
    const struct data_header *header;
    const struct recorded_files *files;
    struct mappings mappings;
    char build_id[IMAGE_BUILD_ID_TEXT];
    char *anchor; /* a symbol, and its address in the recording */
    uint64_t anchor_address;

    /* The copy in perf's cache is far quicker to read, but its modules may have moved since. */
    struct listing cached, running;

    bool has_searched;
    struct kallsyms symbols;
    uint64_t shift;     /* an address in the symbols less the same in the recording */
    bool has_same_boot; /* so that modules lie where they did */
    struct map frame_of_address;
    frame_id unnamed; /* or NO_INDEX */
};

struct kernel *kernel_new(struct profile *profile, const struct data_header *header,
                          const struct recorded_files *files)
{
    struct kernel *kernel = memory_zeroed(1, sizeof *kernel);

    *kernel = (struct kernel){profile, header, files, .unnamed = NO_INDEX};
    return kernel;
}

static struct kallsyms *finish_listing(struct listing *listing)
{
    if (listing->has_thread)
        pthread_join(listing->thread, NULL);
    listing->has_thread = false;
    return &listing->symbols;
}

void kernel_free(struct kernel *kernel)
{
    kallsyms_free(finish_listing(&kernel->cached));
    kallsyms_free(finish_listing(&kernel->running));
    mappings_free(&kernel->mappings);
    kallsyms_free(&kernel->symbols);
    map_free(&kernel->frame_of_address);
    free(kernel->anchor);
    free(kernel);
}

void kernel_map(struct kernel *kernel, const struct mapping *mapping, const char *build_id)
{
    struct span anchor = span_of(mapping->path);
    struct mapping copy = {mapping->start, mapping->end, .inode = MAPS_MODULE,
                           .path = mapping->path};

    if (span_take_prefix(&anchor, KERNEL_PATH)) {
        copy.inode = MAPS_KERNEL;
        copy.path = KERNEL_PATH;
        free(kernel->anchor);
        kernel->anchor = memory_string(anchor.data);
        kernel->anchor_address = mapping->offset;
        memcpy(kernel->build_id, build_id, strlen(build_id) + 1);
    }
    mappings_insert(&kernel->mappings, &copy);
}

void kernel_add_symbol(struct kernel *kernel, uint64_t start, uint64_t size, struct span name)
{
    char *text = memory_format("%.*s", SPAN_ARGS(name));

    mappings_insert(&kernel->mappings,
                    &(struct mapping){start, start + size, .inode = MAPS_SYMBOL, .path = text});
    free(text);
    map_free(&kernel->frame_of_address); /* other code may have been there */
}

/* Finding the symbols */

/* Without a build id, the release and the very address of the kernel must be the same. */
static bool is_running(const struct kernel *kernel, const char *build_id)
{
    char notes[4096], own[IMAGE_BUILD_ID_TEXT] = "";
    struct utsname system;

    if (!build_id[0])
        return uname(&system) == 0 &&
               (!kernel->header->release || strcmp(system.release, kernel->header->release) == 0);

    const int descriptor = open("/sys/kernel/notes", O_RDONLY | O_CLOEXEC);
    const ssize_t size = descriptor < 0 ? 0 : read(descriptor, notes, sizeof notes);

    if (descriptor >= 0)
        close(descriptor);
    image_format_build_id(own,
                          image_notes_build_id((struct span){notes, size > 0 ? (size_t)size : 0}));
    return strcmp(own, build_id) == 0;
}

/* Takes the descriptor. */
static bool load_kallsyms(struct kernel *kernel, int descriptor, bool may_have_moved)
{
    kallsyms_read(&kernel->symbols, descriptor);

    const uint64_t anchor = kernel->anchor ? kallsyms_address(&kernel->symbols, kernel->anchor) : 0;
    kernel->shift =
        anchor != 0 && kernel->anchor_address != 0 ? anchor - kernel->anchor_address : 0;
    kernel->has_same_boot = kernel->shift == 0;
    if (kernel->shift != 0 && !may_have_moved)
        kallsyms_free(&kernel->symbols);
    return kernel->symbols.entries.count > 0;
}

static bool load_vmlinux(struct kernel *kernel, const char *build_id)
{
    char *path = memory_format("/usr/lib/debug/boot/vmlinux-%s",
                               kernel->header->release ? kernel->header->release : "");
    struct image *image = build_id[0] ? recorded_files_find(kernel->files, path, build_id) : NULL;

    if (image)
        kallsyms_add_image(&kernel->symbols, image);
    image_close(image);
    free(path);
    if (!load_kallsyms(kernel, -1, true))
        return false;
    kernel->has_same_boot = false;
    return true;
}

static const char *build_id_of(const struct kernel *kernel)
{
    return kernel->build_id[0] ? kernel->build_id
                               : data_header_build_id(kernel->header, span_of(KERNEL_PATH));
}

static void *read_listing(void *context)
{
    struct listing *listing = context;

    kallsyms_read(&listing->symbols, listing->descriptor);
    return NULL;
}

/* Takes the descriptor, which may be -1. */
static void start_listing(struct listing *listing, int descriptor)
{
    *listing = (struct listing){.has_started = true, .descriptor = descriptor};
    listing->has_thread =
        descriptor >= 0 && interrupt_start_thread(&listing->thread, read_listing, listing) == 0;
    if (!listing->has_thread)
        read_listing(listing);
}

/* Without the anchor, nothing tells where the kernel lay in the boot that the cache is from. */
static bool start_cached(struct kernel *kernel)
{
    if (!kernel->cached.has_started)
        start_listing(&kernel->cached,
                      kernel->files->root || kernel->anchor_address == 0
                          ? -1
                          : recorded_files_open_cached(build_id_of(kernel), "kallsyms"));
    return kernel->cached.descriptor >= 0;
}

static void start_running(struct kernel *kernel)
{
    if (!kernel->running.has_started)
        start_listing(&kernel->running, is_running(kernel, build_id_of(kernel))
                                            ? open("/proc/kallsyms", O_RDONLY | O_CLOEXEC)
                                            : -1);
}

static uint64_t kind_at(const struct kernel *kernel, uint64_t address)
{
    const struct mapping *mapping = mappings_find(&kernel->mappings, address);

    return mapping ? mapping->inode : 0;
}

void kernel_prepare(struct kernel *kernel, const uint64_t *chain, uint32_t count)
{
    for (uint32_t i = 0; i < count && !kernel->files->root && !kernel->running.has_started; i++) {
        const uint64_t kind = kind_at(kernel, chain[i]);

        if (kind != MAPS_SYMBOL && (kind != MAPS_KERNEL || !start_cached(kernel)))
            start_running(kernel);
    }
}

/* For an address in the kernel itself. NULL if the cache has no name for it. */
static const char *cached_name(struct kernel *kernel, uint64_t address)
{
    if (!start_cached(kernel))
        return NULL;

    const struct kallsyms *symbols = finish_listing(&kernel->cached);
    const uint64_t anchor = kallsyms_address(symbols, kernel->anchor);
    return anchor ? kallsyms_find(symbols, address + anchor - kernel->anchor_address) : NULL;
}

static bool load_running(struct kernel *kernel, const char *build_id)
{
    start_running(kernel);
    kallsyms_free(&kernel->symbols);
    kernel->symbols = *finish_listing(&kernel->running);
    kernel->running.symbols = (struct kallsyms){0};
    return load_kallsyms(kernel, -1, build_id[0]);
}

static void find_symbols(struct kernel *kernel)
{
    const char *id = build_id_of(kernel);
    const struct recorded_files *files = kernel->files;

    kernel->has_searched = true;
    if ((files->root &&
         load_kallsyms(kernel, root_open(files->root, &files->owner, "/proc/kallsyms"), true)) ||
        load_running(kernel, id) ||
        load_kallsyms(kernel, recorded_files_open_cached(id, "kallsyms"), true) ||
        load_vmlinux(kernel, id))
        return;
    notes_add(&kernel->profile->notes, NOTE_REMARK, "%s",
              _("the recorded kernel's functions have no names, as its /proc/kallsyms cannot be "
                "read here; put a copy at proc/kallsyms under --sysroot"));
}

static frame_id new_frame(struct kernel *kernel, uint64_t address)
{
    const struct mapping *mapping = mappings_find(&kernel->mappings, address);
    const uint64_t kind = kind_at(kernel, address);
    const char *name = kind == MAPS_SYMBOL   ? mapping->path
                       : kind == MAPS_KERNEL ? cached_name(kernel, address)
                                             : NULL;
    struct frame_info frame = {.kind = FRAME_KERNEL};

    if (!name && !kernel->has_searched)
        find_symbols(kernel);
    if (!name && (kind == MAPS_KERNEL || kernel->has_same_boot))
        name = kallsyms_find(&kernel->symbols, address + kernel->shift);
    frame.name = span_of(name ? name : NAME_KERNEL);
    if (name)
        frame.module = profile_module_named(
            kernel->profile, span_of(kind == MAPS_MODULE ? mapping->path : KERNEL_PATH));

    const frame_id id = profile_frame(kernel->profile, &frame);
    if (!name)
        kernel->unnamed = id;
    return id;
}

stack_id kernel_call(struct kernel *kernel, stack_id caller, uint64_t address)
{
    struct profile *profile = kernel->profile;
    frame_id *frame = map_slot(&kernel->frame_of_address, address);

    if (*frame == NO_INDEX)
        *frame = new_frame(kernel, address);
    if (*frame == kernel->unnamed && caller != EMPTY_STACK &&
        profile->stacks.nodes.items[caller].key == *frame)
        return caller;
    return profile_stack(profile, caller, *frame);
}
