#include "views/warnings.h"

#include "base/i18n.h"
#include "views/figures.h"
#include "views/lock_names.h"

struct advice {
    const char *cause, *remedy; /* marked with N_ */
};

static const struct advice deadlock = {
    N_("Each of these threads holds a lock that the next one waits for, so none can go on."),
    N_("The locks view (9) has their stacks. Take these locks in one order everywhere."),
};
static const struct advice idle = {
    N_("The target hardly ran, so a profile of its CPU time would be empty."),
    N_("Put it under load, or see what it waits for in the waits view (W). M changes the metric."),
};
static const struct advice truncated = {
    N_("The outer frames of these stacks are missing: a stack was deeper than the copy taken of "
       "it, or led through code that has neither unwind tables nor frame pointers."),
    N_("The inner frames are right, so the functions (3) and callers (4) views hold. For whole "
       "stacks, try --engine ptrace, or build that code with -fno-omit-frame-pointer."),
};
static const struct advice unnamed = {
    N_("These stacks end in code that has no symbol: a stripped file, or code made at run time."),
    N_("The modules view (D) shows whose code it is. Install its debug symbols or set "
       "DEBUGINFOD_URLS, and sample again. For a JIT, have it write /tmp/perf-PID.map."),
};
static const struct advice unsampled = {
    N_("The kernel counted this time, but no stack was taken in it: a thread ran too briefly, or "
       "tprof itself was stopped or short of CPU."),
    N_("Totals are right. Sample for longer or at a higher rate (-F), and allow perf events if the "
       "engine is ptrace."),
};

static const struct advice of_notes[NOTE_KIND_COUNT] = {
    [NOTE_CUT_SHORT] =
        {N_("The input ends in the middle of a record, so its last part is missing."),
         N_("Copy the file again, or let the program that writes it finish.")},
    [NOTE_SKIPPED_LINES] =
        {N_("These lines are not of the file's format, and count for nothing."),
         N_("Keep messages out of the file, or name the right format with --input-format.")},
    [NOTE_SKIPPED_RECORDS] =
        {N_("These records are damaged or of an unknown kind, and count for nothing."),
         N_("If they are many, make the file again, or name its format with --input-format.")},
    [NOTE_LOST_SAMPLES] =
        {N_("The kernel's buffer was full before it was read."),
         N_("Sample at a lower rate (-F), or give the recorder more CPU or a larger buffer.")},
    [NOTE_LOST_EVENTS] =
        {N_("The tracer's buffer overflowed, so calls and states near the loss may be wrong."),
         N_("Trace again with a larger buffer or fewer kinds of event.")},
    [NOTE_REPAIRED_CALLS] =
        {N_("These calls lack their start or their end, as when a trace begins or ends in them; "
            "their lengths are estimates."),
         N_("Start the trace before the calls that matter, and end it after them.")},
    [NOTE_TIME_BACKWARDS] =
        {N_("Events are out of order, as when the clocks of two CPUs differ."),
         N_("Distrust very short calls, or trace again with a monotonic clock.")},
    [NOTE_RATE_LOWERED] =
        {N_("Sampling at the rate that was asked for would have cost too much."),
         N_("Totals are right but shares are noisier. Sample for longer, or fewer processes.")},
    [NOTE_NO_SCHEDULER] =
        {N_("The trace does not say when threads ran, so their states are unknown."),
         N_("Trace again with the events sched_switch and sched_waking.")},
    [NOTE_UNCOUNTED_LOCKS] =
        {N_("The program has more locks than the table of counts has rows."),
         N_("The totals hold. The locks view (9) still has the time of every wait.")},
};

struct incomplete_stacks warnings_count_incomplete(const struct analysis *analysis)
{
    enum { TRUNCATED = 1, UNNAMED = 2, UNSAMPLED = 4 };
    const struct profile *profile = analysis->profile;
    const struct tree *tree = &analysis->tree;
    unsigned char *faults = memory_zeroed(profile->functions.count, 1);
    struct incomplete_stacks incomplete = {0};
    unsigned any = 0;

    for (function_id function = 0; function < profile->functions.count; function++) {
        const struct span name = profile_span(profile, profile->functions.items[function].name);
        faults[function] = span_is(name, NAME_TRUNCATED)                    ? TRUNCATED
                           : span_is(name, NAME_UNSAMPLED)                  ? UNSAMPLED
                           : profile_function_is_unnamed(profile, function) ? UNNAMED
                                                                            : 0;
        any |= faults[function];
    }
    for (node_id node = 1; any && node < tree_size(tree); node++) {
        const unsigned fault = faults[tree_function(tree, node)];
        const struct weights weights = tree_weights(tree, LAYER_NOW, node);
        const node_id parent = tree_parent(tree, node);
        const bool outermost = parent == TRIE_ROOT || (analysis->query->grouping != GROUP_NONE &&
                                                       tree_parent(tree, parent) == TRIE_ROOT);
        incomplete.truncated += fault == TRUNCATED && outermost ? weights.total : 0;
        incomplete.unsampled += fault == UNSAMPLED ? weights.self : 0;
        incomplete.unnamed += fault == UNNAMED ? weights.self : 0;
    }
    free(faults);
    return incomplete;
}

static struct buffer *add(struct warnings *warnings, const struct advice *advice,
                          const struct note *note)
{
    ARRAY_PUSH(warnings, (struct warning){.cause = advice->cause ? _(advice->cause) : NULL,
                                          .remedy = advice->remedy ? _(advice->remedy) : NULL,
                                          .note = note});
    return &ARRAY_LAST(warnings).summary;
}

/* False if the share would read as zero. */
static bool is_worth_telling(const struct analysis *analysis, int64_t weight, struct figure *share)
{
    *share = figure_share(weight, analysis->total);
    return strcmp(share->text, "0.0%") != 0;
}

struct warnings warnings_list(const struct analysis *analysis,
                              const struct incomplete_stacks *incomplete)
{
    const struct notes *notes = &analysis->profile->notes;
    struct warnings warnings = {0};
    struct buffer banner = {0};
    struct figure share;

    if (lock_names_add_banner(analysis->profile, &banner))
        *add(&warnings, &deadlock, NULL) = banner;
    if (analysis->idle)
        buffer_add_text(add(&warnings, &idle, NULL), _("almost no CPU used: showing wall time"));
    if (is_worth_telling(analysis, incomplete->truncated, &share))
        buffer_printf(add(&warnings, &truncated, NULL), _("%s truncated"), share.text);
    if (is_worth_telling(analysis, incomplete->unnamed, &share))
        buffer_printf(add(&warnings, &unnamed, NULL), _("%s unnamed"), share.text);
    if (is_worth_telling(analysis, incomplete->unsampled, &share))
        buffer_printf(add(&warnings, &unsampled, NULL), _("%s unsampled"), share.text);
    for (enum note_kind kind = 0; kind < NOTE_KIND_COUNT; kind++)
        if (notes->of[kind].count)
            notes_summarize(notes, kind, add(&warnings, &of_notes[kind], &notes->of[kind]));
    return warnings;
}

void warnings_free(struct warnings *warnings)
{
    for (uint32_t i = 0; i < warnings->count; i++)
        buffer_free(&warnings->items[i].summary);
    ARRAY_FREE(warnings);
}
