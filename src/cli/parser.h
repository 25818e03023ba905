/* Reads the command line into options, by the table of options. */
#ifndef TPROF_CLI_PARSER_H
#define TPROF_CLI_PARSER_H

#include "cli/options.h"

/* The options borrow from argv. On failure the error says what was wrong with the usage. */
bool parser_read(struct options *options, int argc, char *const *argv, struct error *error);

#endif
