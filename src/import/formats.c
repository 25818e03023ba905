#include "import/formats.h"

extern const struct format bcc_format;
extern const struct format bpftrace_format;
extern const struct format calltree_format;
extern const struct format cpuprofile_format;
extern const struct format dtrace_format;
extern const struct format folded_format;
extern const struct format gdb_format;
extern const struct format perf_data_format;
extern const struct format perf_script_format;
extern const struct format ftrace_format;
extern const struct format perfetto_format;
extern const struct format pprof_format;
extern const struct format speedscope_format;
extern const struct format svg_format;
extern const struct format trace_event_format;
extern const struct format xray_format;
extern const struct format xray_yaml_format;

/* Among equally likely formats the first wins, so the loosest come last. */
/* clang-format off */
static const struct format *const formats[] = {
    &ftrace_format, /* systrace's pages also hold JSON */
    &cpuprofile_format,
    &speedscope_format,
    &trace_event_format,
    &xray_format,
    &xray_yaml_format,
    &pprof_format,
    &perf_data_format,
    &svg_format,
    &calltree_format,
    &bpftrace_format,
    &perf_script_format,
    &gdb_format,
    &dtrace_format,
    &bcc_format,
    &perfetto_format,
    &folded_format,
};
/* clang-format on */

const struct format *format_at(size_t index)
{
    return index < COUNT_OF(formats) ? formats[index] : NULL;
}

const struct format *format_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strcmp(formats[i]->name, name) == 0)
            return formats[i];
    return NULL;
}

const struct format *format_detect(struct span head, enum likeness *likeness)
{
    const struct format *best = NULL;

    *likeness = LIKENESS_NONE;
    for (size_t i = 0; i < COUNT_OF(formats) && *likeness != LIKENESS_CERTAIN; i++) {
        const enum likeness found = formats[i]->detect(head);
        if (found > *likeness) {
            *likeness = found;
            best = formats[i];
        }
    }
    return best;
}
