/* Picking a word from a list, and guessing what a mistyped one meant. */
#ifndef TPROF_CLI_CHOICES_H
#define TPROF_CLI_CHOICES_H

#include "base/error.h"

/* The words that something may be, by index; NULL past the last. */
typedef const char *choices(size_t index);

/* The position of the word among the choices; or -1, with an error that suggests the nearest. */
int choices_find(choices *list, const char *word, const char *complaint, struct error *error);

/* The choice that a slip of the fingers could have turned into the word, or NULL. */
const char *choices_nearest(choices *list, const char *word);

#endif
