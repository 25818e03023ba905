/*
 * The bytes of a file or a pipe, with compression undone, UTF-16 turned into UTF-8 and a byte
 * order mark removed. A span that it returns is good until the next call that reads.
 *
 * Any call that reads may run the screen (see import_options), so a reader keeps no pointer into
 * the profile's tables and no sample index across one.
 */
#ifndef TPROF_IMPORT_IO_INPUT_H
#define TPROF_IMPORT_IO_INPUT_H

#include "import/io/options.h"

struct input;

/*
 * `bytes` come first, and then what the descriptor gives unless it is -1. The descriptor, the
 * name, the options and the notes are borrowed.
 */
struct input *input_new(int descriptor, struct span bytes, const char *name,
                        const struct import_options *options, struct notes *notes);
void input_free(struct input *input);

/* All that is buffered, which is at least `wanted` bytes unless the input ends or fails first. */
struct span input_peek(struct input *input, size_t wanted);

/*
 * For a reader that holds all of its input anyway: unpacks a gzip file at once, which is quicker.
 * Does nothing to any other input, or to one that is damaged or very large.
 */
void input_unpack_whole(struct input *input);

/* Whether all of the input is buffered, so that spans stay good for as long as it does. */
bool input_is_whole(const struct input *input);

/* Lets compressed data grow to this size, for a format that is mostly zeroes and states its own. */
void input_allow_expansion(struct input *input, uint64_t bytes);

/* Lets it grow as far as one pass of gzip can have shrunk it. */
void input_allow_any_gzip(struct input *input);

/* Passes over bytes that input_peek gave. */
void input_consume(struct input *input, size_t count);

/* The next line, without its line ending or trailing blanks. False at the end or on failure. */
bool input_line(struct input *input, struct span *line);

/* Fails the input, and is true, if what is at hand is text whose lines end in carriage returns. */
bool input_refuse_carriage_returns(struct input *input);

/* Whether the line last returned was the last and had no line ending, so that it may be cut. */
bool input_line_is_open(const struct input *input);

/* Whether more bytes, or the end, come within the time. */
bool input_wait(const struct input *input, int milliseconds);

/* Whether the input is a file that is read as it is, from its start. */
bool input_is_plain_file(const struct input *input);
int input_descriptor(const struct input *input);

/* The number of the line last returned, and the count of bytes passed. */
uint64_t input_line_number(const struct input *input);
uint64_t input_offset(const struct input *input);

/* How many of the lines so far were not blank. */
uint64_t input_lines_with_text(const struct input *input);

/* The name for messages. */
const char *input_name(const struct input *input);

/*
 * Whether the input ended on an error, a limit or the user's wish. A reader need only stop: the
 * import then fails with the input's message. A stream that was cut short just ends, with a note.
 */
bool input_failed(const struct input *input);

/* Why it failed; empty if the user wished it. */
const struct error *input_error(const struct input *input);

/* For read_ahead.h */

/*
 * Between these two calls, any one thread at a time may take records from a file, while the reader
 * counts lines and reports progress, which is false if the import is to be abandoned.
 */
void input_share(struct input *input);
void input_unshare(struct input *input, bool is_abandoned);
bool input_report_progress(const struct input *input, uint64_t file_offset);
void input_count_line(struct input *input, struct span line);

/*
 * An input that gets the bytes of another, `origin`, through a function that is false at the end.
 */
struct input_relay {
    struct input *origin;
    bool (*add_more)(void *context, struct buffer *bytes);
    void *context;
};

struct input *input_new_relay(struct input_relay relay);

/* Frees it, and leaves the origin with its count of lines and its failure. */
void input_end_relay(struct input *input);

/* Whether its bytes have to be decompressed or decoded. */
bool input_is_packed(const struct input *input);

/* Replaces `out` with the whole records at hand, waiting for one. False if none will come. */
bool input_take_records(struct input *input, size_t (*whole_records)(struct span),
                        struct buffer *out);

/* How much has been read of the file, before any decompression, and its size; zero for a pipe. */
uint64_t input_file_offset(const struct input *input);
uint64_t input_file_size(const struct input *input);

#endif
