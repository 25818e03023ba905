/* Seeded random profiles and queries, against a naive computation over lists of names. */
#include "analysis/functions.h"
#include "analysis/inverted.h"
#include "analysis/threads.h"
#include "base/text.h"
#include "lib/random.h"
#include "model/coarsen.h"
#include "views/draw/shorten.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { ROUNDS = 300, SAMPLES = 40, DEEPEST = 9, NAMES = 5, SPAN = 1000 };

/* A stack is a word of one letter a frame; "-" is the empty stack, and "" one that was dropped. */
struct naive {
    char stacks[SAMPLES][DEEPEST + 2];
    int64_t weights[SAMPLES];
};

struct trial {
    uint64_t seed;
    struct naive naive;
    struct profile *profile;
    struct query query;
    struct analysis *analysis;
};

static void add_random_sample(struct trial *trial, size_t index, bool with_lines)
{
    const uint32_t depth = random_below(&trial->seed, DEEPEST + 1);
    char *word = trial->naive.stacks[index];
    struct sample sample = {.start = random_below(&trial->seed, SPAN)};

    sample.length = random_below(&trial->seed, SPAN / 4);
    for (uint32_t level = 0; level < depth; level++) {
        word[level] = (char)('A' + random_below(&trial->seed, NAMES));
        const struct frame_info info = {.name = {&word[level], 1},
                                        .line = with_lines ? random_below(&trial->seed, 3) : 0};
        sample.stack =
            profile_stack(trial->profile, sample.stack, profile_frame(trial->profile, &info));
    }
    if (depth == 0)
        word[0] = '-';
    trial->naive.weights[index] = random_below(&trial->seed, 100);
    profile_add_weight(trial->profile, profile_add_sample(trial->profile, &sample), 0,
                       trial->naive.weights[index]);
}

static void transform_word(char *word, enum transform_kind kind, char name)
{
    const char *first = strchr(word, name);
    size_t length = 0;

    if (kind == TRANSFORM_FOCUS || kind == TRANSFORM_EXCLUDE) {
        const char *kept = kind == TRANSFORM_FOCUS ? first : first ? NULL : word;
        memmove(word, kept ? kept : "", kept ? strlen(kept) + 1 : 1);
        return;
    }
    if (!*word)
        return;
    for (const char *frame = word; *frame; frame++) {
        const char *earlier = memchr(word, *frame, length);
        if (kind == TRANSFORM_FOLD && earlier && (name == '*' || name == *frame))
            length = (size_t)(earlier - word) + 1;
        else if (kind == TRANSFORM_FOLD || *frame != name)
            word[length++] = *frame;
    }
    if (length == 0)
        word[length++] = '-';
    word[length] = '\0';
}

static void add_random_transform(struct trial *trial)
{
    const enum transform_kind kind = random_below(&trial->seed, 4);
    const bool for_all = kind == TRANSFORM_FOLD && random_below(&trial->seed, 2);
    const char name[] = {(char)(for_all ? '*' : 'A' + random_below(&trial->seed, NAMES)), '\0'};
    struct error error;

    query_add_transform(&trial->query, kind, for_all ? NULL : pattern_new(name, &error));
    for (size_t i = 0; i < SAMPLES; i++)
        transform_word(trial->naive.stacks[i], kind, name[0]);
}

static void analyse(struct trial *trial)
{
    struct error error;

    analysis_free(trial->analysis);
    trial->analysis = analysis_new(trial->profile, &trial->query, &error);
    assert_non_null(trial->analysis);
}

static void for_random_trials(void (*check)(struct trial *trial))
{
    for (uint64_t round = 0; round < ROUNDS; round++) {
        struct trial trial = {.seed = round, .profile = profile_new()};
        profile_metric(trial.profile, span_of("weight"), span_of(UNIT_COUNT));
        for (size_t i = 0; i < SAMPLES; i++)
            add_random_sample(&trial, i, round % 2);
        query_init(&trial.query);
        for (uint32_t count = random_below(&trial.seed, 4); count > 0; count--)
            add_random_transform(&trial);
        analyse(&trial);
        check(&trial);
        analysis_free(trial.analysis);
        query_free(&trial.query);
        profile_free(trial.profile);
    }
}

static char letter_of(const struct trial *trial, function_id function)
{
    const char *name = profile_function_name(trial->profile, function);

    return (char)(name[1] ? '-' : name[0]);
}

