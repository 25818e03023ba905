/* The processes and threads of a recording as they were at each moment, and the stacks in them. */
#ifndef TPROF_IMPORT_PERF_DATA_MACHINE_H
#define TPROF_IMPORT_PERF_DATA_MACHINE_H

#include "arch/arch.h"
#include "import/io/reader.h"
#include "import/perf_data/record.h"

#include <sys/stat.h>

struct machine;

/* `recording` is the status of the file, whose owner has named the files that are read. */
struct machine *machine_new(struct import *import, const struct data_header *header,
                            const struct arch *arch, const struct stat *recording);
void machine_free(struct machine *machine);

/* Follows a record of a mapping, a name, a fork, an exit or a symbol. False if it is too short. */
bool machine_follow(struct machine *machine, const struct record *record);

/* The profile's row for the thread, by the name that it has now. */
thread_id machine_thread(struct machine *machine, int32_t pid, int32_t tid);

/* The sample's stack outside the kernel, without names. Its symbols are read in the background. */
stack_id machine_unwind(struct machine *machine, const struct record *sample);

/*
 * The unwound stack in the import's profile, with the kernel's frames, for which it reads no span
 * of the record but the chain. It waits for the symbols.
 */
stack_id machine_name(struct machine *machine, const struct record *sample, stack_id unwound);

#endif
