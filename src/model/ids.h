/* The indexes into a profile's tables, and the rows that mean "none". */
#ifndef TPROF_MODEL_IDS_H
#define TPROF_MODEL_IDS_H

#include <stdint.h>

typedef uint32_t function_id;
typedef uint32_t module_id;
typedef uint32_t frame_id;
typedef uint32_t stack_id;
typedef uint32_t process_id;
typedef uint32_t thread_id;
typedef uint32_t wait_id;
typedef uint32_t label_id;
typedef uint32_t context_id;
typedef uint32_t sample_id;
typedef uint32_t slice_id;
typedef uint32_t metric_id;
typedef uint32_t lock_id;

/* Row 0 of these tables always exists, so that a zeroed struct means "unknown". */
#define NO_MODULE 0U
#define EMPTY_STACK 0U
#define NO_PROCESS 0U
#define NO_THREAD 0U
#define NO_WAIT 0U
#define NO_LABELS 0U
#define NO_CONTEXT 0U
#define NO_LOCK 0U

#define NO_TASK INT64_C(-1)
#define NO_TIME INT64_C(-1)

#endif
