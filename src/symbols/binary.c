#include "symbols/binary.h"

#include "base/i18n.h"
#include "base/units.h"
#include "symbols/debug_file.h"
#include "symbols/debug_info.h"
#include "symbols/demangle.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

enum { QUICK_TO_READ = 32 << 20 };

enum loading { NOT_STARTED, LOADING, ABANDONED, LOADED };

struct exported {
    char *name;
    uint64_t address;
};

struct binary {
    struct image *image;

    pthread_mutex_t parts_lock, golang_lock, exports_lock;
    bool has_searched, could_not_search, has_golang;
    atomic_bool has_symbols;
    struct image *debug_file;
    struct symtab symbols;
    struct golang_table golang;
    ARRAY(struct exported) exports; /* those that were asked for */

    /* The fields after `loading` belong to the loader until it is LOADED. */
    pthread_mutex_t loading_lock;
    pthread_cond_t loaded;
    enum loading loading;
    struct image *download;
    struct symtab downloaded_symbols;
    struct debug_info *debug_info;
    const char *problem;
};

struct binary *binary_adopt(struct image *image)
{
    struct binary *binary = memory_zeroed(1, sizeof *binary);
    pthread_condattr_t monotonic;

    binary->image = image;
    pthread_mutex_init(&binary->parts_lock, NULL);
    pthread_mutex_init(&binary->golang_lock, NULL);
    pthread_mutex_init(&binary->exports_lock, NULL);
    pthread_mutex_init(&binary->loading_lock, NULL);
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&binary->loaded, &monotonic);
    pthread_condattr_destroy(&monotonic);
    return binary;
}

static void destroy(struct binary *binary)
{
    debug_info_close(binary->debug_info);
    symtab_free(&binary->downloaded_symbols);
    image_close(binary->download);
    golang_free(&binary->golang);
    for (uint32_t i = 0; i < binary->exports.count; i++)
        free(binary->exports.items[i].name);
    ARRAY_FREE(&binary->exports);
    symtab_free(&binary->symbols);
    image_close(binary->debug_file);
    image_close(binary->image);
    pthread_cond_destroy(&binary->loaded);
    pthread_mutex_destroy(&binary->loading_lock);
    pthread_mutex_destroy(&binary->exports_lock);
    pthread_mutex_destroy(&binary->golang_lock);
    pthread_mutex_destroy(&binary->parts_lock);
    free(binary);
}

/* Returns the state before. */
static enum loading change_state(struct binary *binary, enum loading state)
{
    pthread_mutex_lock(&binary->loading_lock);

    const enum loading before = binary->loading;
    binary->loading = state;
    pthread_cond_broadcast(&binary->loaded);
    pthread_mutex_unlock(&binary->loading_lock);
    return before;
}

void binary_free(struct binary *binary)
{
    if (binary && change_state(binary, ABANDONED) != LOADING)
        destroy(binary);
}

const struct image *binary_image(const struct binary *binary)
{
    return binary->image;
}

const struct image *binary_debug_file(struct binary *binary)
{
    pthread_mutex_lock(&binary->parts_lock);
    if (!binary->has_searched && !debug_info_is_in(binary->image)) {
        binary->debug_file = debug_file_find(binary->image);
        binary->could_not_search = !binary->debug_file && root_is_shortage(errno);
        if (binary->debug_file)
            binary->debug_file->reader = binary->image->reader;
    }
    binary->has_searched = true;
    pthread_mutex_unlock(&binary->parts_lock);
    return binary->debug_file;
}

const struct symtab *binary_symbols(struct binary *binary)
{
    const struct image *debug_file = binary_debug_file(binary);

    pthread_mutex_lock(&binary->parts_lock);
    if (!binary->has_symbols) {
        symtab_add_image(&binary->symbols, binary->image);
        if (debug_file)
            symtab_add_image(&binary->symbols, debug_file);
        symtab_sort(&binary->symbols);
    }
    binary->has_symbols = true;
    pthread_mutex_unlock(&binary->parts_lock);
    return &binary->symbols;
}

/* Every process of a program is asked for the same few, and a search reads all its exports. */
uint64_t binary_export(struct binary *binary, const char *name)
{
    uint32_t i = 0;

    pthread_mutex_lock(&binary->exports_lock);
    while (i < binary->exports.count && strcmp(binary->exports.items[i].name, name) != 0)
        i++;
    if (i == binary->exports.count)
        ARRAY_PUSH(&binary->exports,
                   (struct exported){memory_string(name), symtab_find_export(binary->image, name)});

    const uint64_t address = binary->exports.items[i].address;
    pthread_mutex_unlock(&binary->exports_lock);
    return address;
}

