/*
 * A command line as one line of text, by default without the values that may be secret.
 *
 * Nothing tells a password from another word, so masking keeps only what is known to be harmless:
 * the program, a subcommand, the names of options and variables, paths, the names of source and
 * configuration files, addresses and small numbers. It goes by spelling alone, so it serves for
 * another machine's command too, and masking a masked line changes nothing.
 */
#ifndef TPROF_BASE_COMMAND_LINE_H
#define TPROF_BASE_COMMAND_LINE_H

#include "base/buffer.h"

#define COMMAND_LINE_MASK "***"

enum command_line_form { COMMAND_LINE_MASKED, COMMAND_LINE_WHOLE };

/*
 * Appends the words, with spaces between them. NULs separate them, as in /proc/PID/cmdline. Spaces
 * do too up to the first NUL, which serves for a process's own title and for a line already joined.
 */
void command_line_add(struct buffer *out, struct span words, enum command_line_form form);

/* The same for a list that ends in NULL. */
void command_line_add_list(struct buffer *out, char *const *words, enum command_line_form form);

#endif
