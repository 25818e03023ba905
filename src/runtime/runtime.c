#include "runtime/runtime.h"

/* The perf map comes last, since it takes whatever generated code the others leave. */
const struct runtime *const runtimes[] = {
    &hotspot_runtime, &cpython_runtime, &go_runtime, &v8_runtime, &php_runtime, &perf_map_runtime,
};

const uint32_t runtime_count = COUNT_OF(runtimes);

_Static_assert(COUNT_OF(runtimes) <= MAX_RUNTIMES, "raise MAX_RUNTIMES");
