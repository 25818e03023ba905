#include "tui/terminal.h"

#include "base/i18n.h"
#include "base/interrupt.h"
#include "base/units.h"
#include "tui/palette.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <unistd.h>

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <fcntl.h>

enum { ESCAPE_DELAY_MS = 25, CLIPBOARD_BYTES = 74000 };

/* Curses has one screen, and the exit and crash handlers must reach it. */
static struct {
    SCREEN *screen;
    WINDOW *kept;
    FILE *keys;
    int colours;
    attr_t attributes[INK_COUNT + 1];
    sigset_t mask; /* from before, and for while waiting */
    atomic_uint rows, columns;
    atomic_bool repaint_due;
} terminal;

/* Curses notices a resize as it takes a key or shows the screen. */
static void note_size(void)
{
    terminal.rows = (unsigned)LINES;
    terminal.columns = (unsigned)COLS;
}

static void restore(void)
{
    interrupt_begin_write();
    if (terminal.screen && !isendwin())
        endwin();
    interrupt_end_write();
}

static void restore_and_crash(int number)
{
    restore(); /* NOLINT(bugprone-signal-handler): the process is lost either way */
    raise(number);
}

static void restore_on_every_way_out(void)
{
    static const int crashes[] = {SIGABRT, SIGBUS,  SIGFPE,  SIGILL, SIGSEGV,
                                  SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};
    const struct sigaction handling = {.sa_handler = restore_and_crash,
                                       .sa_flags = (int)SA_RESETHAND};

    atexit(restore);
    for (size_t i = 0; i < COUNT_OF(crashes); i++) {
        struct sigaction present;
        if (sigaction(crashes[i], NULL, &present) == 0 && present.sa_handler == SIG_DFL)
            sigaction(crashes[i], &handling, NULL);
    }
}

static void choose_colours(void)
{
    const char *refused = getenv("NO_COLOR");
    const bool wanted =
        !(refused && *refused) && has_colors() && start_color() == OK && use_default_colors() == OK;

    terminal.colours = wanted && COLOR_PAIRS > INK_COUNT + 1 ? COLORS : 0;
    if (terminal.colours > 256)
        terminal.colours = 8; /* direct colour, where the numbers are no palette */
    for (enum ink ink = 0; ink <= INK_COUNT; ink++) {
        const struct shade shade = palette_shade(ink, terminal.colours);
        attr_t *attributes = &terminal.attributes[ink];
        *attributes = (shade.emphasis & EMPHASIS_BOLD ? A_BOLD : 0) |
                      (shade.emphasis & EMPHASIS_DIM ? A_DIM : 0) |
                      (shade.emphasis & EMPHASIS_UNDERLINE ? A_UNDERLINE : 0);
        if (shade.text != OWN_COLOUR && init_pair((short)(ink + 1), shade.text, shade.paper) == OK)
            *attributes |= (attr_t)COLOR_PAIR(ink + 1);
    }
}

static bool start_curses(struct error *error)
{
    const char *type = getenv("TERM");

    terminal.keys = fopen("/dev/tty", "re");
    if (!terminal.keys)
        return FAIL(error,
                    _("cannot take keys from /dev/tty: %s; 'tprof report' needs no terminal"),
                    strerror(errno));
    terminal.screen = newterm(NULL, stdout, terminal.keys);
    if (terminal.screen && tigetstr("cup"))
        return true;
    return FAIL(error, _("cannot draw on a terminal of type '%s'; set TERM, or use 'tprof report'"),
                type ? type : "");
}

