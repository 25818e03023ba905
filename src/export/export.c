#include "export/export.h"

#include "base/output.h"

static const struct exporter *const exporters[] = {
    &folded_exporter, &svg_exporter, &pprof_exporter, &speedscope_exporter, &calltree_exporter,
};

const struct exporter *export_at(size_t index)
{
    return index < COUNT_OF(exporters) ? exporters[index] : NULL;
}

const struct exporter *export_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(exporters); i++)
        if (strcmp(exporters[i]->name, name) == 0)
            return exporters[i];
    return NULL;
}

bool export_write(const struct exporter *exporter, const struct analysis *analysis,
                  const char *path, struct error *error)
{
    struct output output;

    return output_open(&output, path, error) &&
           output_close(&output, exporter->write(output.stream, analysis, error), error);
}
