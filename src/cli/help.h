/* What tprof says about itself, all from its tables. */
#ifndef TPROF_CLI_HELP_H
#define TPROF_CLI_HELP_H

#include "cli/options.h"

/* For the options' command, or for all of them if none was given. */
void help_write(const struct options *options);

/*
 * For the shells' completion: `words` are those before the one being typed. Prints one candidate
 * a line; ":files", ":folders", ":pids" and ":commands" leave that part to the shell.
 */
void help_complete(int count, char *const *words);

#endif
