/* Taking things away from the screen: the clipboard, a file, a command line. */
#include "base/i18n.h"
#include "base/output.h"
#include "base/text.h"
#include "export/export.h"
#include "report/report.h"
#include "tui/commands.h"

#include <sys/stat.h>

void command_copy_text(struct tui *tui, struct span text)
{
    if (terminal_copy(text))
        tui_tell(tui, "%s", _("Copied, if the terminal allows it (OSC 52)."));
    else
        app_complain(tui, _("That is too long for the terminal's clipboard; w saves to a file."));
}

void command_copy(struct tui *tui, int argument)
{
    const struct spot *spot = &tui->view->spot;
    struct buffer text = {0};

    (void)argument;
    if (app_function(tui) == NO_INDEX)
        return;
    for (uint32_t depth = 0; depth < spot->path.count; depth++) {
        buffer_add_text(&text, depth ? "\n" : "");
        text_add_printable(
            &text, span_of(profile_function_name(tui->profile, spot->path.items[depth])), false);
    }
    command_copy_text(tui, buffer_span(&text));
    buffer_free(&text);
}

void command_show_command(struct tui *tui, int argument)
{
    (void)argument;
    buffer_clear(&tui->page);
    buffer_add_text(&tui->page, "tprof report ");
    text_add_printable(&tui->page, span_of(tui->source_words), false);
    request_add_options(tui->view, &tui->page);
    if (tui->command_words) {
        buffer_add_text(&tui->page, " -- ");
        text_add_printable(&tui->page, span_of(tui->command_words), false);
    }
    sheet_open(tui, &command_page);
}

static bool write_view(struct tui *tui, const char *path, enum medium medium, struct error *error)
{
    struct display display = tui->display;
    struct output output;
    struct view view;

    if (!output_open(&output, path, error))
        return false;
    display.medium = medium;
    display.height = 0;
    display.colour = false;
    view_init(&view, tui->view->type, &display);
    view.sort = tui->view->sort;
    view_build(&view, tui->analysis);
    if (view.type->of_one_function || spot_zoom_depth(&tui->view->spot)) {
        struct spot spot = {0};
        spot_copy(&spot, &tui->view->spot);
        spot.path.count = view.type->of_one_function ? spot.path.count : spot_zoom_depth(&spot);
        view_seek(&view, &spot);
        spot_free(&spot);
    }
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

    buffer_add_text(out, ".txt .json");
    for (size_t i = 0; (exporter = export_at(i)); i++)
        buffer_printf(out, " %s", exporter->extension);
}

/* The name as typed, with the home folder for a leading tilde. The caller frees it. */
static char *typed_path(const struct tui *tui)
{
    const char *text = buffer_text(&tui->prompt.text);
    const char *home = getenv("HOME");

    return home && span_starts_with(span_of(text), "~/") ? memory_format("%s%s", home, text + 1)
                                                         : memory_string(text);
}

static bool save(struct tui *tui, struct error *error)
{
    char *path = typed_path(tui);
    const struct exporter *exporter = exporter_for(span_of(path));
    const bool saved =
        exporter
            ? export_write(exporter, tui->analysis, path, error)
            : write_view(tui, path,
                         span_ends_with(span_of(path), ".json") ? MEDIUM_JSON : MEDIUM_TEXT, error);

    if (saved)
        tui_tell(tui, _("Saved %s."), path);
    free(path);
    return saved;
}

static void confirm_overwrite(struct tui *tui, int key)
{
    struct error error;

    if (key != 'y')
        tui_tell(tui, "%s", _("Nothing was saved."));
    else if (!save(tui, &error))
        app_complain(tui, error.message);
}

static bool accept_name(struct tui *tui, const char *text, struct error *error)
{
    const struct span name = span_of(text);
    struct stat present;

    if (name.length == 0)
        return true;
    if (!exporter_for(name) && !span_ends_with(name, ".txt") && !span_ends_with(name, ".json")) {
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
    tui_tell(tui, _("%.40s exists. Overwrite it? (y/n)"), span_basename(name).data);
    tui->on_answer = confirm_overwrite;
    return true;
}

void command_save(struct tui *tui, int argument)
{
    static const struct question question = {
        .label = N_("Save as: "), .history = HISTORY_FILES, .accept = accept_name};

    (void)argument;
    app_ask(tui, &question, "");
    add_endings(&tui->message);
    tui->message_is_error = false;
}
