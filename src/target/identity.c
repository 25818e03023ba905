#include "target/identity.h"

#include "base/buffer.h"
#include "base/units.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { START_TIME_FIELD = 22 };

/* The text is empty on failure. */
static const char *read_file(pid_t tid, const char *name, struct buffer *text)
{
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/%s", tid, name);
    buffer_load(text, path);
    return buffer_text(text);
}

/* The number in the word at this position of the line, counted from 1, or in its last word. */
static uint64_t number_in(const char *line, unsigned position, uint64_t otherwise)
{
    struct span text = {line, strcspn(line, "\n")}, word = {0};
    uint64_t number;

    for (struct span next; position > 0 && span_take_word(&text, &next); position--)
        word = next;
    return span_take_unsigned(&word, 10, &number) ? number : otherwise;
}

static const char *after(const char *text, const char *key)
{
    const char *found = strstr(text, key);

    return found ? found + strlen(key) : "";
}

static int64_t start_time(const char *stat)
{
    const char *name_end = strrchr(stat, ')'); /* of the second field */
    const uint64_t ticks = name_end ? number_in(name_end + 1, START_TIME_FIELD - 2, 0) : 0;

    return units_clock(CLOCK_REALTIME) - units_clock(CLOCK_BOOTTIME) +
           (int64_t)ticks * (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
}

struct identity identity_unknown(pid_t tid)
{
    return (struct identity){.inner_id = tid, .owner = owner_of_process(span_of(""))};
}

bool identity_read(pid_t tid, struct identity *identity)
{
    struct buffer text = {0};
    const char *status = read_file(tid, "status", &text);
    const bool exists = status[0] != '\0';

    if (exists) {
        identity->inner_id = (pid_t)number_in(after(status, "\nNSpid:"), UINT32_MAX, (uint64_t)tid);
        identity->owner = owner_of_process(span_of(status));
        identity->started_at = start_time(read_file(tid, "stat", &text));
    }
    buffer_free(&text);
    return exists;
}
