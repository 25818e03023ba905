/*
 * Writes a growing profile as a gzipped pprof file. Everything is written before its first use, so
 * the file can be read up to any flush. A failed write shows in ferror(out).
 */
#ifndef TPROF_EXPORT_PPROF_WRITER_H
#define TPROF_EXPORT_PPROF_WRITER_H

#include "model/recording.h"

#include <stdio.h>

struct pprof_writer;

/* Borrows both. Metrics may be added between flushes, but not rescaled. */
struct pprof_writer *pprof_writer_new(FILE *out, const struct profile *profile);

/* Writes the profile's samples and notes; clear them before the next flush. */
void pprof_writer_flush(struct pprof_writer *writer);

/* Ends the file and frees the writer. */
void pprof_writer_finish(struct pprof_writer *writer);

#endif
