/* The entries and exits of an XRay log, whichever way it is written, on their way to a profile. */
#ifndef TPROF_IMPORT_XRAY_XRAY_LOG_H
#define TPROF_IMPORT_XRAY_XRAY_LOG_H

#include "import/io/reader.h"

struct xray_log;

/* NULL, with the error, if the instrumentation map cannot be read. */
struct xray_log *xray_log_new(struct import *import);
void xray_log_free(struct xray_log *log);

/* What the header says. A flight recorder's buffers lie in a ring, and so in any order. */
void xray_log_describe(struct xray_log *log, uint64_t ticks_per_second, bool is_ring);

/* The events that follow are this thread's. A pid of zero is unknown. */
void xray_log_switch(struct xray_log *log, uint32_t pid, uint32_t tid);

/* The thread's next event is the first of a buffer. */
void xray_log_begin_buffer(struct xray_log *log);

/* The time of the thread's latest event, or zero. */
uint64_t xray_log_time(const struct xray_log *log);

/* The name for a function that has not been seen and is not in the map. */
void xray_log_name(struct xray_log *log, uint32_t function, struct span name);

/* Starts to fetch what a coming event of this function will need. */
void xray_log_prefetch(const struct xray_log *log, uint32_t function);

void xray_log_event(struct xray_log *log, uint64_t time, uint32_t function, bool is_exit);

/* Counts a custom or typed event, which is no call. */
void xray_log_custom_event(struct xray_log *log);

bool xray_log_finish(struct xray_log *log);

#endif
