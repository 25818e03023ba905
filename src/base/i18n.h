/* Marks for the strings that a user reads. */
#ifndef TPROF_BASE_I18N_H
#define TPROF_BASE_I18N_H

#include <libintl.h>

#define _(text) gettext(text)

/* Marks a string in a table; translate it with _() where it is shown. */
#define N_(text) text

#endif
