/* The overlay that picks threads, and says whether they go at the root. */
#include "analysis/matching.h"
#include "base/i18n.h"
#include "tui/commands.h"
#include "views/figures.h"
#include "views/names.h"

static const char *const groupings[] = {
    [GROUP_NONE] = N_("merge all threads"),
    [GROUP_BY_THREAD] = N_("each thread at the root"),
    [GROUP_BY_THREAD_NAME] = N_("threads at the root, merged by name"),
    [GROUP_BY_PROCESS] = N_("each process at the root"),
    [GROUP_BY_PROCESS_NAME] = N_("processes at the root, merged by name"),
};

struct thread_choice {
    thread_id thread;
    int64_t weight;
    bool chosen;
};

struct picker {
    struct tui *tui;
    ARRAY(struct thread_choice) choices;
    uint32_t first_thread_row; /* the rows above it are groupings */
    bool marks_changed;
};

static struct picker *picker_of(const struct tui *tui)
{
    return tui->overlay.state;
}

static uint32_t count_rows(struct overlay *overlay)
{
    const struct picker *picker = overlay->state;

    return picker->first_thread_row + picker->choices.count;
}

static void draw_row(const struct overlay *overlay, uint32_t row, struct line *line)
{
    const struct tui *tui = ((const struct picker *)overlay->state)->tui;

    if (row < picker_of(tui)->first_thread_row) {
        line_printf(line, INK_PLAIN, " (%c) %s",
                    workspace_query(&tui->work)->grouping == row ? '*' : ' ', _(groupings[row]));
        return;
    }

    const struct thread_choice *choice =
        &picker_of(tui)->choices.items[row - picker_of(tui)->first_thread_row];
    const struct thread *thread = &tui->work.profile->threads.items[choice->thread];
    line_printf(line, INK_PLAIN, " [%c] ", choice->chosen ? 'x' : ' ');
    line_add_right(
        line, INK_PLAIN,
        figure_amount(tui->work.profile, tui->work.analysis->metric, choice->weight).text,
        FIGURE_WIDTH);
    line_add_right(line, INK_PLAIN, thread->tid == NO_TASK ? "" : units_exact(thread->tid, 0).text,
                   9);
    line_printf(line, INK_PLAIN, "  %s", names_of_thread(tui->work.profile, choice->thread));
    const string_id process = profile_process_name(tui->work.profile, choice->thread);
    if (process != thread->name)
        line_printf(line, INK_DIM, "  %s", profile_text(tui->work.profile, process));
}

static bool is_on_thread(const struct tui *tui)
{
    return tui->overlay.cursor >= picker_of(tui)->first_thread_row;
}

static struct thread_choice *under_cursor(const struct tui *tui)
{
    return &picker_of(tui)->choices.items[tui->overlay.cursor - picker_of(tui)->first_thread_row];
}

/* Turns the mark of this thread, and gives its namesakes the same. */
static void mark_namesakes(struct tui *tui, const struct thread_choice *like)
{
    const struct thread *threads = tui->work.profile->threads.items;
    const bool chosen = !like->chosen;

    for (uint32_t i = 0; i < picker_of(tui)->choices.count; i++)
        if (threads[picker_of(tui)->choices.items[i].thread].name == threads[like->thread].name)
            picker_of(tui)->choices.items[i].chosen = chosen;
}

static bool filter_threads(struct tui *tui, struct pattern *pattern, struct error *error)
{
    struct query *query = workspace_draft(&tui->work);

    scope_set_threads(&query->scope, pattern);
    return workspace_adopt(&tui->work, query, error);
}

/* No mark at all means every thread. */
static void apply(struct tui *tui)
{
    bool *chosen = memory_zeroed(tui->work.profile->threads.count, sizeof *chosen);
    bool any = false;
    struct error error;

    for (uint32_t i = 0; i < picker_of(tui)->choices.count; i++)
        any |= chosen[picker_of(tui)->choices.items[i].thread] =
            picker_of(tui)->choices.items[i].chosen;

    struct pattern *pattern = any ? matching_only_threads(tui->work.profile, chosen, &error) : NULL;
    if ((any && !pattern) || !filter_threads(tui, pattern, &error))
        footer_complain(&tui->footer, error.message);
    free(chosen);
}

