#include "tui/progress.h"

#include "base/i18n.h"
#include "base/text.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#define DELAY (NS_PER_SECOND / 2)
#define PERIOD (NS_PER_SECOND / 10)
#define ERASE_LINE "\r\033[K"

enum { NAME_WIDTH = 30 };

static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};

/* The signal handlers must reach these. */
static int keys = -1;
static struct termios modes;
static struct sigaction dispositions[COUNT_OF(signals)];
static void (*exit_on_q)(void);

static void give_back(void)
{
    if (keys < 0)
        return;
    tcsetattr(keys, TCSANOW, &modes);
    close(keys);
    keys = -1;
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaction(signals[i], &dispositions[i], NULL);
}

static void give_back_and_pass_on(int number)
{
    (void)!write(STDERR_FILENO, ERASE_LINE, sizeof ERASE_LINE - 1);
    give_back();
    raise(number);
}

static void exit_if_q(int number)
{
    const int saved = errno;

    (void)number;
    for (char key; read(keys, &key, 1) == 1;) {
        if (key != 'q')
            continue;
        (void)!write(STDERR_FILENO, ERASE_LINE, sizeof ERASE_LINE - 1);
        give_back();
        exit_on_q();
    }
    errno = saved;
}

/* After its last read a reader may still work for long, and calls nobody, so keys interrupt it. */
static void let_keys_interrupt(void (*exit_now)(void))
{
    exit_on_q = exit_now;
    sigaction(SIGIO, &(struct sigaction){.sa_handler = exit_if_q, .sa_flags = SA_RESTART}, NULL);
    if (fcntl(keys, F_SETOWN, getpid()) == 0)
        fcntl(keys, F_SETFL, O_NONBLOCK | O_ASYNC);
}

/* A pager further down a pipe has the better claim to the keys. */
static void take_keys(void)
{
    const struct sigaction handling = {.sa_handler = give_back_and_pass_on};
    struct stat out;

    if (fstat(STDOUT_FILENO, &out) != 0 || S_ISFIFO(out.st_mode) ||
        tcgetattr(STDERR_FILENO, &modes) != 0)
        return;
    keys = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (keys < 0)
        return;
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaction(signals[i], &handling, &dispositions[i]);
    atexit(give_back);

    struct termios immediate = modes;
    immediate.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    tcsetattr(keys, TCSANOW, &immediate);
}

static void draw(const char *name, uint64_t done, uint64_t size)
{
    struct buffer shown = {0};

    text_add_printable(&shown, text_tail(span_of(name), NAME_WIDTH), MB_CUR_MAX == 1);
    fputs(ERASE_LINE, stderr);
    if (size)
        fprintf(stderr, _("Loading %s: %.0f%% of %s"), buffer_text(&shown),
                100 * (double)done / (double)size, units_bytes((double)size).text);
    else
        fprintf(stderr, _("Loading %s: %s"), buffer_text(&shown), units_bytes((double)done).text);
    if (keys >= 0)
        fprintf(stderr, "  (%s)", _("q quits"));
    buffer_free(&shown);
}

bool progress_update(struct progress *progress, const char *name, uint64_t done, uint64_t size)
{
    const int64_t now = units_now();
    char key;

    /* Until input comes, the terminal may be someone else's, such as ssh's for a password. */
    if (done == 0 && size == 0)
        return true;
    if (!progress->began)
        progress->began = now;
    if (now - progress->began >= DELAY && now - progress->drawn >= PERIOD &&
        tcgetpgrp(STDERR_FILENO) == getpgrp()) {
        if (!progress->drawn)
            take_keys();
        progress->drawn = now;
        draw(name, done, size);
    }
    if (keys >= 0 && size > 0 && done == size)
        let_keys_interrupt(progress->exit_now);
    return keys < 0 || read(keys, &key, 1) != 1 || key != 'q';
}

int progress_descriptor(void)
{
    return keys;
}

void progress_end(struct progress *progress)
{
    if (progress->drawn)
        fputs(ERASE_LINE, stderr);
    give_back();
    progress->began = progress->drawn = 0;
}
