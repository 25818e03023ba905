#include "cli/help.h"

#include "base/i18n.h"
#include "base/text.h"
#include "cli/option_table.h"
#include "import/import.h"

enum { HELP_COLUMN = 29, HELP_WIDTH = 79 };

static void write_entry(const char *term, const char *meaning)
{
    struct span rest = span_of(meaning);

    printf("  %-*s", HELP_COLUMN - 2, term);
    for (int indent = 0; rest.length; indent = HELP_COLUMN) {
        const struct span line = span_trim_end(text_take_line(&rest, HELP_WIDTH - HELP_COLUMN));
        printf("%*s%.*s\n", indent, "", SPAN_ARGS(line));
    }
}

static void write_options(unsigned verbs)
{
    static const char *const titles[OPTION_GROUP_COUNT] = {
        N_("Source:"),
        N_("Sampling:"),
        N_("Flight recorder, for record:"),
        N_("Query; transforms apply in the order given:"),
        N_("Output:"),
        N_("Other:")};
    enum option_group group = OPTION_GROUP_COUNT;
    const struct option_row *row;

    for (size_t i = 0; (row = option_row_at(i)); i++) {
        char letter[] = "    ", term[64];
        if (!(row->verbs & verbs))
            continue;
        if (row->group != group)
            printf("\n%s\n", _(titles[row->group]));
        group = row->group;
        if (row->letter)
            snprintf(letter, sizeof letter, "-%c, ", row->letter);
        snprintf(term, sizeof term, "%s--%s %s", letter, row->name,
                 row->argument ? row->argument : "");
        write_entry(term, _(row->help));
    }
}

static void write_lists(unsigned verbs)
{
    if (verbs & (1U << VERB_VIEW | 1U << VERB_REPORT)) {
        printf("\n%s\n", _("Views:"));
        for (size_t i = 0; view_type_at(i); i++)
            write_entry(view_type_at(i)->name, _(view_type_at(i)->description));
    }
    if (verbs & 1U << VERB_EXPORT) {
        printf("\n%s\n", _("Export formats:"));
        for (size_t i = 0; export_at(i); i++)
            write_entry(export_at(i)->name, _(export_at(i)->description));
    }
    if (verbs != 1U << VERB_RECORD) {
        printf("\n%s\n", _("Input formats, told by their content, also through gzip, zstd or xz:"));
        for (size_t i = 0; import_format_name(i); i++)
            write_entry(import_format_name(i), import_format_description(i));
    }
}

void help_write(const struct options *options)
{
    const unsigned verbs = options->verb_given ? 1U << options->verb : ~0U;

    printf("%s\n", _("Usage:"));
    for (enum verb verb = 0; verb < VERB_COUNT; verb++)
        if (verbs & 1U << verb)
            printf("  %s\n      %s\n", verb_rows[verb].usage, _(verb_rows[verb].summary));
    printf("\n%s\n", _("A SOURCE is FILE... (merged; - is standard input), -p PID, -p NAME,\n"
                       "--cgroup CGROUP, --all, or -- COMMAND...\n"
                       "A REGEX is PCRE2, and ignores case unless it holds a capital."));
    printf("\n%s\n", _("Examples:"));
    for (enum verb verb = 0; verb < VERB_COUNT; verb++)
        if (verbs & 1U << verb)
            fputs(_(verb_rows[verb].examples), stdout);
    write_options(verbs);
    write_lists(verbs);
}

static const struct option_row *row_with_value(const char *word)
{
    const struct option_row *row;

    for (size_t i = 0; (row = option_row_at(i)); i++) {
        const bool is_long = strncmp(word, "--", 2) == 0 && strcmp(word + 2, row->name) == 0;
        const bool is_short =
            row->letter && word[0] == '-' && word[1] == row->letter && word[2] == '\0';
        if (row->argument && (is_long || is_short))
            break;
    }
    return row;
}

static void complete_value(const struct option_row *row)
{
    static const char *const by_shell[][2] = {
        {"FILE", ":files"}, {"DIR", ":folders"}, {"PID", ":pids"}, {"CGROUP", ":cgroups"}};

    for (size_t i = 0; row->values && row->values(i); i++)
        puts(row->values(i));
    for (size_t i = 0; i < COUNT_OF(by_shell); i++)
        if (strcmp(row->argument, by_shell[i][0]) == 0)
            puts(by_shell[i][1]);
}

void help_complete(int count, char *const *words)
{
    const struct option_row *row = count ? row_with_value(words[count - 1]) : NULL;
    enum verb given = VERB_VIEW;

    for (int i = 0; i < count; i++) {
        if (strcmp(words[i], "--") == 0) {
            puts(i == count - 1 ? ":commands" : ":files");
            return;
        }
    }
    if (row) {
        complete_value(row);
        return;
    }
    for (enum verb verb = 0; verb < VERB_COUNT; verb++) {
        if (count == 0)
            puts(verb_rows[verb].name);
        else if (strcmp(words[0], verb_rows[verb].name) == 0)
            given = verb;
    }
    for (size_t i = 0; (row = option_row_at(i)); i++) {
        if (row->verbs & 1U << given)
            printf("--%s\n", row->name);
        if (row->verbs & 1U << given && row->letter)
            printf("-%c\n", row->letter);
    }
    puts(":files");
}
