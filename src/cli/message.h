/* Messages on standard error. What they quote from a file or a process stays text. */
#ifndef TPROF_CLI_MESSAGE_H
#define TPROF_CLI_MESSAGE_H

#include "base/error.h"
#include "model/notes.h"

PRINTF_LIKE(1) void message(const char *format, ...);

/* Prints the error, if it has a message, and returns EXIT_FAILURE. */
int message_failure(const struct error *error);

void message_notes(const struct notes *notes);

#endif
