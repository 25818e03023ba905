/* What a file format provides, and what its reader is given. */
#ifndef TPROF_IMPORT_IO_READER_H
#define TPROF_IMPORT_IO_READER_H

#include "import/io/input.h"

/* How much of the input `detect` sees, unless a live stream has not yet sent as much. */
enum { DETECT_BYTES = 256 << 10 };

enum likeness {
    LIKENESS_NONE,
    LIKENESS_WEAK,    /* some line could be of this format */
    LIKENESS_STRONG,  /* it has this format's structure */
    LIKENESS_CERTAIN, /* it has a magic number or a header that nothing else has */
};

struct import {
    struct input *input;
    struct profile *profile;
    const struct import_options *options;
    struct error *error;
    bool declined; /* see reader_decline */
};

struct format {
    const char *name;
    const char *description; /* marked with N_ */
    /* The likeliest format reads the file; among equals, the first in the table. May be NULL. */
    enum likeness (*detect)(struct span head);
    /* False, with a message that names the line or offset, if the file is damaged beyond use. */
    bool (*read)(struct import *import);
    /* Whether `read` will hold all of an input that starts like this. May be NULL. */
    bool (*holds_all)(struct span head);
    bool reads_lines; /* every line, so that most of them must fit */
};

/* For `detect`: removes the first line of `head`, and gives it as input_line would. */
bool reader_take_line(struct span *head, struct span *line);

/* Whether the line is a shell's prompt and command, copied along with the command's output. */
bool reader_is_prompt(struct span line);

/* The line without the sequences that colour it in a terminal's log; perhaps in `plain`. */
struct span reader_without_colour(struct span line, struct buffer *plain);

/* Counts the current line as skipped, for a reason marked with N_; an open one was cut short. */
void reader_skip_line(struct import *import, const char *reason);

/* Says that the input ended inside a stack, which is left out. */
void reader_note_cut_stack(struct import *import);

/* Says that the input turned out not to be of this format; false. */
static inline bool reader_decline(struct import *import)
{
    import->declined = true;
    return false;
}

/* Whether a stack of this depth is within the limit; sets the error if not. */
bool reader_check_depth(struct import *import, size_t depth);

/* Where slices are omitted, the first is still kept, as it tells a trace from a profile. */
static inline void reader_add_slice(struct import *import, const struct slice *slice)
{
    if (import->options->omits_slices && import->profile->slices.count > 0)
        profile_cover(import->profile, slice->thread, slice->start, slice->length);
    else
        profile_add_slice(import->profile, slice);
}

#endif
