/* Puts JavaScript functions in the place of V8's frames on x86-64. */
#ifndef TPROF_RUNTIME_V8_FRAMES_H
#define TPROF_RUNTIME_V8_FRAMES_H

#include "runtime/runtime.h"
#include "runtime/v8/code.h"

/*
 * With `has_perf_map`, code that V8 has generated is left for the map to name, and nothing is
 * hidden. False if the stack has frames of JavaScript, of which none could be named.
 */
bool v8_merge_frames(struct js_code_cache *cache, struct merge *merge, bool has_perf_map);

#endif