enum place { AT_START, AT_END, ANYWHERE, WHOLE };

static int64_t weigh(const struct naive *naive, const char *part, enum place place)
{
    int64_t sum = 0;

    for (size_t i = 0; i < SAMPLES; i++) {
        const struct span word = span_of(naive->stacks[i]);
        const bool holds[] = {span_starts_with(word, part), span_ends_with(word, part),
                              span_find(word, part) != NULL, span_is(word, part)};
        sum += word.length && holds[place] ? naive->weights[i] : 0;
    }
    return sum;
}

static void check_nodes(const struct trial *trial, const struct tree *tree, bool inverted)
{
    struct index_list path = {0};
    int64_t selves = 0;

    for (node_id node = 1; node < tree_size(tree); node++) {
        char word[DEEPEST + 2] = {0};
        trie_path(tree->shape, node, &path);
        for (uint32_t i = 0; i < path.count; i++)
            word[inverted ? path.count - 1 - i : i] = letter_of(trial, path.items[i]);
        assert_int_equal(tree_weights(tree, LAYER_NOW, node).total,
                         weigh(&trial->naive, word, inverted ? AT_END : AT_START));
        assert_int_equal(tree_weights(tree, LAYER_NOW, node).self,
                         weigh(&trial->naive, word, WHOLE));
        selves += tree_weights(tree, LAYER_NOW, node).self;
    }
    assert_int_equal(selves, weigh(&trial->naive, "", AT_START));
    assert_int_equal(selves, trial->analysis->total);
    ARRAY_FREE(&path);
}

static void check_tree(struct trial *trial)
{
    check_nodes(trial, &trial->analysis->tree, false);
}

static void check_inverted(struct trial *trial)
{
    struct inverted inverted;

    inverted_init(&inverted, trial->analysis);
    for (node_id node = 0; node < tree_size(&inverted.tree); node++)
        inverted_expand(&inverted, node);
    check_nodes(trial, &inverted.tree, true);
    inverted_free(&inverted);
}

/* A recursion of A and B with weight at every level, which now and then starts again higher up. */
static void add_recursion(struct trial *trial)
{
    stack_id stack = EMPTY_STACK;

    for (uint32_t step = 0; step < 1200; step++) {
        const bool strays = random_below(&trial->seed, 400) == 0;
        const char name = (char)(strays ? 'C' : 'A' + step % 2);
        stack = profile_call(trial->profile, strays ? stack / 2 : stack, (struct span){&name, 1},
                             FRAME_USER);
        const struct sample sample = {.start = NO_TIME, .stack = stack};
        profile_add_weight(trial->profile, profile_add_sample(trial->profile, &sample), 0,
                           random_below(&trial->seed, 100));
    }
}

static void check_inverted_recursion(const struct analysis *analysis)
{
    const struct tree *calls = &analysis->tree;
    ARRAY(struct weights) expected = {0};
    struct inverted inverted;

    inverted_init(&inverted, analysis);
    for (node_id leaf = 1; leaf < tree_size(calls); leaf++) {
        const int64_t weight = tree_weights(calls, LAYER_NOW, leaf).self;
        for (node_id call = leaf, node = TRIE_ROOT; weight && call != TRIE_ROOT;) {
            inverted_expand(&inverted, node);
            node = trie_find(inverted.tree.shape, node, tree_function(calls, call));
            assert_int_not_equal(node, NO_INDEX);
            call = tree_parent(calls, call);
            ARRAY_EXTEND(&expected, tree_size(&inverted.tree));
            expected.items[node].total += weight;
            expected.items[node].self += call == TRIE_ROOT ? weight : 0;
        }
    }
    assert_non_null(inverted.sums);
    assert_memory_equal(expected.items + 1, inverted.tree.layers[LAYER_NOW].items + 1,
                        (expected.count - 1) * sizeof *expected.items);
    inverted_free(&inverted);
    ARRAY_FREE(&expected);
}

static void inverting_a_deep_recursion_keeps_every_sum(void **state)
{
    (void)state;
    for (uint64_t round = 0; round < 4; round++) {
        struct trial trial = {.seed = round, .profile = profile_new()};
        profile_metric(trial.profile, span_of("weight"), span_of(UNIT_COUNT));
        add_recursion(&trial);
        query_init(&trial.query);
        analyse(&trial);
        check_inverted_recursion(trial.analysis);
        analysis_free(trial.analysis);
        query_free(&trial.query);
        profile_free(trial.profile);
    }
}

