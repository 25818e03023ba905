#include "views/heading.h"

#include "base/i18n.h"
#include "base/text.h"
#include "views/draw/shorten.h"
#include "views/figures.h"
#include "views/names.h"

#include <ctype.h>
#include <sys/param.h>

enum { TITLE_AT_LEAST = 14, PATTERN_AT_MOST = 28 };

static uint32_t count_threads(const struct profile *profile)
{
    uint32_t count = 0;

    for (thread_id thread = 1; thread < profile->threads.count; thread++)
        count += !profile->threads.items[thread].in_base;
    return count;
}

static uint32_t count_processes(const struct profile *profile)
{
    uint32_t count = 0;

    for (process_id id = 1; id < profile->processes.count; id++)
        count += profile->processes.items[id].in_base
                     ? 0
                     : MAX(profile->processes.items[id].instances, 1);
    return count;
}

static void add_total(struct line *line, const struct analysis *analysis, metric_id metric)
{
    const struct profile *profile = analysis->profile;
    const struct metric *column = &profile->metrics.items[metric];
    const int64_t total = metric == analysis->metric ? analysis->whole : column->total;

    line_printf(line, INK_PLAIN, "  %s %s", profile_text(profile, column->name),
                figure_amount(profile, metric, total).text);
}

static void add_facts(struct line *line, const struct view *view, const char *status)
{
    const struct analysis *analysis = view->analysis;
    const struct profile *profile = analysis->profile;
    const metric_id cpu = profile_find_metric(profile, METRIC_CPU),
                    offcpu = profile_find_metric(profile, METRIC_OFFCPU);
    const uint32_t threads = count_threads(profile), processes = count_processes(profile);

    /* After a command's arguments, a bare number would read as one more. */
    if (profile->origin.pid)
        line_printf(line, INK_PLAIN,
                    strchr(profile_text(profile, profile->origin.title), ' ') ? "  pid %s" : " %s",
                    units_exact(profile->origin.pid, 0).text);
    line_add(line, INK_PLAIN, status || profile->end > profile->start ? " " : "");
    if (status)
        line_printf(line, INK_BOLD, " %s", status);
    if (analysis->selection.compared) {
        line_add(line, INK_PLAIN, status || profile->end > profile->start ? " " : "  ");
        figures_add_totals(line, view);
        return;
    }
    if (profile->end > profile->start)
        line_printf(line, INK_PLAIN, " %s",
                    figure_time(profile, profile->end - profile->start).text);
    if (cpu != NO_INDEX && offcpu != NO_INDEX &&
        (analysis->metric == cpu || analysis->metric == offcpu ||
         analysis->metric == analysis->wall)) {
        add_total(line, analysis, cpu);
        add_total(line, analysis, offcpu);
    } else {
        add_total(line, analysis, analysis->metric);
    }
    if (processes > 1) {
        line_add(line, INK_PLAIN, "  ");
        line_printf(line, INK_PLAIN, ngettext("%u process", "%u processes", processes), processes);
    } else if (threads) {
        line_add(line, INK_PLAIN, "  ");
        line_printf(line, INK_PLAIN, ngettext("%u thread", "%u threads", threads), threads);
    }
    if (profile->origin.engine != EMPTY_STRING)
        line_printf(line, INK_DIM, "  %s", profile_text(profile, profile->origin.engine));
}

/* A file without its folder, or a command without its program's. */
static struct span short_title(const struct profile *profile)
{
    const struct span title = profile_span(profile, profile->origin.title);
    const char *blank = profile->origin.pid ? span_find(title, " ") : NULL;
    const char *slash = span_find_last(blank ? span_between(title.data, blank) : title, '/');

    if (!profile->origin.pid)
        return span_basename(title);
    return slash ? span_between(slash + 1, span_end(title)) : title;
}

/* Adds as much as fits, and ends only before a separator. */
static void add_whole(struct line *line, const struct line *facts, const char *separator)
{
    const struct span text = buffer_span(&facts->text);
    size_t length = text_head(text, line_room(line)).length;

    while (length > 0 && length < text.length &&
           !span_starts_with(span_skip(text, length), separator))
        length--;

    struct line kept = {.limit = text_width(span_head(text, length)), .ascii = line->ascii};
    line_append(&kept, facts);
    line_append(line, &kept);
    line_free(&kept);
}

void heading_add_source(struct line *line, const struct view *view, const char *status)
{
    const struct profile *profile = view->analysis->profile;
    struct line facts = {.limit = LINE_UNLIMITED, .ascii = line->ascii};
    struct span title = profile_span(profile, profile->origin.title);

    add_facts(&facts, view, status);
    if (line_room(line) >= facts.width + TITLE_AT_LEAST + 7 ||
        line_room(line) >= facts.width + text_width(title) + 7)
        line_add(line, INK_TITLE, "tprof  ");

    const size_t room = MAX(TITLE_AT_LEAST, line_room(line) - MIN(line_room(line), facts.width));
    if (text_width(title) > room)
        title = short_title(profile);
    line_add_cut(line, INK_BOLD, title, room, display_glyph(view->display, GLYPH_ELLIPSIS));
    add_whole(line, &facts, view->analysis->selection.compared ? " " : "  ");
    line_free(&facts);
}

static void add_separator(struct line *line, const struct view *view)
{
    if (line->width)
        line_printf(line, INK_DIM, " %s ", display_glyph(view->display, GLYPH_DOT));
}

