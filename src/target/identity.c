#include "target/identity.h"

#include "base/span.h"

#include <fcntl.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { START_TIME_FIELD = 22, EFFECTIVE_ID_FIELD = 2, ROOM = 8192 };

/* The text is empty on failure. */
static const char *read_file(pid_t tid, const char *name, char room[static ROOM])
{
    snprintf(room, ROOM, "/proc/%d/%s", tid, name);

    const int descriptor = open(room, O_RDONLY | O_CLOEXEC);
    const ssize_t count = descriptor < 0 ? 0 : read(descriptor, room, ROOM - 1);

    if (descriptor >= 0)
        close(descriptor);
    room[count > 0 ? count : 0] = '\0';
    return room;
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

static time_t start_time(const char *stat)
{
    const char *name_end = strrchr(stat, ')'); /* of the second field */
    struct timespec uptime;

    if (!name_end || clock_gettime(CLOCK_BOOTTIME, &uptime) != 0)
        return time(NULL);

    const uint64_t ticks = number_in(name_end + 1, START_TIME_FIELD - 2, 0);
    return time(NULL) - uptime.tv_sec + (time_t)ticks / sysconf(_SC_CLK_TCK);
}

bool identity_read(pid_t tid, struct identity *identity)
{
    char room[ROOM];
    const char *status = read_file(tid, "status", room);
    const bool exists = status[0] != '\0';

    identity->inner_id = (pid_t)number_in(after(status, "\nNSpid:"), UINT32_MAX, (uint64_t)tid);
    identity->user = (uid_t)number_in(after(status, "\nUid:"), EFFECTIVE_ID_FIELD, geteuid());
    identity->started_at = start_time(read_file(tid, "stat", room));
    return exists;
}
