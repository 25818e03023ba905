/* Seeded random keys and queries in every view, which must always keep a cursor and fit. */
#include "lib/random.h"
#include "views/view.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { ROUNDS = 30, STEPS = 120, SAMPLES = 30, DEEPEST = 6, NAMES = 12, THREADS = 4, LOCKS = 3 };

struct trial {
    uint64_t seed;
    struct profile *profile;
    struct query query;
    struct analysis *analysis;
    struct display display;
    struct view view;
};

static uint32_t below(struct trial *trial, uint32_t bound)
{
    return random_below(&trial->seed, bound);
}

static stack_id random_stack(struct trial *trial)
{
    stack_id stack = EMPTY_STACK;

    for (uint32_t depth = below(trial, DEEPEST + 1); depth > 0; depth--) {
        const char name = (char)('A' + below(trial, below(trial, 2) ? NAMES : 2));
        const struct frame_info info = {.name = {&name, 1}, .line = below(trial, 3)};
        stack = profile_stack(trial->profile, stack, profile_frame(trial->profile, &info));
    }
    return stack;
}

static thread_id random_thread(struct trial *trial, bool in_base)
{
    const struct thread thread = {.pid = 1, .tid = 1 + below(trial, THREADS), .in_base = in_base};

    return profile_thread(trial->profile, &thread);
}

static context_id random_context(struct trial *trial)
{
    const struct lock lock = {.address = below(trial, LOCKS), .kind = LOCK_MUTEX};
    struct context context = {.state = below(trial, STATE_COUNT)};

    if (below(trial, 2)) {
        context.lock = locks_intern(&trial->profile->locks, &lock);
        context.holder = random_thread(trial, false);
        context.holder_stack = random_stack(trial);
    }
    return profile_context(trial->profile, &context);
}

static void add_random_sample(struct trial *trial, bool in_base, bool with_slice)
{
    struct sample sample = {.observations = 1};

    sample.start = below(trial, 1000);
    sample.length = below(trial, below(trial, 4) ? 5 : 500);
    sample.stack = random_stack(trial);
    sample.thread = random_thread(trial, in_base);
    sample.context = random_context(trial);
    profile_add_weight(trial->profile, profile_add_sample(trial->profile, &sample), 0,
                       sample.length);
    if (with_slice)
        profile_add_slice(trial->profile, &(struct slice){sample.start, sample.length, sample.stack,
                                                          sample.thread, 0, true});
}

static void analyse(struct trial *trial)
{
    struct error error;

    view_release(&trial->view);
    analysis_free(trial->analysis);
    trial->analysis = analysis_new(trial->profile, &trial->query, &error);
    assert_non_null(trial->analysis);
    view_build(&trial->view, trial->analysis);
}

static struct pattern *random_pattern(struct trial *trial)
{
    const char name[] = {(char)('A' + below(trial, NAMES + 1)), '\0'};
    struct error error;

    return pattern_new(name, &error);
}

static void change_query(struct trial *trial)
{
    static const double thresholds[] = {0, 1, 10, 50};
    const uint32_t choice = below(trial, 8);

    if (choice == 0) {
        query_free(&trial->query);
    } else if (choice == 1) {
        const enum transform_kind kind = below(trial, TRANSFORM_FOLD + 1);
        query_add_transform(&trial->query, kind, random_pattern(trial));
    } else if (choice == 2) {
        query_set_search(&trial->query, random_pattern(trial));
    } else if (choice == 3) {
        trial->query.grouping = below(trial, GROUP_BY_THREAD_NAME + 1);
    } else if (choice == 4) {
        trial->query.top = below(trial, 4);
    } else if (choice == 5) {
        add_random_sample(trial, false, false);
    } else {
        trial->query.threshold = thresholds[below(trial, COUNT_OF(thresholds))];
    }
    analyse(trial);
}

static void change_look(struct trial *trial)
{
    const char *const *sorts = trial->view.type->sorts;

    trial->display.width = 40 + below(trial, 100);
    trial->display.height = 2 + below(trial, 20);
    trial->display.state_bars = below(trial, 2);
    for (; sorts && *sorts && below(trial, 2); sorts++)
        trial->view.sort = *sorts;
    view_build(&trial->view, trial->analysis);
}

static void take_step(struct trial *trial)
{
    const uint32_t choice = below(trial, 16);

    if (choice < 3) {
        change_query(trial);
    } else if (choice == 3) {
        change_look(trial);
    } else if (choice == 4) {
        const uint32_t row = below(trial, trial->view.row_count + 1);
        view_click(&trial->view, row, (int)below(trial, (uint32_t)trial->display.width));
    } else if (choice == 5) {
        struct position position = {0};
        position_choose(&position, below(trial, trial->profile->functions.count));
        view_seek(&trial->view, &position);
        position_free(&position);
    } else {
        const enum effect effect =
            view_act(&trial->view, below(trial, ACTION_PREVIOUS_MATCH + 1), &trial->query);
        if (effect == EFFECT_QUERY || effect == EFFECT_TO_TREE)
            analyse(trial);
    }
}

static void finish_line(struct line *line)
{
    assert_in_range(line->width, 0, line->limit);
    line_clear(line);
}

static void check_screen(const struct view *view)
{
    const uint32_t end = view->top + view_list_height(view);
    struct line line = {.limit = view->display->width};

    if (view->row_count == 0)
        return;
    assert_in_range(view->cursor, 0, view->row_count - 1);
    assert_in_range(view->cursor, view->top, end - 1);
    if (view->type->draw_heading)
        view->type->draw_heading(view, &line);
    finish_line(&line);
    for (uint32_t row = view->top; row < end && row < view->row_count; row++) {
        line.selected = row == view->cursor;
        view->type->draw_row(view, row, &line);
        finish_line(&line);
    }
    for (unsigned index = 0; index < view->panel_height; index++) {
        view->type->draw_panel(view, index, &line);
        finish_line(&line);
    }
    view->type->draw_detail(view, &line);
    finish_line(&line);
    line_free(&line);
}

static void run_trial(const struct view_type *type, uint64_t round)
{
    struct trial trial = {
        .seed = round, .profile = profile_new(), .display = {.width = 80, .height = 19}};

    profile_metric(trial.profile, span_of(METRIC_WALL), span_of(UNIT_NANOSECONDS));
    for (size_t i = 0; i < SAMPLES; i++)
        add_random_sample(&trial, round % 3 == 0 && i % 2, round % 2);
    query_init(&trial.query);
    view_init(&trial.view, type, &trial.display);
    analyse(&trial);
    for (size_t step = 0; step < STEPS; step++) {
        check_screen(&trial.view);
        take_step(&trial);
    }
    view_free(&trial.view);
    analysis_free(trial.analysis);
    query_free(&trial.query);
    profile_free(trial.profile);
}

static void every_view_keeps_its_cursor_in_sight(void **state)
{
    (void)state;
    for (size_t index = 0; view_type_at(index); index++)
        for (uint64_t round = 0; round < ROUNDS; round++)
            run_trial(view_type_at(index), round);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_view_keeps_its_cursor_in_sight)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
