#include "import/import.h"

#include "base/i18n.h"
#include "base/units.h"
#include "import/foreign.h"
#include "import/formats.h"
#include "import/io/read_ahead.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* How long a pipe may take to show a likelier format than the one that it already resembles. */
enum { DETECT_PATIENCE_MS = 250 };

/* Stands between the input and the caller's before_read. */
struct watch {
    const struct profile *profile;
    const struct import_options *caller;
    bool had_content; /* the caller may have cleared it since */
};

static bool has_content(const struct profile *profile)
{
    return profile->samples.count > 0 || profile->slices.count > 0 || profile->locks.rows.count > 1;
}

static bool before_read(void *context, const struct import_progress *progress)
{
    struct watch *watch = context;
    const struct import_options *caller = watch->caller;

    watch->had_content |= has_content(watch->profile);
    return !watch->profile->overflowed &&
           (!caller->before_read || caller->before_read(caller->context, progress));
}

/* The start of the input. A slow pipe is waited for only until that shows its format. */
static struct span gather_head(struct input *input)
{
    struct span head = input_peek(input, 1);
    const int64_t deadline = units_now() + DETECT_PATIENCE_MS * NS_PER_MS;
    enum likeness likeness;

    for (size_t seen = 0; head.length > seen && head.length < DETECT_BYTES;) {
        seen = head.length;
        if (!input_wait(input, 0)) {
            formats_detect(head, &likeness);
            const int patience = (int)((deadline - units_now()) / NS_PER_MS);
            if (likeness == LIKENESS_CERTAIN ||
                (likeness == LIKENESS_STRONG && (patience <= 0 || !input_wait(input, patience))))
                break;
        }
        head = input_peek(input, seen + 1);
    }
    return span_head(head, DETECT_BYTES);
}

static void list_formats(struct buffer *list)
{
    for (size_t i = 0; formats_at(i); i++)
        buffer_printf(list, "%s%s", i ? ", " : "", formats_at(i)->name);
}

static bool refuse_unknown(const struct import *import)
{
    struct buffer list = {0};

    list_formats(&list);
    if (import->options->format && !formats_named(import->options->format))
        error_format(import->error, _("there is no input format '%s'; the formats are %s"),
                     import->options->format, buffer_text(&list));
    else
        error_format(import->error,
                     _("%s: unknown format; tprof reads %s, plain or in gzip, zstd or xz"),
                     input_name(import->input), buffer_text(&list));
    buffer_free(&list);
    return false;
}

/* The first sentence that says what was lost, or NULL. */
static const char *first_loss(const struct notes *notes)
{
    for (enum note_kind kind = 0; kind < NOTE_KIND_COUNT; kind++)
        if (notes->of[kind].detail_count > 0)
            return notes->of[kind].details[0];
    return NULL;
}

static bool refuse_empty(const struct import *import, const struct format *format)
{
    const char *name = input_name(import->input);
    const char *loss = first_loss(&import->profile->notes);

    if (loss)
        return FAIL(import->error, _("%s has no usable samples (%s)"), name, loss);
    if (format)
        return FAIL(import->error, _("%s, read as %s, has no samples"), name, format->name);
    return FAIL(import->error, _("%s is empty"), name);
}

static bool refuse_foreign(const struct import *import, const struct foreign_format *format)
{
    return FAIL(import->error,
                format->converts
                    ? _("%s is in the format of %s, which tprof does not read; convert it with: %s")
                    : _("%s is in the format of %s, which tprof does not read; instead use: %s"),
                input_name(import->input), format->name, format->command);
}

/* NULL, with the error, for a format that tprof does not read. */
static const struct format *choose_format(const struct import *import)
{
    const struct format *format;
    enum likeness likeness;

    if (import->options->format) {
        format = formats_named(import->options->format);
    } else {
        const struct span head = gather_head(import->input);
        format = formats_detect(head, &likeness);

        const struct foreign_format *foreign =
            likeness == LIKENESS_CERTAIN ? NULL : foreign_detect(head);
        if (foreign) {
            refuse_foreign(import, foreign);
            return NULL;
        }
    }
    if (!format && !input_refuse_carriage_returns(import->input))
        refuse_unknown(import);
    return format;
}

