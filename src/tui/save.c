/* Taking things away from the screen: the clipboard, a file, a command line. */
#include "base/i18n.h"
#include "base/output.h"
#include "base/text.h"
#include "export/export.h"
#include "report/markdown.h"
#include "report/report.h"
#include "tui/busy.h"
#include "tui/page.h"

#include <sys/stat.h>

void command_copy(struct tui *tui, int argument)
{
    const struct position *position = &tui->work.view->position;
    struct buffer text = {0};

    (void)argument;
    if (workspace_function(&tui->work) == NO_INDEX)
        return;
    for (uint32_t depth = 0; depth < position->path.count; depth++) {
        buffer_add_text(&text, depth ? "\n" : "");
        text_add_printable(
            &text, profile_display_name(tui->work.profile, position->path.items[depth]), false);
    }
    page_copy(&tui->footer, buffer_span(&text));
    buffer_free(&text);
}

void command_show_command(struct tui *tui, int argument)
{
    struct buffer text = {0};

    (void)argument;
    buffer_add_text(&text, "tprof report ");
    text_add_printable(&text, span_of(tui->source_words), false);
    buffer_add_text(&text, tui->wants_memory ? " --memory" : "");
    view_options_add_words(tui->work.view, &text);
    if (tui->command_words) {
        buffer_add_text(&text, " -- ");
        text_add_printable(&text, span_of(tui->command_words), false);
    }
    page_open(&tui->overlay, &tui->footer, _("The command that prints this view"), text, false);
}

static bool write_view(struct tui *tui, const char *path, enum medium medium, struct error *error)
{
    struct display display = tui->work.display;
    struct output output;
    struct view view;

    if (!output_open(&output, path, error))
        return false;
    display.medium = medium;
    display.height = 0;
    display.colour = false;
    display.merge_recursion |= tui->work.view->zoom_is_merged;
    view_init(&view, tui->work.view->type, &display);
    view.sort = tui->work.view->sort;
    view.subject = tui->work.view->subject;
    view_build(&view, tui->work.analysis);
    if (view.type->of_one_function || position_zoom_depth(&tui->work.view->position)) {
        struct position position = {0};
        position_copy(&position, &tui->work.view->position);
        position.path.count =
            view.type->of_one_function ? position.path.count : position_zoom_depth(&position);
        view_seek(&view, &position);
        position_free(&position);
    }
    if (span_ends_with(span_of(path), ".md"))
        report_write_markdown(output.stream, &view, NULL);
    else
        report_write(output.stream, &view, false);
    view_free(&view);
    return output_close(&output, true, error);
}

static const struct exporter *exporter_for(struct span path)
{
    const struct exporter *exporter;

    if (span_ends_with(path, ".pprof"))
        return export_find("pprof");
    for (size_t i = 0; (exporter = export_at(i)); i++)
        if (span_ends_with(path, exporter->extension))
            break;
    return exporter;
}

static void add_endings(struct buffer *out)
{
    const struct exporter *exporter;

    buffer_add_text(out, ".txt .json .md");
    for (size_t i = 0; (exporter = export_at(i)); i++)
        buffer_printf(out, " %s", exporter->extension);
}

/* The name as typed, with the home folder for a leading tilde. The caller frees it. */
static char *typed_path(const struct tui *tui)
{
    const char *text = buffer_text(&tui->footer.prompt.text);
    const char *home = getenv("HOME");

    return home && span_starts_with(span_of(text), "~/") ? memory_format("%s%s", home, text + 1)
                                                         : memory_string(text);
}

static bool save(struct tui *tui, struct error *error)
{
    busy_begin(tui->busy, BUSY_SAVING);

    char *path = typed_path(tui);
    const struct exporter *exporter = exporter_for(span_of(path));
    const bool saved =
        exporter
            ? export_write(exporter, tui->work.analysis, path, error)
            : write_view(tui, path,
                         span_ends_with(span_of(path), ".json") ? MEDIUM_JSON : MEDIUM_TEXT, error);

    if (saved && exporter && export_drops_base(exporter, tui->work.analysis))
        footer_tell(&tui->footer, _("Saved only the later side of the comparison in %s."), path);
    else if (saved)
        footer_tell(&tui->footer, _("Saved %s."), path);
    free(path);
    return saved;
}

static void confirm_overwrite(struct tui *tui, int key)
{
    struct error error;

    if (key != 'y')
        footer_tell(&tui->footer, "%s", _("Nothing was saved."));
    else if (!save(tui, &error))
        footer_complain(&tui->footer, error.message);
}

static bool accept_name(struct tui *tui, const char *text, struct error *error)
{
    const struct span name = span_of(text);
    struct stat present;

    if (name.length == 0)
        return true;
    if (!exporter_for(name) && !span_ends_with(name, ".txt") && !span_ends_with(name, ".json") &&
        !span_ends_with(name, ".md")) {
        struct buffer endings = {0};
        add_endings(&endings);
        error_format(error, _("end it in %s"), buffer_text(&endings));
        buffer_free(&endings);
        return false;
    }

    char *path = typed_path(tui);
    const bool exists = lstat(path, &present) == 0;
    free(path);
    if (!exists)
        return save(tui, error);
    footer_tell(&tui->footer, _("%.40s exists. Overwrite it? (y/n)"), span_basename(name).data);
    tui->footer.on_key = confirm_overwrite;
    return true;
}

void command_save(struct tui *tui, int argument)
{
    static const struct question question = {
        .label = N_("Save as: "), .history = HISTORY_FILES, .accept = accept_name};

    (void)argument;
    footer_ask(&tui->footer, &question);
    add_endings(&tui->footer.message);
    tui->footer.message_is_error = false;
}
