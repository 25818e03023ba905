/* One hostile input, taken through all that tprof would do with it. A broken promise aborts. */
#ifndef TPROF_TESTS_FUZZ_TRIAL_H
#define TPROF_TESTS_FUZZ_TRIAL_H

#include "import/import.h"

/*
 * Imports the bytes and, if that succeeds, shows and exports the profile. The query, the view and
 * the export follow from the bytes' hash, so a trial repeats. Whether the import succeeded.
 */
bool trial_run(struct span bytes, struct import_options options);

#endif
