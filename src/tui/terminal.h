/*
 * The terminal: the only file that knows curses. It is restored on every way out. One thread at a
 * time draws and takes keys; another may meanwhile ask for its size, a repaint or a copy.
 */
#ifndef TPROF_TUI_TERMINAL_H
#define TPROF_TUI_TERMINAL_H

#include "base/error.h"
#include "views/draw/display.h"
#include "views/draw/line.h"

#define CONTROL(letter) ((letter)&0x1f)

/* A key is a character, or one of these. */
enum {
    KEY_CODE_ENTER = '\r',
    KEY_CODE_ESCAPE = 0x1b,
    KEY_CODE_BACKSPACE = 0x7f,
    KEY_CODE_UP = 0x110000,
    KEY_CODE_DOWN,
    KEY_CODE_LEFT,
    KEY_CODE_RIGHT,
    KEY_CODE_PAGE_UP,
    KEY_CODE_PAGE_DOWN,
    KEY_CODE_HOME,
    KEY_CODE_END,
    KEY_CODE_DELETE,
    KEY_CODE_BACK_TAB,
    KEY_CODE_F1,
    KEY_CODE_RESIZE,
    KEY_CODE_CLICK,
    KEY_CODE_WHEEL_UP,
    KEY_CODE_WHEEL_DOWN,
    KEY_CODE_OTHER,
};

struct key {
    int code;
    unsigned row, column; /* of a click */
};

/* Takes keys from the controlling terminal, and fills in what the display can do. */
bool terminal_open(struct display *display, struct error *error);
void terminal_close(void);

unsigned terminal_rows(void);
unsigned terminal_columns(void);

enum wake { WAKE_TIMEOUT, WAKE_KEYS, WAKE_DESCRIPTOR, WAKE_END };

/* Waits for keys, a descriptor (or -1), a signal or a hang-up; a negative timeout is for ever. */
enum wake terminal_wait(int descriptor, int64_t timeout);

/* The next key that has already been typed. */
bool terminal_take_key(struct key *key);

/* Drawing goes to memory, and terminal_show sends only what changed. A column of -1 is no caret. */
void terminal_clear(void);
void terminal_draw(unsigned row, const struct line *line);
void terminal_show(int caret_column);

/* Remembers what has been drawn; and draws that again, but for its last row, as far as it fits. */
void terminal_keep(void);
void terminal_draw_kept(void);

/* All that this thread has written so far, which curses does not count; zero where unknown. */
uint64_t terminal_bytes_sent(void);

/* Sends all of the screen again at the next terminal_show. */
void terminal_repaint(void);

/* Asks the terminal to put text on the user's clipboard. False if it is too long for that. */
bool terminal_copy(struct span text);

#endif
