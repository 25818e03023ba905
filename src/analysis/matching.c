#include "analysis/matching.h"

#include "base/i18n.h"
#include "base/units.h"

/* The match limit bounds one name; this bounds a pattern that is slow on every name. */
#define PATIENCE (3 * NS_PER_SECOND)
#define PATIENCE_PER_NAME (20 * NS_PER_US)

typedef enum match match_row(const struct profile *profile, const struct pattern *pattern,
                             uint32_t row);

/* A function that has namesakes also goes by its name and owner, but only as a whole. */
static enum match match_function(const struct profile *profile, const struct pattern *pattern,
                                 function_id function)
{
    const struct function *row = &profile->functions.items[function];

    if (row->qualified_name != row->name && strstr(pattern_source(pattern), "\\(") &&
        pattern_match_whole(pattern, profile_span(profile, row->qualified_name)) == MATCH_YES)
        return MATCH_YES;
    return pattern_find(pattern, profile_span(profile, row->name));
}

static bool matches_id(const struct pattern *pattern, int64_t id)
{
    return id != NO_TASK &&
           pattern_match_whole(pattern, span_of(units_exact(id, 0).text)) == MATCH_YES;
}

static enum match match_thread(const struct profile *profile, const struct pattern *pattern,
                               thread_id id)
{
    const struct thread *thread = &profile->threads.items[id];

    return matches_id(pattern, thread->tid)
               ? MATCH_YES
               : pattern_find(pattern, profile_span(profile, thread->name));
}

/* Whether the thread's process matches. A number is a pid, not part of some command line. */
static enum match match_process(const struct profile *profile, const struct pattern *pattern,
                                thread_id id)
{
    const struct process_row *process =
        &profile->processes.items[profile->threads.items[id].process];
    const string_id commands[] = {process->command, process->private_command};
    const char *source = pattern_source(pattern);

    if (matches_id(pattern, process->pid))
        return MATCH_YES;
    if (source[0] != '\0' && source[strspn(source, "0123456789|()^$")] == '\0')
        return MATCH_NO;

    enum match result =
        pattern_find(pattern, profile_span(profile, profile_process_known_as(profile, id)));
    for (size_t i = 0; i < COUNT_OF(commands) && result == MATCH_NO; i++)
        if (commands[i] != EMPTY_STRING)
            result = pattern_find(pattern, profile_span(profile, commands[i]));
    return result;
}

static bool *match_rows(const struct profile *profile, const struct pattern *pattern,
                        match_row *match, uint32_t count, struct error *error)
{
    const int64_t deadline = units_now() + PATIENCE + count * PATIENCE_PER_NAME;
    bool *matches = memory_zeroed(count, sizeof *matches);

    for (uint32_t row = 0; row < count; row++) {
        const enum match result = pattern ? match(profile, pattern, row) : MATCH_YES;
        if (result == MATCH_TOO_COSTLY || (pattern && row % 16 == 15 && units_now() > deadline)) {
            error_format(error,
                         _("the pattern '%.200s' backtracks past the match limit; simplify it"),
                         pattern_source(pattern));
            free(matches);
            return NULL;
        }
        matches[row] = result == MATCH_YES;
    }
    return matches;
}

bool *matching_functions(const struct profile *profile, const struct pattern *pattern,
                         struct error *error)
{
    return match_rows(profile, pattern, match_function, profile->functions.count, error);
}

bool *matching_threads(const struct profile *profile, const struct pattern *pattern,
                       struct error *error)
{
    return match_rows(profile, pattern, match_thread, profile->threads.count, error);
}

bool *matching_processes(const struct profile *profile, const struct pattern *pattern,
                         struct error *error)
{
    return match_rows(profile, pattern, match_process, profile->threads.count, error);
}

/* `mind_case` overrides the rule that a pattern without capitals ignores case. */
static struct pattern *anchor(const char *source, bool mind_case, struct error *error)
{
    char *anchored = memory_format("%s^%s$", mind_case ? "(?-i)" : "", source);
    struct pattern *pattern = pattern_new(anchored, error);

    free(anchored);
    return pattern;
}

struct pattern *matching_only_function(const struct profile *profile, function_id function,
                                       struct error *error)
{
    const string_id name = profile->functions.items[function].qualified_name;
    struct buffer literal = {0};

    pattern_add_literal(&literal, profile_span(profile, name));
    struct pattern *pattern = anchor(buffer_text(&literal), false, error);
    for (function_id other = 0; pattern && other < profile->functions.count; other++) {
        if (profile->functions.items[other].qualified_name != name &&
            match_function(profile, pattern, other) == MATCH_YES) {
            pattern_release(pattern);
            pattern = anchor(buffer_text(&literal), true, error);
            break;
        }
    }
    buffer_free(&literal);
    return pattern;
}

static bool matches_other_threads(const struct profile *profile, const struct pattern *pattern,
                                  const bool *chosen)
{
    for (thread_id id = 0; id < profile->threads.count; id++)
        if (!chosen[id] && !profile->threads.items[id].in_base &&
            match_thread(profile, pattern, id) == MATCH_YES)
            return true;
    return false;
}

struct pattern *matching_only_threads(const struct profile *profile, const bool *chosen,
                                      struct error *error)
{
    enum { NAME_FREE, NAME_SHARED, NAME_WRITTEN };
    unsigned char *names = memory_zeroed(profile->strings.strings.count, 1);
    struct buffer list = {0};
    unsigned count = 0;

    names[EMPTY_STRING] = NAME_SHARED;
    for (thread_id id = 0; id < profile->threads.count; id++)
        if (!chosen[id] && !profile->threads.items[id].in_base)
            names[profile->threads.items[id].name] = NAME_SHARED;
    for (thread_id id = 0; id < profile->threads.count; id++) {
        const struct thread *thread = &profile->threads.items[id];
        if (!chosen[id] || names[thread->name] == NAME_WRITTEN)
            continue;
        buffer_add_text(&list, count++ ? "|" : "(");
        if (names[thread->name] == NAME_SHARED && thread->tid != NO_TASK) {
            buffer_add_text(&list, units_exact(thread->tid, 0).text);
        } else {
            pattern_add_literal(&list, profile_span(profile, thread->name));
            names[thread->name] = thread->name == EMPTY_STRING ? NAME_SHARED : NAME_WRITTEN;
        }
    }
    if (count > 1)
        buffer_add_byte(&list, ')');

    const char *source = buffer_text(&list) + (count == 1);
    struct pattern *pattern = anchor(source, false, error);
    if (pattern && matches_other_threads(profile, pattern, chosen)) {
        pattern_release(pattern);
        pattern = anchor(source, true, error);
    }
    buffer_free(&list);
    free(names);
    return pattern;
}

struct pattern *matching_only_thread(const struct profile *profile, thread_id thread,
                                     struct error *error)
{
    bool *chosen = memory_zeroed(profile->threads.count, sizeof *chosen);

    chosen[thread] = true;
    struct pattern *pattern = matching_only_threads(profile, chosen, error);
    free(chosen);
    return pattern;
}

struct pattern *matching_only_process(const struct profile *profile, process_id process,
                                      bool with_namesakes, struct error *error)
{
    const struct process_row *row = &profile->processes.items[process];
    const bool by_name = row->pid == NO_TASK || (with_namesakes && row->name != EMPTY_STRING);
    struct buffer source = {0};

    if (by_name)
        pattern_add_literal(&source, profile_span(profile, row->name));
    else
        buffer_add_text(&source, units_exact(row->pid, 0).text);

    struct pattern *pattern = anchor(buffer_text(&source), false, error);
    buffer_free(&source);
    return pattern;
}
