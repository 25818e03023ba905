/* What a query keeps, with every metric, as a recording. */
#include "base/i18n.h"
#include "export/export.h"
#include "export/pprof_writer.h"

static bool write_pprof(FILE *out, const struct analysis *analysis, struct error *error)
{
    if (!export_check_size(analysis, SPELLS_SAMPLES, error))
        return false;

    struct profile *kept = analysis_extract(analysis);
    struct pprof_writer *writer = pprof_writer_new(out, kept);
    pprof_writer_flush(writer);
    pprof_writer_finish(writer);
    profile_free(kept);
    return true;
}

const struct exporter pprof_exporter = {
    .name = "pprof",
    .description = N_("a recording, with every metric, for tprof and go tool pprof"),
    .extension = ".pb.gz",
    .binary = true,
    .compares = true,
    .write = write_pprof,
};