/* A pattern for one name reads better as that name. */
static void add_pattern(struct line *line, const struct view *view, const struct pattern *pattern)
{
    struct span source = span_of(pattern_source(pattern));
    struct buffer name = {0}, shown = {0};

    span_take_prefix(&source, "(?-i)");
    if (view->display->medium != MEDIUM_SCREEN || !span_take_prefix(&source, "^") ||
        !span_take_suffix(&source, "$")) {
        line_printf(line, INK_BOLD, " %s", pattern_source(pattern));
        return;
    }
    for (size_t i = 0; i < source.length; i++) {
        i += source.data[i] == '\\' && i + 1 < source.length &&
             ispunct((unsigned char)source.data[i + 1]);
        buffer_add_byte(&name, source.data[i]);
    }
    shorten(&shown, buffer_span(&name), PATTERN_AT_MOST,
            display_glyph(view->display, GLYPH_ELLIPSIS));
    line_printf(line, INK_BOLD, " %s", buffer_text(&shown));
    buffer_free(&name);
    buffer_free(&shown);
}

static void add_scope(struct line *line, const struct view *view, const struct scope *scope,
                      bool of_base)
{
    if (scope->processes) {
        add_separator(line, view);
        line_add(line, INK_PLAIN, of_base ? _("base processes") : _("processes"));
        add_pattern(line, view, scope->processes);
    }
    if (scope->threads) {
        add_separator(line, view);
        line_add(line, INK_PLAIN, of_base ? _("base threads") : _("threads"));
        add_pattern(line, view, scope->threads);
    }
    if (scope_limits_time(scope)) {
        add_separator(line, view);
        line_add(line, INK_PLAIN, of_base ? _("base") : _("time"));
        line_printf(line, INK_BOLD, " %s-%s", units_duration((double)scope->from).text,
                    scope->to == OPEN_END ? "" : units_duration((double)scope->to).text);
    }
}

static void add_transforms(struct line *line, const struct view *view)
{
    static const char *const verbs[] = {[TRANSFORM_FOCUS] = N_("focus"),
                                        [TRANSFORM_EXCLUDE] = N_("exclude"),
                                        [TRANSFORM_HIDE] = N_("hide"),
                                        [TRANSFORM_FOLD] = N_("fold recursion")};
    const struct query *query = view->analysis->query;

    for (uint32_t i = 0; i < query->transforms.count; i++) {
        const struct transform *transform = &query->transforms.items[i];
        add_separator(line, view);
        line_add(line, INK_PLAIN, _(verbs[transform->kind]));
        if (transform->pattern)
            add_pattern(line, view, transform->pattern);
    }
}

static void add_steps(struct line *line, const struct view *view)
{
    const struct analysis *analysis = view->analysis;
    const struct query *query = analysis->query;
    const uint32_t zoom = position_zoom_depth(&view->position);

    if (query->has_base_scope)
        add_scope(line, view, &query->base_scope, true);
    add_scope(line, view, &query->scope, false);
    if (query->native && analysis->profile->has_interpreter_frames) {
        add_separator(line, view);
        line_add(line, INK_PLAIN, _("with the interpreter's frames"));
    }
    add_transforms(line, view);
    if (analysis->total != analysis->whole) {
        add_separator(line, view);
        line_printf(line, INK_PLAIN, _("%s left (%s)"),
                    figure_amount(analysis->profile, analysis->metric, analysis->total).text,
                    figure_share(analysis->total, analysis->whole).text);
    }
    if (view->subject != NO_INDEX) {
        add_separator(line, view);
        line_printf(line, INK_PLAIN, "%s ", _("callers of"));
        names_add_function(line, view, view->subject, PATTERN_AT_MOST);
        if (view->display->medium == MEDIUM_SCREEN && !zoom)
            line_printf(line, INK_DIM, " %s", _("(Esc: of every function)"));
    }
    if (zoom && view->type->zoom_to) {
        add_separator(line, view);
        line_printf(line, INK_PLAIN, "%s ", _("zoom"));
        names_add_function(line, view, view->position.path.items[zoom - 1], PATTERN_AT_MOST);
    }
    if (query->search) {
        add_separator(line, view);
        line_add(line, INK_PLAIN, _("search"));
        add_pattern(line, view, query->search);
        line_add(line, INK_PLAIN, ": ");
        const struct figure of_all =
            figure_share(analysis->search.matched.of[LAYER_NOW].total, analysis->total);
        if (zoom && view->type->zoom_to)
            line_printf(line, INK_PLAIN, _("%s of zoom, %s of all"),
                        figure_share(view->zoom_matched, view->zoom_total).text, of_all.text);
        else
            line_printf(line, INK_PLAIN, _("%s matched"), of_all.text);
    }
}

/* Where the trail is too long, its newest end shows. */
void heading_add_trail(struct line *line, const struct view *view)
{
    struct line steps = {.limit = LINE_UNLIMITED, .ascii = line->ascii};

    add_steps(&steps, view);
    if (steps.width <= line_room(line)) {
        line_append(line, &steps);
    } else {
        line_add(line, INK_DIM, display_glyph(view->display, GLYPH_ELLIPSIS));
        line_add_span(line, INK_PLAIN, text_tail(buffer_span(&steps.text), line_room(line)));
    }
    line_free(&steps);
}

void heading_add_trust(struct line *line, const struct view *view,
                       const struct incomplete_stacks *incomplete)
{
    struct warnings warnings = warnings_list(view->analysis, incomplete);
    const char *hint =
        view->display->medium == MEDIUM_SCREEN && warnings.count ? _("(i explains)") : "";

    for (uint32_t i = 0; i < warnings.count; i++) {
        add_separator(line, view);
        line_add_cut(line, INK_WARNING, buffer_span(&warnings.items[i].summary), line_room(line),
                     display_glyph(view->display, GLYPH_ELLIPSIS));
    }
    if (*hint && line_room(line) >= text_width(span_of(hint)) + 2)
        line_printf(line, INK_DIM, "  %s", hint);
    warnings_free(&warnings);
}
