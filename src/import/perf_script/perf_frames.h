/* Turns the frames of perf's call chains into stacks, naming each distinct one only once. */
#ifndef TPROF_IMPORT_PERF_SCRIPT_PERF_FRAMES_H
#define TPROF_IMPORT_PERF_SCRIPT_PERF_FRAMES_H

#include "import/perf_script/perf_line.h"

struct perf_frames;

struct perf_frames *perf_frames_new(struct profile *profile);
void perf_frames_free(struct perf_frames *frames);

/* What tells one frame from another, apart from its address. Any thread may ask. */
uint64_t perf_frames_hash(const struct perf_frame *frame);

/* Starts fetching what adding a frame with this hash will need. */
void perf_frames_prefetch(const struct perf_frames *frames, uint64_t hash);

/* Adds a caller to the chain. The second is false unless a frame with the hash was added before. */
void perf_frames_add(struct perf_frames *frames, const struct perf_frame *frame);
bool perf_frames_add_known(struct perf_frames *frames, uint64_t hash);

/* Says where the frame last added is. The chain must not be empty. */
void perf_frames_locate(struct perf_frames *frames, const struct perf_source *source);

stack_id perf_frames_stack(struct perf_frames *frames);
void perf_frames_clear(struct perf_frames *frames);

#endif
