#include "cli/choices.h"

#include "base/buffer.h"
#include "base/i18n.h"

#include <ctype.h>
#include <sys/param.h>

enum { LONGEST_WORD = 40 };

/* Insertions, deletions, changes and swaps of neighbours. */
static size_t distance(const char *a, const char *b)
{
    const size_t rows = strnlen(a, LONGEST_WORD), columns = strnlen(b, LONGEST_WORD);
    size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};

    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            const size_t change =
                cost[i - 1][j - 1] + (tolower((unsigned char)a[i - 1]) != b[j - 1]);
            cost[i][j] = MIN(change, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[rows][columns];
}

const char *choices_nearest(choices *list, const char *word)
{
    const char *nearest = NULL, *choice;
    size_t least = MIN(strlen(word) / 3, 2) + 2;

    for (size_t i = 0; (choice = list(i)); i++) {
        size_t apart = distance(word, choice);
        if (strlen(word) >= 3 && (strstr(choice, word) || strstr(word, choice) == word))
            apart = MIN(apart, 1);
        if (apart < least) {
            least = apart;
            nearest = choice;
        }
    }
    return nearest;
}

int choices_find(choices *list, const char *word, const char *complaint, struct error *error)
{
    struct buffer all = {0};
    const char *choice;

    for (size_t i = 0; (choice = list(i)); i++)
        if (strcmp(choice, word) == 0)
            return (int)i;
    for (size_t i = 0; (choice = list(i)); i++)
        buffer_printf(&all, "%s%s", i ? ", " : "", choice);
    choice = choices_nearest(list, word);
    if (choice)
        error_format(error, _("%s '%s'; did you mean '%s'? The choices are: %s"), complaint, word,
                     choice, buffer_text(&all));
    else
        error_format(error, _("%s '%s'; the choices are: %s"), complaint, word, buffer_text(&all));
    buffer_free(&all);
    return -1;
}