static void check_calls(const struct trial *trial, const struct neighbours *neighbours, char name,
                        bool are_callers)
{
    for (int other = 'A'; other < 'A' + NAMES; other++) {
        const char call[] = {(char)(are_callers ? other : name), (char)(are_callers ? name : other),
                             '\0'};
        int64_t found = 0;
        for (uint32_t i = 0; i < neighbours->count; i++)
            found += letter_of(trial, neighbours->items[i].function) == other
                         ? neighbours->items[i].now
                         : 0;
        assert_int_equal(found, weigh(&trial->naive, call, ANYWHERE));
    }
}

static void check_functions(struct trial *trial)
{
    struct neighbours callers = {0}, callees = {0};
    struct functions functions;

    functions_init(&functions, trial->analysis);
    for (function_id function = 0; function < NAMES; function++) {
        const char name[] = {letter_of(trial, function), '\0'};
        assert_int_equal(functions.tallies[function].of[LAYER_NOW].total,
                         weigh(&trial->naive, name, ANYWHERE));
        assert_int_equal(functions.tallies[function].of[LAYER_NOW].self,
                         weigh(&trial->naive, name, AT_END));
        functions_neighbours(&functions, function, &callers, &callees);
        check_calls(trial, &callers, name[0], true);
        check_calls(trial, &callees, name[0], false);
    }
    functions_free(&functions);
    ARRAY_FREE(&callers);
    ARRAY_FREE(&callees);
}

static void check_search(struct trial *trial)
{
    struct error error;

    query_set_search(&trial->query, pattern_new("B", &error));
    assert_true(analysis_search(trial->analysis, &error));
    assert_int_equal(trial->analysis->search.matched.of[LAYER_NOW].total,
                     weigh(&trial->naive, "B", ANYWHERE));
}

static void check_ranges(struct trial *trial)
{
    const int64_t whole = trial->analysis->total;

    trial->query.scope.to = 1 + random_below(&trial->seed, SPAN);
    analyse(trial);
    const int64_t early = trial->analysis->total;
    trial->query.scope = (struct scope){.from = trial->query.scope.to, .to = OPEN_END};
    analyse(trial);
    assert_int_equal(early + trial->analysis->total, whole);
}

static void check_coarsening(struct trial *trial)
{
    coarsen(&(struct coarsener){.budget = 4}, trial->profile);
    analyse(trial);
    check_tree(trial);
}

#define PROPERTY(name, check) \
    static void name(void **state) \
    { \
        (void)state; \
        for_random_trials(check); \
    }

PROPERTY(transforms_compose_and_conserve_weight, check_tree)
PROPERTY(inverting_keeps_every_sum, check_inverted)
PROPERTY(functions_and_calls_count_a_stack_once, check_functions)
PROPERTY(a_search_counts_a_stack_once, check_search)
PROPERTY(adjoining_ranges_add_up, check_ranges)
PROPERTY(coarsening_keeps_every_weight, check_coarsening)

static void an_hour_of_samples_stays_within_budget(void **state)
{
    struct profile *profile = profile_new();
    struct coarsener coarsener = {0};
    const int64_t ticks = 360000, period = 10000000;
    uint64_t seed = 1;

    (void)state;
    profile_metric(profile, span_of("wall"), span_of(UNIT_NANOSECONDS));
    for (int64_t tick = 0; tick < ticks; tick++) {
        const char name = (char)('A' + random_below(&seed, 26));
        const struct sample sample = {
            tick * period,
            period,
            profile_call(profile, EMPTY_STACK, (struct span){&name, 1}, FRAME_USER),
            profile_thread(profile, &(struct thread){.pid = 1, .tid = 1 + tick / 3000}),
            0,
            1};
        profile_add_weight(profile, profile_add_sample(profile, &sample), 0, period);
        if (tick % 1000 == 0)
            coarsener.budget = coarsen_live_budget(profile);
        coarsen(&coarsener, profile);
        assert_true(profile->samples.count <= 20000);
    }

    int64_t sum = 0, shortest = INT64_MAX, longest = 0;
    for (sample_id id = 0; id < profile->samples.count; id++) {
        const struct sample *sample = &profile->samples.items[id];
        sum += profile_weight(profile, id, 0);
        shortest = sample->length < shortest ? sample->length : shortest;
        longest = sample->length > longest ? sample->length : longest;
    }
    assert_int_equal(sum, ticks * period);
    assert_int_equal(shortest, period);
    assert_in_range(longest, 100 * period, ticks * period / 10);
    profile_free(profile);
}

