#include "views/draw/display.h"

const char *display_glyph(const struct display *display, enum glyph glyph)
{
    static const char *const glyphs[][2] = {
        [GLYPH_OPEN] = {"▾", "-"},       [GLYPH_CLOSED] = {"▸", "+"},
        [GLYPH_CALLS] = {"›", ">"},      [GLYPH_CALLED_BY] = {"‹", "<"},
        [GLYPH_ELLIPSIS] = {"…", "..."}, [GLYPH_TIMES] = {"×", "x"},
        [GLYPH_AT_LEAST] = {"≥", ">="},  [GLYPH_EDGE] = {"│", "|"},
        [GLYPH_RULE] = {"─", "-"},       [GLYPH_NARROW] = {"░", ":"},
        [GLYPH_DOT] = {"·", "|"},        [GLYPH_BECOMES] = {"→", "->"},
        [GLYPH_POINTER] = {"▼", "v"},    [GLYPH_UP] = {"↑", "^"},
        [GLYPH_DOWN] = {"↓", "v"},
    };

    return glyphs[glyph][display->ascii];
}

const char *display_bar_cell(const struct display *display, unsigned eighths)
{
    static const char *const cells[][8] = {
        {"▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"},
        {".", ".", ".", "=", "=", "=", "#", "#"},
    };

    return cells[display->ascii][eighths - 1];
}

const char *display_level_cell(const struct display *display, unsigned eighths)
{
    static const char *const cells[][8] = {
        {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"},
        {"_", "_", "-", "-", "=", "=", "#", "#"},
    };

    return cells[display->ascii][eighths - 1];
}
