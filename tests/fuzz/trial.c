#include "fuzz/trial.h"

#include "export/export.h"
#include "fuzz/promise.h"
#include "lib/random.h"
#include "model/merge.h"
#include "report/report.h"
#include "views/heading.h"

enum { NARROWEST = 40, ACTIONS_ON_SCREEN = 6 };

struct trial {
    uint64_t seed;
    struct profile *profile;
    struct query query;
    struct analysis *analysis;
};

static bool one_in(struct trial *trial, uint32_t chances)
{
    return random_below(&trial->seed, chances) == 0;
}

static struct pattern *choose_pattern(struct trial *trial)
{
    static const char *const sources[] = {".", "a", "^[a-m]", "[0-9]$", "e.*r"};

    return pattern_new(sources[random_below(&trial->seed, COUNT_OF(sources))], &(struct error){0});
}

static void choose_query(struct trial *trial)
{
    const struct profile *profile = trial->profile;
    const metric_id metric = random_below(&trial->seed, profile->metrics.count);
    struct query *query = &trial->query;

    query_init(query);
    if (one_in(trial, 2))
        query_set_metric(query, profile_text(profile, profile->metrics.items[metric].name));
    if (one_in(trial, 8))
        query_mark_base(query);
    if (one_in(trial, 8))
        scope_set_threads(&query->scope, choose_pattern(trial));
    if (one_in(trial, 8))
        query->scope.from = INT64_C(1) << random_below(&trial->seed, 40);
    if (one_in(trial, 8))
        query->scope.to = query->scope.from + (INT64_C(1) << random_below(&trial->seed, 62));
    if (one_in(trial, 4))
        query_add_transform(query, random_below(&trial->seed, TRANSFORM_FOLD + 1),
                            choose_pattern(trial));
    if (one_in(trial, 4))
        query_set_search(query, choose_pattern(trial));
    if (one_in(trial, 2))
        query->grouping = random_below(&trial->seed, GROUP_BY_THREAD_NAME + 1);
    if (one_in(trial, 2))
        query->threshold = 0;
}

static void choose_view(struct trial *trial, struct view *view, const struct display *display)
{
    uint32_t types = 0, sorts = 0;

    while (view_type_at(types))
        types++;
    view_init(view, view_type_at(random_below(&trial->seed, types)), display);
    while (view->type->sorts && view->type->sorts[sorts])
        sorts++;
    if (sorts > 0)
        view->sort = view->type->sorts[random_below(&trial->seed, sorts + 1)];
    if (view->type->of_one_function && trial->profile->functions.count > 0)
        position_choose(&view->position,
                        random_below(&trial->seed, trial->profile->functions.count));
    view_build(view, trial->analysis);
}

static void check_line(struct line *line)
{
    PROMISE(line->width <= line->limit);
    promise_printable(buffer_span(&line->text));
    line_clear(line);
}

static void draw_screen(const struct view *view)
{
    struct line line = {.limit = view->display->width};

    heading_add_source(&line, view, NULL);
    check_line(&line);
    if (view->row_count > 0 && view->type->draw_heading)
        view->type->draw_heading(view, &line);
    check_line(&line);
    for (uint32_t row = view->top;
         row < view->row_count && row - view->top < view_list_height(view); row++) {
        view->type->draw_row(view, row, &line);
        check_line(&line);
    }
    for (unsigned index = 0; index < view->panel_height; index++) {
        view->type->draw_panel(view, index, &line);
        check_line(&line);
    }
    if (view->row_count > 0 && view->type->draw_detail)
        view->type->draw_detail(view, &line);
    check_line(&line);
    line_free(&line);
}

static void try_screen(struct trial *trial, struct view *view)
{
    struct query changed;

    query_copy(&changed, &trial->query);
    for (unsigned i = 0; i < ACTIONS_ON_SCREEN; i++)
        view_act(view, random_below(&trial->seed, ACTION_PREVIOUS_MATCH + 1), &changed);
    draw_screen(view);
    query_free(&changed);
}

static void try_report(const struct view *view)
{
    struct buffer text = {0};
    FILE *out = open_memstream(&text.data, &text.length);

    report_write(out, view, false);
    fclose(out);
    promise_printable(buffer_span(&text));
    free(text.data);
}

static void try_view(struct trial *trial)
{
    struct display display = {.medium = random_below(&trial->seed, MEDIUM_JSON + 1)};
    struct view view;

    display.width = NARROWEST + random_below(&trial->seed, 120);
    display.height = display.medium == MEDIUM_SCREEN ? 1 + random_below(&trial->seed, 30) : 0;
    display.figures = random_below(&trial->seed, FIGURES_AMOUNTS + 1);
    display.state_bars = one_in(trial, 2);
    choose_view(trial, &view, &display);
    if (display.medium == MEDIUM_SCREEN)
        try_screen(trial, &view);
    else
        try_report(&view);
    view_free(&view);
}

/* tprof reads what it wrote, but folded stacks cannot quote a name that resembles a prompt. */
static void read_back(const struct trial *trial, const struct exporter *exporter, struct span bytes)
{
    struct profile *profile = profile_new();
    struct error error = {0};

    if (import_memory(profile, bytes, exporter->name,
                      &(struct import_options){.format = exporter->name}, &error))
        promise_sound_profile(profile);
    else if (trial->analysis->total > 0 && !profile->overflowed && exporter != &folded_exporter)
        promise_broken(error.message, __func__);
    profile_free(profile);
}

static void try_export(struct trial *trial)
{
    struct buffer bytes = {0};
    struct error error = {0};
    uint32_t count = 0;

    while (export_at(count))
        count++;
    const struct exporter *exporter = export_at(random_below(&trial->seed, count));
    FILE *out = open_memstream(&bytes.data, &bytes.length);
    const bool written = exporter->write(out, trial->analysis, &error);
    fclose(out);
    PROMISE(written != error_is_set(&error));
    if (written)
        read_back(trial, exporter, buffer_span(&bytes));
    free(bytes.data);
}

/* As when the file is named twice, or is its own base. */
static bool merge_with_itself(struct trial *trial, struct span bytes,
                              const struct import_options *options, struct error *error)
{
    struct profile *other = profile_new();
    const bool merged = import_memory(other, bytes, "again", options, error) &&
                        merge_profiles(trial->profile, other, one_in(trial, 2), error);

    profile_free(other);
    if (merged)
        promise_sound_profile(trial->profile);
    return merged;
}

bool trial_run(struct span bytes, struct import_options options)
{
    struct trial trial = {.seed = hash_bytes(bytes.data, bytes.length), .profile = profile_new()};
    struct error error = {0};

    options.totals_only = one_in(&trial, 8);
    options.omits_slices = options.totals_only && one_in(&trial, 2);
    const bool imported = import_memory(trial.profile, bytes, "input", &options, &error);
    PROMISE(imported != error_is_set(&error));
    if (imported)
        promise_sound_profile(trial.profile);
    if (imported && (!one_in(&trial, 8) || merge_with_itself(&trial, bytes, &options, &error))) {
        choose_query(&trial);
        trial.analysis = analysis_new(trial.profile, &trial.query, &error);
    }
    PROMISE((trial.analysis != NULL) != error_is_set(&error));
    if (trial.analysis) {
        try_view(&trial);
        if (one_in(&trial, 2))
            try_export(&trial);
        analysis_free(trial.analysis);
    }
    query_free(&trial.query);
    profile_free(trial.profile);
    return imported;
}
