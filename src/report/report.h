/* A view written to a stream, as its display's medium says. */
#ifndef TPROF_REPORT_REPORT_H
#define TPROF_REPORT_REPORT_H

#include "views/view.h"

/* With `ascii_names`, characters beyond ASCII become '?' in text. Check the stream afterwards. */
void report_write(FILE *out, const struct view *view, bool ascii_names);

#endif
