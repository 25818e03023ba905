/* The sheet that picks threads, and says whether they go at the root. */
#include "analysis/matching.h"
#include "base/i18n.h"
#include "tui/commands.h"
#include "views/figures.h"
#include "views/names.h"

static const char *const groupings[] = {
    [GROUP_NONE] = N_("merge all threads"),
    [GROUP_BY_THREAD] = N_("each thread at the root"),
    [GROUP_BY_THREAD_NAME] = N_("threads at the root, merged by name"),
};

enum { FIRST_THREAD_ROW = COUNT_OF(groupings) };

static uint32_t count_rows(struct tui *tui)
{
    return FIRST_THREAD_ROW + tui->thread_choices.count;
}

static void draw_row(struct tui *tui, uint32_t row, struct line *line)
{
    if (row < FIRST_THREAD_ROW) {
        line_printf(line, INK_PLAIN, " (%c) %s", app_query(tui)->grouping == row ? '*' : ' ',
                    _(groupings[row]));
        return;
    }

    const struct thread_choice *choice = &tui->thread_choices.items[row - FIRST_THREAD_ROW];
    const struct thread *thread = &tui->profile->threads.items[choice->thread];
    line_printf(line, INK_PLAIN, " [%c] ", choice->chosen ? 'x' : ' ');
    line_add_right(line, INK_PLAIN,
                   figure_amount(tui->profile, tui->analysis->metric, choice->weight).text,
                   FIGURE_WIDTH);
    line_add_right(line, INK_PLAIN, thread->tid == NO_TASK ? "" : units_exact(thread->tid, 0).text,
                   9);
    line_printf(line, INK_PLAIN, "  %s", names_of_thread(tui->profile, choice->thread));
    if (thread->process_name != thread->name)
        line_printf(line, INK_DIM, "  %s", profile_text(tui->profile, thread->process_name));
}

static bool is_on_thread(const struct tui *tui)
{
    return tui->sheet_cursor >= FIRST_THREAD_ROW;
}

static struct thread_choice *under_cursor(const struct tui *tui)
{
    return &tui->thread_choices.items[tui->sheet_cursor - FIRST_THREAD_ROW];
}

/* Turns the mark of this thread, and gives its namesakes the same. */
static void mark_namesakes(struct tui *tui, const struct thread_choice *like)
{
    const struct thread *threads = tui->profile->threads.items;
    const bool chosen = !like->chosen;

    for (uint32_t i = 0; i < tui->thread_choices.count; i++)
        if (threads[tui->thread_choices.items[i].thread].name == threads[like->thread].name)
            tui->thread_choices.items[i].chosen = chosen;
}

static bool filter_threads(struct tui *tui, struct pattern *pattern, struct error *error)
{
    struct query *query = app_draft(tui);

    scope_set_threads(&query->scope, pattern);
    return app_adopt(tui, query, error);
}

/* No mark at all means every thread. */
static void apply(struct tui *tui)
{
    bool *chosen = memory_zeroed(tui->profile->threads.count, sizeof *chosen);
    bool any = false;
    struct error error;

    for (uint32_t i = 0; i < tui->thread_choices.count; i++)
        any |= chosen[tui->thread_choices.items[i].thread] = tui->thread_choices.items[i].chosen;

    struct pattern *pattern = any ? matching_only_threads(tui->profile, chosen, &error) : NULL;
    if ((any && !pattern) || !filter_threads(tui, pattern, &error))
        app_complain(tui, error.message);
    free(chosen);
}

static bool accept_pattern(struct tui *tui, const char *text, struct error *error)
{
    struct pattern *pattern = *text ? pattern_new(text, error) : NULL;

    return (pattern || !*text) && filter_threads(tui, pattern, error);
}

static void group(struct tui *tui)
{
    struct query *query = app_draft(tui);

    query->grouping = (enum grouping)tui->sheet_cursor;
    app_change(tui, query);
}

static void mark_none(struct tui *tui)
{
    for (uint32_t i = 0; i < tui->thread_choices.count; i++)
        tui->thread_choices.items[i].chosen = false;
}

static void finish(struct tui *tui)
{
    const bool on_thread = is_on_thread(tui);

    tui->sheet = NULL;
    if (on_thread && !tui->threads_changed) {
        mark_none(tui);
        under_cursor(tui)->chosen = true;
    }
    if (on_thread || tui->threads_changed)
        apply(tui);
    if (!on_thread && app_query(tui)->grouping != tui->sheet_cursor)
        group(tui);
}

static bool press(struct tui *tui, int key)
{
    static const struct question question = {.label = N_("Threads that match (empty for all): "),
                                             .accept = accept_pattern};

    if (key == KEY_CODE_ENTER) {
        finish(tui);
    } else if (key == 'a') {
        mark_none(tui);
        apply(tui);
        tui->sheet = NULL;
    } else if (key == '/') {
        app_ask(tui, &question, "");
        tui->sheet = NULL;
    } else if (key == ' ' && !is_on_thread(tui)) {
        group(tui);
    } else if (key == ' ') {
        under_cursor(tui)->chosen ^= true;
        tui->threads_changed = true;
    } else if (key == 'n' && is_on_thread(tui)) {
        mark_namesakes(tui, under_cursor(tui));
        tui->threads_changed = true;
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
    const struct profile *profile = tui->profile;
    int64_t *weights = memory_zeroed(profile->threads.count, sizeof *weights);

    for (sample_id id = 0; id < profile->samples.count; id++)
        weights[profile->samples.items[id].thread] +=
            profile_weight(profile, id, tui->analysis->metric);
    tui->thread_choices.count = 0;
    for (thread_id thread = 1; thread < profile->threads.count; thread++) {
        const bool chosen =
            app_query(tui)->scope.threads && tui->analysis->selection.threads[SIDE_NOW][thread];
        if (!profile->threads.items[thread].in_base)
            ARRAY_PUSH(&tui->thread_choices,
                       (struct thread_choice){thread, weights[thread], chosen});
    }
    ARRAY_SORT(&tui->thread_choices, by_weight, NULL);
    free(weights);
}

void command_threads(struct tui *tui, int argument)
{
    static const struct sheet sheet = {
        .title = N_("Threads"),
        .hints = N_("Enter choose  Space mark  n mark namesakes  / pattern  a all  Esc close"),
        .has_cursor = true,
        .count = count_rows,
        .draw = draw_row,
        .press = press,
    };

    (void)argument;
    list_threads(tui);
    tui->threads_changed = false;
    if (tui->thread_choices.count)
        sheet_open(tui, &sheet);
    else
        app_complain(tui, _("This profile does not tell its threads apart."));
}