bool terminal_open(struct display *display, struct error *error)
{
    sigset_t resize;

    /* A resize then arrives only inside ppoll, and cannot slip in just before it. */
    sigemptyset(&resize);
    sigaddset(&resize, SIGWINCH);
    pthread_sigmask(SIG_BLOCK, &resize, &terminal.mask);
    if (!interrupt_catch(error) || !start_curses(error)) {
        terminal_close();
        return false;
    }
    restore_on_every_way_out();
    cbreak();
    noecho();
    nonl();
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    idlok(stdscr, TRUE);
    typeahead(-1);
    set_escdelay(ESCAPE_DELAY_MS);
    mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
    mouseinterval(0);
    choose_colours();
    note_size();
    display->colour = terminal.colours >= 8;
    /* The console's font and DEC's terminals lack the symbols, whatever the locale says. */
    display->ascii |= span_starts_with(span_of(termname()), "linux") ||
                      span_starts_with(span_of(termname()), "vt");
    return true;
}

void terminal_close(void)
{
    restore();
    if (terminal.kept)
        delwin(terminal.kept);
    if (terminal.screen)
        delscreen(terminal.screen);
    if (terminal.keys)
        fclose(terminal.keys);
    terminal.kept = NULL;
    terminal.screen = NULL;
    terminal.keys = NULL;
    pthread_sigmask(SIG_SETMASK, &terminal.mask, NULL);
}

unsigned terminal_rows(void)
{
    return terminal.rows;
}

unsigned terminal_columns(void)
{
    return terminal.columns;
}

enum wake terminal_wait(int descriptor, int64_t timeout)
{
    const struct timespec limit = {timeout / NS_PER_SECOND, timeout % NS_PER_SECOND};
    struct pollfd sources[] = {{interrupt_descriptor(), POLLIN, 0},
                               {fileno(terminal.keys), POLLIN, 0},
                               {descriptor, POLLIN, 0}};
    const int ready =
        ppoll(sources, COUNT_OF(sources), timeout < 0 ? NULL : &limit, &terminal.mask);

    if (interrupt_signal() || (sources[1].revents & (POLLHUP | POLLERR | POLLNVAL)))
        return WAKE_END;
    if (ready < 0 || sources[1].revents)
        return WAKE_KEYS;
    return ready ? WAKE_DESCRIPTOR : WAKE_TIMEOUT;
}

static struct key take_mouse(void)
{
    MEVENT event;

    if (getmouse(&event) != OK || event.x < 0 || event.y < 0)
        return (struct key){.code = KEY_CODE_OTHER};
    if (event.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED))
        return (struct key){.code = event.bstate & BUTTON4_PRESSED ? KEY_CODE_WHEEL_UP
                                                                   : KEY_CODE_WHEEL_DOWN};
    return (struct key){event.bstate & BUTTON1_PRESSED ? KEY_CODE_CLICK : KEY_CODE_OTHER,
                        (unsigned)event.y, (unsigned)event.x};
}

static int code_of_function_key(wint_t key)
{
    static const struct {
        wint_t curses;
        int code;
    } codes[] = {
        {KEY_UP, KEY_CODE_UP},         {KEY_DOWN, KEY_CODE_DOWN},
        {KEY_LEFT, KEY_CODE_LEFT},     {KEY_RIGHT, KEY_CODE_RIGHT},
        {KEY_PPAGE, KEY_CODE_PAGE_UP}, {KEY_NPAGE, KEY_CODE_PAGE_DOWN},
        {KEY_HOME, KEY_CODE_HOME},     {KEY_END, KEY_CODE_END},
        {KEY_DC, KEY_CODE_DELETE},     {KEY_BTAB, KEY_CODE_BACK_TAB},
        {KEY_F(1), KEY_CODE_F1},       {KEY_RESIZE, KEY_CODE_RESIZE},
        {KEY_ENTER, KEY_CODE_ENTER},   {KEY_BACKSPACE, KEY_CODE_BACKSPACE},
    };

    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (codes[i].curses == key)
            return codes[i].code;
    return KEY_CODE_OTHER;
}

bool terminal_take_key(struct key *key)
{
    wint_t typed;
    const int kind = get_wch(&typed);

    note_size();
    if (kind == ERR)
        return false;
    if (kind == KEY_CODE_YES)
        *key =
            typed == KEY_MOUSE ? take_mouse() : (struct key){.code = code_of_function_key(typed)};
    else
        *key = (struct key){.code = typed == '\n'   ? KEY_CODE_ENTER
                                    : typed == '\b' ? KEY_CODE_BACKSPACE
                                                    : (int)typed};
    return true;
}

