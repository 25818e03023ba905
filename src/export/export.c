#include "export/export.h"

#include "base/i18n.h"
#include "base/output.h"

/* An export may hold this many frames, and beyond that so many for each node and sample. */
enum { LIMIT_FRAMES = 100000000, LIMIT_MEAN_DEPTH = 1000 };

static const struct exporter *const exporters[] = {
    &folded_exporter,     &svg_exporter,      &pprof_exporter,
    &speedscope_exporter, &calltree_exporter, &trace_event_exporter,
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

const char *export_mark(const struct frame *frame)
{
    return frame->kind == FRAME_THREAD || frame->kind == FRAME_SCRIPT
               ? ""
               : frame_kind_suffix(frame->kind);
}

void export_add_name(struct buffer *out, const struct profile *profile, const struct frame *frame)
{
    buffer_add(out, profile_display_name(profile, frame->function));
    buffer_add_text(out, export_mark(frame));
}

static uint64_t count_frames(const struct analysis *analysis, enum spelling spelling)
{
    const struct tree *tree = &analysis->tree;
    uint32_t *depths = memory_zeroed(tree_size(tree), sizeof *depths);
    uint64_t frames = 0;

    for (node_id node = 1; node < tree_size(tree); node++)
        depths[node] = depths[tree_parent(tree, node)] + 1;
    for (sample_id id = 0; id < analysis->profile->samples.count; id++) {
        const struct sample *sample = &analysis->profile->samples.items[id];
        const node_id node = analysis_node(analysis, sample->thread, sample->stack);
        if (node == NO_INDEX || (analysis_weight(analysis, SIDE_NOW, id, analysis->metric) == 0 &&
                                 analysis_weight(analysis, SIDE_BASE, id, analysis->metric) == 0))
            continue;
        frames += depths[node];
        if (spelling == SPELLS_STACKS)
            depths[node] = 0;
    }
    free(depths);
    return frames;
}

bool export_check_size(const struct analysis *analysis, enum spelling spelling, struct error *error)
{
    const uint64_t frames = count_frames(analysis, spelling);
    const uint64_t rows = (uint64_t)tree_size(&analysis->tree) + analysis->profile->samples.count;

    return frames <= LIMIT_FRAMES || frames <= rows * LIMIT_MEAN_DEPTH ||
           FAIL(error,
                _("the stacks are so deep that they would take %llu frames, past the limit for an "
                  "export; try --fold-recursion, --time or svg"),
                (unsigned long long)frames);
}

bool export_write(const struct exporter *exporter, const struct analysis *analysis,
                  const char *path, struct error *error)
{
    struct output output;

    return output_open(&output, path, error) &&
           output_close(&output, exporter->write(output.stream, analysis, error), error);
}
