/* PCRE2 patterns that ignore case unless they hold a capital. They are shared, never changed. */
#ifndef TPROF_BASE_PATTERN_H
#define TPROF_BASE_PATTERN_H

#include "base/buffer.h"
#include "base/error.h"

#include <stdatomic.h>

struct pattern;

/* NULL, with the fault and its place, for a bad pattern. */
struct pattern *pattern_new(const char *source, struct error *error);

/* The same for what either source matches; each keeps its own regard for case. */
struct pattern *pattern_either(const char *first, const char *second, struct error *error);

/* Both take NULL. Each share needs its release. */
struct pattern *pattern_share(struct pattern *pattern);
void pattern_release(struct pattern *pattern);

const char *pattern_source(const struct pattern *pattern);

enum match { MATCH_NO, MATCH_YES, MATCH_TOO_COSTLY };

/* Makes every match too costly while another thread has set the flag. Call it before sharing. */
void pattern_give_up_while(struct pattern *pattern, const atomic_bool *flag);

/* Whether it matches somewhere in the text, or all of it. The text must be valid UTF-8. */
enum match pattern_find(const struct pattern *pattern, struct span text);
enum match pattern_match_whole(const struct pattern *pattern, struct span text);

/* Appends the source that matches this text literally. */
void pattern_add_literal(struct buffer *source, struct span text);

#endif
