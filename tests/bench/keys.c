/*
 * Runs a command on an 80x24 terminal and times its answers to keys.
 *
 *     keys STEP... -- COMMAND...
 *
 * A step is NAME=KEYS, and prints "NAME SECONDS BYTES" for the slowest and the largest answer to
 * one of those keys, in a command that is otherwise idle. With no keys it watches, and prints the
 * bytes a second.
 */
#include "base/span.h"
#include "base/units.h"

#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

enum { QUIET_MS = 40, ANSWER_MS = 1000, LOAD_MS = 30000, WATCH_SECONDS = 10 };

struct answer {
    int64_t ended; /* when its last byte came */
    size_t bytes;
    bool has_footer;
};

static struct answer take_answer(int terminal, int patience_ms)
{
    struct pollfd source = {terminal, POLLIN, 0};
    struct answer answer = {0};
    char bytes[65536];

    for (ssize_t count; poll(&source, 1, answer.bytes ? QUIET_MS : patience_ms) > 0 &&
                        (count = read(terminal, bytes, sizeof bytes)) > 0;) {
        answer.ended = units_now();
        answer.bytes += (size_t)count;
        answer.has_footer |= span_find((struct span){bytes, (size_t)count}, " help") != NULL;
    }
    return answer;
}

/* A slow key is first answered by a notice, so this goes on until the command's clock stands. */
static struct answer take_whole_answer(int terminal, clockid_t cpu)
{
    struct answer whole = take_answer(terminal, ANSWER_MS);

    for (int64_t before = 0; units_clock(cpu) - before > NS_PER_MS;) {
        before = units_clock(cpu);

        const struct answer more = take_answer(terminal, QUIET_MS);
        whole.ended = MAX(whole.ended, more.ended);
        whole.bytes += more.bytes;
    }
    return whole;
}

static void time_keys(int terminal, clockid_t cpu, struct span name, struct span keys)
{
    int64_t slowest = 0;
    size_t largest = 0;

    for (size_t i = 0; i < keys.length; i++) {
        const int64_t began = units_now();
        if (write(terminal, &keys.data[i], 1) != 1)
            exit(EXIT_FAILURE);
        const struct answer answer = take_whole_answer(terminal, cpu);
        slowest = MAX(slowest, answer.ended - began);
        largest = MAX(largest, answer.bytes);
    }
    printf("%.*s %s %zu\n", SPAN_ARGS(name), units_exact(slowest, 9).text, largest);
}

static void watch(int terminal, struct span name)
{
    size_t bytes = 0;

    for (const int64_t end = units_now() + WATCH_SECONDS * NS_PER_SECOND; units_now() < end;)
        bytes += take_answer(terminal, QUIET_MS).bytes;
    printf("%.*s 0 %zu\n", SPAN_ARGS(name), bytes / WATCH_SECONDS);
}

int main(int argc, char **argv)
{
    const struct winsize size = {.ws_row = 24, .ws_col = 80};
    int dashes = 1, terminal;
    clockid_t cpu;

    while (dashes < argc && strcmp(argv[dashes], "--") != 0)
        dashes++;
    if (dashes + 1 >= argc)
        return EXIT_FAILURE;

    const pid_t child = forkpty(&terminal, NULL, NULL, &size);
    if (child == 0)
        execvp(argv[dashes + 1], argv + dashes + 1);
    if (child <= 0 || clock_getcpuclockid(child, &cpu) != 0)
        return EXIT_FAILURE;
    for (struct answer answer = {0}; !answer.has_footer;)
        if ((answer = take_answer(terminal, LOAD_MS)).bytes == 0)
            return EXIT_FAILURE;
    for (int i = 1; i < dashes; i++) {
        struct span keys = span_of(argv[i]), name = keys;
        if (span_take_until(&keys, '=', &name) && keys.length)
            time_keys(terminal, cpu, name, keys);
        else
            watch(terminal, name);
    }
    kill(child, SIGTERM);
    take_answer(terminal, ANSWER_MS);
    return waitpid(child, NULL, 0) == child ? EXIT_SUCCESS : EXIT_FAILURE;
}
