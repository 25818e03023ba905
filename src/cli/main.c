#include "base/i18n.h"
#include "base/output.h"
#include "cli/files.h"
#include "cli/flight_loop.h"
#include "cli/help.h"
#include "cli/message.h"
#include "cli/option_table.h"
#include "cli/parser.h"
#include "cli/process_list.h"
#include "cli/sampling.h"

#include <errno.h>
#include <langinfo.h>
#include <locale.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

enum { REPORT_WIDTH = 120, NARROWEST_REPORT = 40 };

static bool locale_is_utf8(void)
{
    return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

/* Numbers keep their point in every locale. All text is UTF-8, so any other locale gets ASCII. */
static void set_language(bool ascii)
{
    setlocale(LC_CTYPE, "");
    setlocale(LC_MESSAGES, "");
    bindtextdomain(PACKAGE, getenv("TPROF_LOCALEDIR") ? getenv("TPROF_LOCALEDIR") : LOCALEDIR);
    bind_textdomain_codeset(PACKAGE, ascii || !locale_is_utf8() ? "ASCII" : "UTF-8");
    textdomain(PACKAGE);
}

static void fit_to_terminal(struct options *options)
{
    struct winsize size;
    const bool has_terminal = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0;

    options->opens = options->verb == VERB_VIEW;
    if (options->verb == VERB_VIEW &&
        (!has_terminal || options->format != FORMAT_TEXT || options->has_gate))
        options->verb = VERB_REPORT;
    if (options->display.width == 0)
        options->display.width =
            has_terminal && size.ws_col ? MAX(size.ws_col, NARROWEST_REPORT) : REPORT_WIDTH;
    options->display.ascii = options->ascii_given || !locale_is_utf8();
}

static int write_about_tprof(const struct options *options)
{
    struct error error;

    if (options->help)
        help_write(options);
    else if (options->help_keys)
        tui_write_keys(stdout);
    else
        puts(PACKAGE_STRING);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return EXIT_SUCCESS;
    output_fail(&(struct output){.path = "-"}, errno, &error);
    return message_failure(&error);
}

static int refuse_usage(const struct options *options, const struct error *error)
{
    message("%s", error->message);
    fprintf(stderr, _("Usage: %s\nTry 'tprof --help' for examples.\n"),
            verb_rows[options->verb].usage);
    return EXIT_USAGE;
}

static bool fill_profile(struct run_state *run)
{
    if (!options_sample(run->options))
        return files_load(run);
    return run->options->flight.keep ? flight_loop_run(run) : sampling_run(run);
}

static int run_command(const struct options *options)
{
    struct run_state run;

    run_init(&run, options);

    const bool done = files_examine(&run) && files_load_base(&run) &&
                      (run.quit || fill_profile(&run)) && run_finish(&run);
    run_free(&run);
    return done && !error_is_set(&run.error) ? run.status : message_failure(&run.error);
}

static int choose_and_run(struct options *options)
{
    struct error error;

    if (!process_list_choose(options->display, &options->sampling.selection, &error))
        return message_failure(&error);
    return options_attach(options) ? run_command(options) : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    struct options options;
    struct error error;
    int status;

    if (argc > 1 && strcmp(argv[1], "--complete") == 0) {
        help_complete(argc - 2, argv + 2);
        return EXIT_SUCCESS;
    }
    set_language(false);
    if (!parser_read(&options, argc, argv, &error)) {
        status = refuse_usage(&options, &error);
    } else if (options.help || options.help_keys || options.version) {
        status = write_about_tprof(&options);
    } else {
        set_language(options.ascii_given);
        fit_to_terminal(&options);
        status = options.lists_processes ? choose_and_run(&options) : run_command(&options);
    }
    options_free(&options);
    return status;
}