const struct golang_table *binary_golang(struct binary *binary)
{
    pthread_mutex_lock(&binary->golang_lock);
    if (!binary->has_golang)
        golang_load(&binary->golang, binary->image);
    binary->has_golang = true;
    pthread_mutex_unlock(&binary->golang_lock);
    return &binary->golang;
}

static void load_debug_info(struct binary *binary)
{
    const struct image *debug_file = binary_debug_file(binary);

    binary->debug_info = debug_info_open(debug_file ? debug_file : binary->image, &binary->problem);
    if (binary->could_not_search)
        binary->problem = _("tprof ran out of descriptors or memory");
    if (binary->debug_info || !debug_file_may_download(binary->image))
        return;
    if (!debug_file_has_client()) {
        binary->problem = _("DEBUGINFOD_URLS is set, but libdebuginfod cannot be loaded, which a "
                            "static tprof never can; fetch it with debuginfod-find");
        return;
    }
    binary->download = debug_file_download(binary->image);
    if (!binary->download)
        return;
    symtab_add_image(&binary->downloaded_symbols, binary->download);
    symtab_sort(&binary->downloaded_symbols);
    binary->debug_info = debug_info_open(binary->download, &binary->problem);
}

static void *run_loader(void *context)
{
    struct binary *binary = context;

    binary_symbols(binary);
    load_debug_info(binary);
    if (change_state(binary, LOADED) == ABANDONED)
        destroy(binary);
    return NULL;
}

static bool wait_for_debug_info(struct binary *binary, int64_t deadline)
{
    const struct timespec until = {deadline / NS_PER_SECOND, deadline % NS_PER_SECOND};
    pthread_t loader;

    pthread_mutex_lock(&binary->loading_lock);
    if (binary->loading == NOT_STARTED && pthread_create(&loader, NULL, run_loader, binary) == 0) {
        pthread_detach(loader);
        binary->loading = LOADING;
    }
    while (binary->loading == LOADING && units_now() < deadline)
        pthread_cond_timedwait(&binary->loaded, &binary->loading_lock, &until);

    const bool ready = binary->loading == LOADED;
    pthread_mutex_unlock(&binary->loading_lock);
    return ready;
}

void binary_start_reading(struct binary *binary)
{
    wait_for_debug_info(binary, 0);
}

bool binary_has_symbols_at_hand(struct binary *binary)
{
    return binary->image->size < QUICK_TO_READ || binary->has_symbols ||
           wait_for_debug_info(binary, 0);
}

/* The symbol's name as the programmer knows it, or NULL. */
static char *symbol_name(const struct symtab *symbols, uint64_t address, bool is_go)
{
    const struct symbol *symbol = symtab_find(symbols, SYMBOL_FUNCTION, address);
    struct buffer name = {0};

    if (!symbol)
        return NULL;

    struct span spelling = symtab_name(symbols, symbol);
    if (is_go) {
        span_take_suffix(&spelling, ".abi0");
        buffer_add(&name, spelling);
    } else {
        demangle(&name, spelling);
    }
    return name.data;
}

/* Without DWARF, this tells static namesakes apart. A copy of a function may be in any file. */
static char *symbol_file(const struct symtab *symbols, uint64_t address)
{
    const struct symbol *symbol = symtab_find(symbols, SYMBOL_FUNCTION, address);

    if (!symbol || symbol->file == 0 || strchr(symtab_name(symbols, symbol).data, '.'))
        return NULL;
    return memory_string(symbols->names.data + symbol->file);
}

/* A symbol outranks DWARF, so that a function keeps its name when the latter arrives. */
bool binary_describe(struct binary *binary, uint64_t address, int64_t deadline, struct place *place)
{
    const struct symtab *symbols = binary_symbols(binary);
    struct golang_function function;
    const bool is_go = golang_find(binary_golang(binary), address, &function);
    struct place_frame frame = {.name = symbol_name(symbols, address, is_go)};
    const bool ready = wait_for_debug_info(binary, deadline);

    if (!frame.name && is_go)
        frame.name = memory_string(function.name);
    if (!frame.name && ready)
        frame.name = symbol_name(&binary->downloaded_symbols, address, false);
    if (ready && !binary->debug_info && !is_go)
        frame.defined_in = symbol_file(symbols, address);
    place_free(place);
    ARRAY_PUSH(place, frame);
    if (ready && binary->debug_info)
        debug_info_describe(binary->debug_info, address, place);
    return ready;
}

const char *binary_problem(const struct binary *binary)
{
    return binary->problem;
}
