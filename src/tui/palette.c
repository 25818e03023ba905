#include "tui/palette.h"

enum { OWN = OWN_COLOUR, BLACK = 0, RED, GREEN, YELLOW, BLUE, MAGENTA, CYAN, WHITE };

struct look {
    short text_256, paper_256, text_8, paper_8;
    unsigned in_colour, without_colour;
};

#define TEXT(of_256, of_8) \
    { \
        of_256, OWN, of_8, OWN, 0, 0 \
    }
#define BOX(of_256, of_8) \
    { \
        BLACK, of_256, BLACK, of_8, 0, 0 \
    }

#define SHADES(a, b, c, d, of_8) BOX(a, of_8), BOX(b, of_8), BOX(c, of_8), BOX(d, of_8)

static const struct look looks[INK_COUNT + 1] = {
    [INK_PLAIN] = TEXT(OWN, OWN),
    [INK_DIM] = {244, OWN, OWN, OWN, 0, 0},
    [INK_BOLD] = {OWN, OWN, OWN, OWN, EMPHASIS_BOLD, EMPHASIS_BOLD},
    [INK_TITLE] = {166, OWN, RED, OWN, EMPHASIS_BOLD, EMPHASIS_BOLD},
    [INK_WARNING] = {166, OWN, RED, OWN, 0, EMPHASIS_BOLD},
    [INK_MATCH] = {16, 213, BLACK, MAGENTA, EMPHASIS_UNDERLINE, EMPHASIS_BOLD | EMPHASIS_UNDERLINE},
    [INK_BAR] = TEXT(172, RED),
    [INK_KERNEL] = TEXT(32, CYAN),
    [INK_MORE] = {160, OWN, RED, OWN, EMPHASIS_BOLD, EMPHASIS_BOLD},
    [INK_LESS] = {33, OWN, CYAN, OWN, EMPHASIS_BOLD, EMPHASIS_BOLD},
    [INK_RUNNING] = TEXT(34, GREEN),
    [INK_RUNNABLE] = TEXT(33, CYAN),
    [INK_DISK] = TEXT(166, RED),
    [INK_SLEEPING] = TEXT(244, OWN),
    [INK_STOPPED] = TEXT(133, MAGENTA),
    [INK_SCRIPT] = TEXT(30, GREEN),
    [INK_MEMORY] = TEXT(98, MAGENTA),
    [INK_BOX_MATCH] = {16, 213, BLACK, MAGENTA, EMPHASIS_UNDERLINE,
                       EMPHASIS_BOLD | EMPHASIS_UNDERLINE},
    [INK_BOX_NEUTRAL] = SHADES(252, 248, 254, 250, WHITE),
    [INK_BOX_KERNEL] = SHADES(110, 153, 117, 111, CYAN),
    [INK_BOX_INLINED] = SHADES(187, 144, 230, 186, WHITE),
    [INK_BOX_JIT] = SHADES(114, 157, 150, 78, GREEN),
    [INK_BOX_SCRIPT] = SHADES(116, 159, 80, 122, GREEN),
    [INK_BOX_USER] = SHADES(215, 222, 209, 179, YELLOW),
    [INK_BOX_NAME] = BOX(215, YELLOW),
    BOX(114, GREEN),
    BOX(110, CYAN),
    BOX(210, RED),
    BOX(186, WHITE),
    BOX(80, CYAN),
    BOX(146, GREEN),
    BOX(180, YELLOW),
    [INK_BOX_MORE] = BOX(224, YELLOW),
    BOX(217, RED),
    BOX(203, RED),
    [INK_BOX_LESS] = BOX(189, CYAN),
    BOX(153, CYAN),
    BOX(75, CYAN),
    [INK_COUNT] = {15, BLUE, WHITE, BLUE, EMPHASIS_BOLD, 0},
};

struct shade palette_shade(enum ink ink, int colours)
{
    const struct look *look = &looks[ink];

    if (colours >= 256)
        return (struct shade){look->text_256, look->paper_256, look->in_colour};
    if (colours >= 8)
        return (struct shade){look->text_8, look->paper_8,
                              look->in_colour | (ink == INK_DIM ? EMPHASIS_DIM : 0)};
    return (struct shade){OWN, OWN, look->without_colour};
}