void terminal_clear(void)
{
    erase();
}

static attr_t attributes_of(enum ink ink, bool cursor)
{
    if (!cursor)
        return terminal.attributes[ink];
    if (ink >= INK_BOX_MATCH && terminal.colours >= 8)
        return terminal.attributes[INK_COUNT] | (terminal.attributes[ink] & A_UNDERLINE);
    return A_REVERSE | (terminal.attributes[ink] & A_UNDERLINE);
}

void terminal_draw(unsigned row, const struct line *line)
{
    bool whole = line->selected;
    size_t begin = 0;

    for (uint32_t i = 0; i < line->runs.count; i++)
        whole &= !line->runs.items[i].cursor;
    move((int)row, 0);
    for (uint32_t i = 0; i < line->runs.count; i++) {
        const struct run run = line->runs.items[i];
        const bool is_bar = run.ink == INK_BAR || (run.ink >= INK_RUNNING && run.ink <= INK_MEMORY);
        attrset((int)attributes_of(run.ink, run.cursor || (whole && !is_bar)));
        addnstr(line->text.data + begin, (int)(run.end - begin));
        begin = run.end;
    }
    if (whole && line->width == 0)
        addch(' ' | A_REVERSE);
    attrset(A_NORMAL);
}

void terminal_keep(void)
{
    if (terminal.kept)
        delwin(terminal.kept);
    terminal.kept = dupwin(stdscr);
}

void terminal_draw_kept(void)
{
    if (terminal.kept)
        copywin(terminal.kept, stdscr, 0, 0, 0, 0, MIN(getmaxy(terminal.kept), LINES) - 2,
                MIN(getmaxx(terminal.kept), COLS) - 1, FALSE);
}

/* The lock on standard output keeps the bytes of terminal_copy apart from these. */
void terminal_show(int caret_column)
{
    interrupt_begin_write();
    flockfile(stdout);
    if (atomic_exchange(&terminal.repaint_due, false))
        clearok(curscr, TRUE);
    leaveok(stdscr, caret_column < 0);
    curs_set(caret_column >= 0);
    if (caret_column >= 0)
        move(LINES - 1, caret_column);
    refresh();
    note_size();
    funlockfile(stdout);
    interrupt_end_write();
}

uint64_t terminal_bytes_sent(void)
{
    const int descriptor = open("/proc/thread-self/io", O_RDONLY | O_CLOEXEC);
    char text[256];
    const ssize_t length = descriptor < 0 ? 0 : read(descriptor, text, sizeof text);
    struct span rest = {text, length > 0 ? (size_t)length : 0}, first_line;
    uint64_t bytes = 0;

    if (descriptor >= 0)
        close(descriptor);
    if (span_take_until(&rest, '\n', &first_line) && span_take_prefix(&rest, "wchar: "))
        span_take_unsigned(&rest, 10, &bytes);
    return bytes;
}

void terminal_repaint(void)
{
    terminal.repaint_due = true;
}

/* OSC 52, which works through ssh; its text is base64. */
bool terminal_copy(struct span text)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

    if (text.length > CLIPBOARD_BYTES)
        return false;
    interrupt_begin_write();
    flockfile(stdout);
    fputs("\033]52;c;", stdout);
    for (; text.length; text = span_skip(text, 3)) {
        unsigned char bytes[3] = {0};
        memcpy(bytes, text.data, span_head(text, 3).length);
        const unsigned group = (unsigned)bytes[0] << 16 | (unsigned)bytes[1] << 8 | bytes[2];
        for (size_t i = 0; i < 4; i++)
            putchar(i <= text.length ? digits[group >> (18 - 6 * i) & 63] : '=');
    }
    fputs("\a", stdout);
    fflush(stdout);
    funlockfile(stdout);
    interrupt_end_write();
    return true;
}