static void names_lose_arguments_then_parameters_then_scopes(void **state)
{
    static const struct {
        const char *name;
        size_t width;
        const char *expected;
    } cases[] = {
        {"ns::Box<int>::get(int) const", 28, "ns::Box<int>::get(int) const"},
        {"ns::Box<int>::get(int) const", 20, "ns::Box<int>::get"},
        {"ns::Box<int>::get(int) const", 12, "ns::Box::get"},
        {"ns::Box<int>::get(int) const", 11, "Box::get"},
        {"(anonymous namespace)::Less::operator()(int, int)", 16, "Less::operator()"},
        {"std::operator<< <char>(std::ostream&)", 15, "std::operator<<"},
        {"<alloc::vec::Vec<T> as core::ops::Drop>::drop", 14, "vec::Vec::drop"},
        {"net/http.(*conn).serve", 14, "(*conn).serve"},
        {"java.util.HashMap.putVal", 15, "HashMap.putVal"},
        {"run (asyncio/runners.py:44)", 10, "run"},
        {"do_sock_write.isra.10", 12, "do_sock_wri…"},
        {"漢字漢字漢字", 6, "漢字…"},
    };
    struct buffer out = {0};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        shorten(&out, span_of(cases[i].name), cases[i].width, "…");
        assert_string_equal(buffer_text(&out), cases[i].expected);
        for (size_t width = 0; width < 60; width++) {
            shorten(&out, span_of(cases[i].name), width, "...");
            assert_true(text_width(buffer_span(&out)) <= width);
        }
    }
    buffer_free(&out);
}

static void a_strip_fills_only_the_short_gaps_of_a_sampler(void **state)
{
    enum { CELL = 100000000, CELLS = 12 };
    const int64_t cells[] = {0, 3, 11};
    struct profile *profile = profile_new();
    const metric_id wall = profile_metric(profile, span_of(METRIC_WALL), span_of(UNIT_NANOSECONDS));
    struct sample sample = {.length = CELL};
    struct query query;
    struct error error = {0};

    (void)state;
    query_init(&query);
    sample.stack = profile_call(profile, EMPTY_STACK, span_of("f"), FRAME_USER);
    sample.thread = profile_thread(profile, &(struct thread){.pid = 1, .tid = 1});
    for (size_t i = 0; i < COUNT_OF(cells); i++) {
        sample.start = cells[i] * CELL;
        sample.context = profile_context(
            profile, &(struct context){.state = i ? STATE_SLEEPING : STATE_RUNNING});
        profile_add_weight(profile, profile_add_sample(profile, &sample), wall, CELL);
    }
    for (int sampled = 0; sampled <= 1; sampled++) {
        struct threads threads;
        profile->origin.sampled = sampled;
        struct analysis *analysis = analysis_new(profile, &query, &error);
        threads_init(&threads, analysis);
        struct state_times *strip =
            threads_strip(&threads, sample.thread, (struct window){0, profile->end}, CELLS);
        assert_int_equal(strip[1].of[STATES_RUNNING], sampled ? CELL / 2 : 0);
        assert_int_equal(strip[2].of[STATES_SLEEPING], sampled ? CELL / 2 : 0);
        assert_int_equal(state_times_sum(&strip[4]), 0);
        free(strip);
        threads_free(&threads);
        analysis_free(analysis);
    }
    query_free(&query);
    profile_free(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(transforms_compose_and_conserve_weight),
        cmocka_unit_test(inverting_keeps_every_sum),
        cmocka_unit_test(inverting_a_deep_recursion_keeps_every_sum),
        cmocka_unit_test(functions_and_calls_count_a_stack_once),
        cmocka_unit_test(a_search_counts_a_stack_once),
        cmocka_unit_test(a_strip_fills_only_the_short_gaps_of_a_sampler),
        cmocka_unit_test(adjoining_ranges_add_up),
        cmocka_unit_test(coarsening_keeps_every_weight),
        cmocka_unit_test(an_hour_of_samples_stays_within_budget),
        cmocka_unit_test(names_lose_arguments_then_parameters_then_scopes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
