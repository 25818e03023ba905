/* The page that tells all: about the chosen function, and about the profile. */
#include "analysis/functions.h"
#include "base/i18n.h"
#include "base/text.h"
#include "tui/commands.h"
#include "tui/page.h"
#include "views/figures.h"

static void add_fact(struct buffer *page, const char *label, const char *value)
{
    if (!*value)
        return;
    buffer_printf(page, "  %s: ", label);
    text_add_printable(page, span_of(value), false);
    buffer_add_byte(page, '\n');
}

static void add_weight(struct buffer *page, const struct workspace *work, const char *label,
                       int64_t weight)
{
    const struct analysis *analysis = work->analysis;
    const struct metric *metric = analysis_metric(analysis);
    char *value = memory_format(
        "%s, %s (%s %s)", figure_amount(work->profile, analysis->metric, weight).text,
        figure_share(weight, analysis->total).text, units_exact(weight, metric->scale).text,
        profile_text(work->profile, metric->unit));

    add_fact(page, label, value);
    free(value);
}

static void add_function(struct buffer *page, const struct workspace *work, function_id function)
{
    const struct profile *profile = work->profile;
    const struct frame *frame = profile_function_frame(profile, function);
    const struct module *module = &profile->modules.items[frame->module];
    struct functions functions;

    text_add_printable(page, profile_display_name(profile, function), false);
    buffer_add_byte(page, '\n');
    functions_init(&functions, work->analysis);
    add_weight(page, work, _("total, in all its stacks"),
               functions.tallies[function].of[LAYER_NOW].total);
    add_weight(page, work, _("self"), functions.tallies[function].of[LAYER_NOW].self);
    if (functions.tallies[function].of[LAYER_SEEN].total)
        add_fact(page, _("observations"),
                 units_exact(functions.tallies[function].of[LAYER_SEEN].total, 0).text);
    functions_free(&functions);
    add_fact(page, _("file"), profile_text(profile, frame->file));
    add_fact(page, _("module"), profile_text(profile, module->path));
    add_fact(page, _("build id"), profile_text(profile, module->build_id));
    buffer_add_byte(page, '\n');
}

static void add_path(struct buffer *page, const struct workspace *work,
                     const struct position *position)
{
    buffer_printf(page, "%s\n", _("The way here"));
    for (uint32_t depth = 0; depth < position->path.count; depth++) {
        buffer_printf(page, "%4u  ", depth);
        text_add_printable(page, profile_display_name(work->profile, position->path.items[depth]),
                           false);
        buffer_add_byte(page, '\n');
    }
    buffer_add_byte(page, '\n');
}

/* The sum of a comparison's two sides would mean nothing, so each has its own. */
static void add_total(struct buffer *page, const struct workspace *work, const char *label,
                      metric_id metric)
{
    const struct profile *profile = work->profile;
    struct buffer value = {0};
    int64_t base = 0;

    if (profile_has_base(profile)) {
        for (sample_id id = 0; id < profile->samples.count; id++)
            if (profile->threads.items[profile->samples.items[id].thread].in_base)
                base += profile_weight(profile, id, metric);
        buffer_printf(&value, "%s %s ", figure_amount(profile, metric, base).text,
                      display_glyph(work->view->display, GLYPH_BECOMES));
    }
    buffer_printf(&value, "%s",
                  figure_amount(profile, metric, profile->metrics.items[metric].total - base).text);
    add_fact(page, label, buffer_text(&value));
    buffer_free(&value);
}

static void add_profile(struct buffer *page, const struct workspace *work)
{
    const struct profile *profile = work->profile;

    struct buffer summary = {0};

    buffer_printf(page, "%s\n", _("The profile"));
    add_fact(page, _("source"), profile_text(profile, profile->origin.title));
    add_fact(page, _("engine"), profile_text(profile, profile->origin.engine));
    if (profile->origin.rate)
        add_fact(page, _("samples a second"), units_exact(profile->origin.rate, 0).text);
    for (metric_id metric = 0; metric < profile->metrics.count; metric++) {
        buffer_clear(&summary);
        text_add_printable(&summary, profile_span(profile, profile->metrics.items[metric].name),
                           false);
        add_total(page, work, buffer_text(&summary), metric);
    }
    buffer_free(&summary);
}

static void add_warnings(struct buffer *page, const struct workspace *work)
{
    struct warnings warnings = warnings_list(work->analysis, &work->incomplete);

    for (uint32_t i = 0; i < warnings.count; i++) {
        const struct warning *warning = &warnings.items[i];
        text_add_printable(page, buffer_span(&warning->summary), false);
        buffer_add_byte(page, '\n');
        add_fact(page, _("cause"), warning->cause ? warning->cause : "");
        add_fact(page, _("remedy"), warning->remedy ? warning->remedy : "");
        for (unsigned k = 0; warning->note && k < warning->note->detail_count; k++)
            if (strcmp(warning->note->details[k], buffer_text(&warning->summary)) != 0)
                add_fact(page, _("note"), warning->note->details[k]);
        buffer_add_byte(page, '\n');
    }
    warnings_free(&warnings);
}

void command_details(struct tui *tui, int argument)
{
    const struct workspace *work = &tui->work;
    const struct position *position = &work->view->position;
    const bool on_function = work->view->row_count && position_function(position) != NO_INDEX;
    struct buffer text = {0}, *page = &text;

    (void)argument;
    if (on_function)
        add_function(page, work, position_function(position));
    add_warnings(page, work);
    if (on_function && position->path.count > 1)
        add_path(page, work, position);
    add_profile(page, work);
    page_open(&tui->overlay, &tui->footer, _("Details"), text, true);
}
