#include "cli/parser.h"

#include "base/i18n.h"
#include "cli/option_table.h"

#include <getopt.h>
#include <unistd.h>

enum { MOST_OPTIONS = 96, FIRST_LONG_CODE = 256, NOT_AN_OPTION = 1 };

struct parser {
    struct option longs[MOST_OPTIONS + 1];
    char letters[2 * MOST_OPTIONS + 3];
    bool given[MOST_OPTIONS];
    bool after_base; /* the last words were --base FILE, after other files */
};

static void prepare(struct parser *parser)
{
    const struct option_row *row;
    char *letters = stpcpy(parser->letters, "-:");

    for (int i = 0; i < MOST_OPTIONS && (row = option_row_at((size_t)i)); i++) {
        parser->longs[i] = (struct option){
            row->name, row->argument ? required_argument : no_argument, NULL, FIRST_LONG_CODE + i};
        if (row->letter)
            *letters++ = row->letter;
        if (row->letter && row->argument)
            *letters++ = ':';
    }
}

/* The row that a word names in full. Abbreviations would break as options are added. */
static int find_row(const char *word, int letter, struct error *error)
{
    const struct option_row *row;
    char name[64];

    if (word[1] != '-') {
        for (int i = 0; (row = option_row_at((size_t)i)); i++)
            if (row->letter == letter)
                return i;
    }
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word + strspn(word, "-"), "="),
             word + strspn(word, "-"));
    for (int i = 0; word[1] == '-' && (row = option_row_at((size_t)i)); i++)
        if (strcmp(row->name, name) == 0)
            return i;

    const char *nearest = strlen(name) > 1 ? choices_nearest(option_names, name) : NULL;
    if (nearest)
        error_format(error, _("unknown option '%s'; did you mean '--%s'?"), word, nearest);
    else
        error_format(error, _("unknown option '%s'"), word);
    return -1;
}

static bool take_option(struct options *options, struct parser *parser, const char *word, int code,
                        struct error *error)
{
    const bool faulty = code == '?' || code == ':';
    const int index = find_row(word, faulty ? optopt : code, error);

    if (index < 0)
        return false;

    const struct option_row *row = option_row_at((size_t)index);
    if (faulty && row->argument)
        return FAIL(error, _("%s needs a value: %s"), word, row->argument);
    if (faulty)
        return FAIL(error, _("--%s takes no value"), row->name);
    parser->given[index] = true;
    parser->after_base = strcmp(row->name, "base") == 0 && options->files.count > 0;
    return row->take(options, row->argument ? optarg : NULL, row->variant, error);
}

static bool take_word(struct options *options, const struct parser *parser, const char *word,
                      struct error *error)
{
    const bool is_number = word[0] && !word[strspn(word, "0123456789")] && access(word, F_OK) != 0;

    /* This is what -p $(pgrep NAME) becomes. */
    if (is_number && options->sampling.selection.pids.count)
        return options_add_processes(options, word, error);
    if (is_number)
        return FAIL(error, _("there is no file %s; for the process, give -p %s"), word, word);
    /* This is what `new* --base old*` becomes. */
    if (parser->after_base)
        return FAIL(error,
                    _("which side is %s on? Put --base before each file of the base, and the "
                      "other files together"),
                    word);
    if (options->verb_given || options->files.count) {
        ARRAY_PUSH(&options->files, word);
        return true;
    }
    for (enum verb verb = 0; verb < VERB_COUNT; verb++) {
        if (strcmp(verb_rows[verb].name, word) == 0) {
            options->verb = verb;
            options->verb_given = true;
            return true;
        }
    }

    const bool may_be_verb = !strpbrk(word, "./") && strlen(word) > 2 && access(word, F_OK) != 0;
    const char *nearest = may_be_verb ? choices_nearest(verb_names, word) : NULL;
    if (nearest)
        return FAIL(error, _("'%s' is neither a command nor a file; did you mean '%s'?"), word,
                    nearest);
    if (may_be_verb && strcmp(word, "help") == 0)
        options->help = true;
    else
        ARRAY_PUSH(&options->files, word);
    return true;
}

static bool check_given(const struct options *options, const struct parser *parser,
                        struct error *error)
{
    const struct option_row *row;

    for (size_t i = 0; (row = option_row_at(i)); i++) {
        if (!parser->given[i])
            continue;
        if (!(row->verbs & 1U << options->verb))
            return FAIL(error, _("--%s is not an option of 'tprof %s'"), row->name,
                        verb_rows[options->verb].name);
        if (row->group == OPTIONS_FLIGHT && !options->flight.keep)
            return FAIL(error, _("--%s is for the flight recorder; give --keep SECONDS"),
                        row->name);
        if (row->group == OPTIONS_QUERY && options->verb == VERB_RECORD && !options->flight.keep)
            return FAIL(error, _("--%s is not an option of 'tprof record', except with --keep"),
                        row->name);
        if ((row->group == OPTIONS_SAMPLING || row->group == OPTIONS_FLIGHT) &&
            !options_sample(options))
            return FAIL(error,
                        _("--%s is for sampling, with -p PID or -- COMMAND, and not for files"),
                        row->name);
    }
    return true;
}

bool parser_read(struct options *options, int argc, char *const *argv, struct error *error)
{
    struct parser parser = {0};

    options_init(options);
    prepare(&parser);
    while (optind < argc) {
        const char *word = argv[optind];
        const int code = getopt_long(argc, argv, parser.letters, parser.longs, NULL);
        if (code == -1 && optind == argc)
            return FAIL(error, "%s", _("a command must follow --"));
        if (code == -1) {
            options->sampling.command = argv + optind;
            break;
        }
        if (!(code == NOT_AN_OPTION ? take_word(options, &parser, word, error)
                                    : take_option(options, &parser, word, code, error)))
            return false;
    }
    if (options->help || options->help_keys || options->version)
        return true;
    return options_check_source(options, error) && check_given(options, &parser, error) &&
           options_complete(options, error);
}
