/* Reads the stacks of a real, stopped process through damaged memory. It suits any runtime. */
#ifndef TPROF_TESTS_DAMAGE_H
#define TPROF_TESTS_DAMAGE_H

#include "runtime/stack_reader.h"

/* Changes a word of one read. The damage stays, for every later read of that address. */
struct wound {
    uint16_t read; /* modulo the number that an undamaged run makes */
    uint8_t word, kind;
    uint32_t value;
};

enum { MAX_WOUNDS = 64 };

struct subject;

/* Stops the process's threads until subject_release. Exits if it cannot. */
struct subject *subject_stop(pid_t pid);
void subject_release(struct subject *subject);

/* Asks all that a sampler would, with nothing cached. True if a stack had this function. */
bool subject_read(struct subject *subject, const struct wound *wounds, size_t count,
                  const char *function);

#endif
