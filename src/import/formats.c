#include "import/formats.h"

#include "import/io/work_ahead.h"

extern const struct format bcc_format;
extern const struct format bpftrace_format;
extern const struct format callgrind_format;
extern const struct format calltree_format;
extern const struct format core_format;
extern const struct format cpuprofile_format;
extern const struct format dtrace_format;
extern const struct format firefox_format;
extern const struct format folded_diff_format;
extern const struct format folded_format;
extern const struct format ftrace_format;
extern const struct format gdb_format;
extern const struct format goroutines_format;
extern const struct format heapprofile_format;
extern const struct format heaptrack_format;
extern const struct format jfr_format;
extern const struct format jstack_format;
extern const struct format perf_data_format;
extern const struct format perf_script_format;
extern const struct format perfetto_format;
extern const struct format pprof_format;
extern const struct format pstats_format;
extern const struct format speedscope_format;
extern const struct format svg_format;
extern const struct format trace_event_format;
extern const struct format xray_format;
extern const struct format xray_yaml_format;

/* Among equally likely formats the first wins, so the loosest come last. */
/* clang-format off */
static const struct format *const formats[] = {
    &core_format,
    &jfr_format,
    &pstats_format,
    &heaptrack_format,
    &ftrace_format, /* systrace's pages also hold JSON */
    &firefox_format,
    &heapprofile_format,
    &cpuprofile_format,
    &speedscope_format,
    &trace_event_format,
    &xray_format,
    &xray_yaml_format,
    &pprof_format,
    &perf_data_format,
    &callgrind_format,
    &jstack_format,
    &goroutines_format,
    &svg_format,
    &calltree_format,
    &bpftrace_format,
    &perf_script_format,
    &gdb_format,
    &dtrace_format,
    &bcc_format,
    &perfetto_format,
    &folded_format,
    &folded_diff_format,
};
/* clang-format on */

const struct format *formats_at(size_t index)
{
    return index < COUNT_OF(formats) ? formats[index] : NULL;
}

const struct format *formats_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strcmp(formats[i]->name, name) == 0)
            return formats[i];
    return NULL;
}

struct detection {
    struct span head;
    enum likeness of[COUNT_OF(formats)];
};

static void detect(void *context, uint32_t row)
{
    struct detection *detection = context;

    if (formats[row]->detect)
        detection->of[row] = formats[row]->detect(detection->head);
}

const struct format *formats_detect(struct span head, enum likeness *likeness)
{
    struct detection detection = {.head = head};
    struct work_ahead *work =
        work_ahead_start(detect, &detection, COUNT_OF(formats), head.length >= DETECT_BYTES);
    const struct format *best = NULL;

    *likeness = LIKENESS_NONE;
    for (uint32_t i = 0; i < COUNT_OF(formats) && *likeness != LIKENESS_CERTAIN; i++) {
        work_ahead_wait(work, i);
        if (detection.of[i] > *likeness) {
            *likeness = detection.of[i];
            best = formats[i];
        }
    }
    work_ahead_stop(work);
    return best;
}