static bool accept_pattern(struct tui *tui, const char *text, struct error *error)
{
    struct pattern *pattern = *text ? pattern_new(text, error) : NULL;

    return (pattern || !*text) && filter_threads(tui, pattern, error);
}

static void group(struct tui *tui)
{
    struct query *query = workspace_draft(&tui->work);

    query->grouping = (enum grouping)tui->overlay.cursor;
    workspace_change(&tui->work, query);
}

static void mark_none(struct tui *tui)
{
    for (uint32_t i = 0; i < picker_of(tui)->choices.count; i++)
        picker_of(tui)->choices.items[i].chosen = false;
}

static void finish(struct tui *tui)
{
    const bool on_thread = is_on_thread(tui);

    if (on_thread && !picker_of(tui)->marks_changed) {
        mark_none(tui);
        under_cursor(tui)->chosen = true;
    }
    if (on_thread || picker_of(tui)->marks_changed)
        apply(tui);
    if (!on_thread && workspace_query(&tui->work)->grouping != tui->overlay.cursor)
        group(tui);
    overlay_close(&tui->overlay);
}

static bool press(struct overlay *overlay, int key)
{
    struct tui *tui = ((const struct picker *)overlay->state)->tui;
    static const struct question question = {.label = N_("Threads that match (empty for all): "),
                                             .accept = accept_pattern};

    if (key == KEY_CODE_ENTER) {
        finish(tui);
    } else if (key == 'a') {
        mark_none(tui);
        apply(tui);
        overlay_close(&tui->overlay);
    } else if (key == '/') {
        footer_ask(&tui->footer, &question);
        overlay_close(&tui->overlay);
    } else if (key == ' ' && !is_on_thread(tui)) {
        group(tui);
    } else if (key == ' ') {
        under_cursor(tui)->chosen ^= true;
        picker_of(tui)->marks_changed = true;
    } else if (key == 'n' && is_on_thread(tui)) {
        mark_namesakes(tui, under_cursor(tui));
        picker_of(tui)->marks_changed = true;
    } else {
        return false;
    }
    return true;
}

static int by_weight(const void *left, const void *right, void *context)
{
    const struct thread_choice *a = left, *b = right;

    (void)context;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->thread, b->thread);
}

static void list_threads(struct tui *tui)
{
    const struct profile *profile = tui->work.profile;
    int64_t *weights = memory_zeroed(profile->threads.count, sizeof *weights);

    for (sample_id id = 0; id < profile->samples.count; id++)
        weights[profile->samples.items[id].thread] +=
            profile_weight(profile, id, tui->work.analysis->metric);

    for (thread_id thread = 1; thread < profile->threads.count; thread++) {
        const bool chosen = workspace_query(&tui->work)->scope.threads &&
                            tui->work.analysis->selection.threads[SIDE_NOW][thread];
        if (!profile->threads.items[thread].in_base)
            ARRAY_PUSH(&picker_of(tui)->choices,
                       (struct thread_choice){thread, weights[thread], chosen});
    }
    ARRAY_SORT(&picker_of(tui)->choices, by_weight, NULL);
    free(weights);
}

static void free_picker(void *state)
{
    ARRAY_FREE(&((struct picker *)state)->choices);
    free(state);
}

void command_threads(struct tui *tui, int argument)
{
    static const struct overlay_type type = {
        .hints = N_("Enter choose  Space mark  n mark namesakes  / pattern  a all  Esc close"),
        .has_cursor = true,
        .count = count_rows,
        .draw = draw_row,
        .press = press,
        .free = free_picker,
    };
    struct picker *picker = memory_zeroed(1, sizeof *picker);

    (void)argument;
    picker->tui = tui;
    picker->first_thread_row =
        tui->work.profile->processes.count > 2 ? COUNT_OF(groupings) : GROUP_BY_PROCESS;
    overlay_open(&tui->overlay, &type, _("Threads"), picker);
    list_threads(tui);
    if (picker->choices.count)
        return;
    overlay_close(&tui->overlay);
    footer_complain(&tui->footer, _("This profile does not tell its threads apart."));
}
