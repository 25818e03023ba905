/* A short summary for a pull request, in GitHub's Markdown. Names stay text in it. */
#ifndef TPROF_REPORT_MARKDOWN_H
#define TPROF_REPORT_MARKDOWN_H

#include "analysis/gate.h"
#include "views/view.h"

/* The view gives the query, the mode and the order; the rows are functions. `gate` may be NULL. */
void report_write_markdown(FILE *out, const struct view *view, const struct gate *gate);

#endif
