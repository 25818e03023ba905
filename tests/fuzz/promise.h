/* What holds whatever the input was. Each of these aborts, with a message, where it does not. */
#ifndef TPROF_TESTS_FUZZ_PROMISE_H
#define TPROF_TESTS_FUZZ_PROMISE_H

#include "model/profile.h"

#define PROMISE(condition) ((condition) ? (void)0 : promise_broken(#condition, __func__))

_Noreturn void promise_broken(const char *what, const char *where);

/* Every index is within its table, every time within the span, and the totals add up. */
void promise_sound_profile(const struct profile *profile);

/* It is UTF-8 with no control character but the newline. */
void promise_printable(struct span text);

#endif