/* A reader that skipped most of the lines was the wrong one, unless the user chose it. */
static bool check_fit(const struct import *import, const struct format *format)
{
    const unsigned long long skipped = import->profile->notes.of[NOTE_SKIPPED_LINES].count;
    const unsigned long long lines = input_lines_with_text(import->input);

    if (import->options->format || !format->reads_lines || skipped <= lines - skipped)
        return true;
    return FAIL(import->error,
                _("%s: unknown format: %llu of its %llu lines do not fit %s, which is the nearest; "
                  "--input-format %s reads the rest"),
                input_name(import->input), skipped, lines, format->name, format->name);
}

static bool read_content(struct import *import, const struct watch *watch)
{
    if (input_peek(import->input, 1).length == 0)
        return refuse_empty(import, NULL);

    const struct format *format = choose_format(import);
    if (!format)
        return false;
    if (format->holds_all && format->holds_all(input_peek(import->input, 1)))
        input_unpack_whole(import->input);
    if (!read_ahead_unpacking(import, format->read))
        return import->declined && refuse_unknown(import);
    if (!watch->had_content && !has_content(import->profile))
        return refuse_empty(import, format);
    return check_fit(import, format);
}

static bool import_source(struct profile *profile, int descriptor, struct span bytes,
                          const char *name, const struct import_options *options,
                          struct error *error)
{
    struct watch watch = {profile, options, false};
    struct import_options watched = *options;

    watched.before_read = before_read;
    watched.context = &watch;
    struct input *input = input_new(descriptor, bytes, name, &watched, &profile->notes);
    profile->origin.title = profile_string(profile, span_basename(span_of(name)));

    bool whole = read_content(&(struct import){input, profile, &watched, error, false}, &watch);
    if (profile->overflowed) {
        whole = FAIL(error, _("%s: the weights or times overflow the limit of 2^63 - 1"), name);
    } else if (input_failed(input)) {
        *error = *input_error(input);
        whole = false;
    }
    input_free(input);
    return whole;
}

static bool import_descriptor(struct profile *profile, int descriptor, const char *name,
                              const struct import_options *options, struct error *error)
{
    return import_source(profile, descriptor, span_of(""), name, options, error);
}

bool import_memory(struct profile *profile, struct span bytes, const char *name,
                   const struct import_options *options, struct error *error)
{
    return import_source(profile, -1, bytes, name, options, error);
}

/* Memory peaks in the analysis that follows, which has no use for what the reader leaves over. */
static void return_spare_memory(struct profile *profile)
{
    struct trie *stacks = &profile->stacks;

    stacks->nodes.capacity = stacks->nodes.count;
    stacks->nodes.items =
        memory_resize(stacks->nodes.items, stacks->nodes.count, sizeof(struct trie_node));
    memory_return_spare();
}

bool import_file(struct profile *profile, const char *path, const struct import_options *options,
                 struct error *error)
{
    if (strcmp(path, "-") == 0)
        return import_descriptor(profile, STDIN_FILENO, _("standard input"), options, error);

    /* perf record --threads makes a folder, whose file `data` leads to the others. */
    char *inside = memory_format("%s/data", path);
    const char *name = access(inside, F_OK) == 0 ? inside : path;
    const int descriptor = open(name, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    const bool whole = descriptor >= 0
                           ? import_descriptor(profile, descriptor, name, options, error)
                           : FAIL(error, _("cannot open %s: %s"), name, strerror(errno));

    if (descriptor >= 0)
        close(descriptor);
    free(inside);
    return_spare_memory(profile);
    return whole;
}

const char *import_format_name(size_t index)
{
    return formats_at(index) ? formats_at(index)->name : NULL;
}

const char *import_format_description(size_t index)
{
    return formats_at(index) ? _(formats_at(index)->description) : NULL;
}
