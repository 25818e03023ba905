#include "tui/page.h"

#include "base/i18n.h"
#include "base/text.h"

#include <sys/param.h>

struct page_line {
    struct span text;
    size_t indent; /* of a line that continues an indented one */
};

struct page {
    struct footer *footer;
    struct buffer text;
    bool has_headings;
    ARRAY(struct page_line) lines;
};

void page_copy(struct footer *footer, struct span text)
{
    if (terminal_copy(text))
        footer_tell(footer, "%s", _("Copied, if the terminal allows it (OSC 52)."));
    else
        footer_complain(footer,
                        _("That is too long for the terminal's clipboard; w saves to a file."));
}

static uint32_t wrap(struct overlay *overlay)
{
    enum { HANGING_INDENT = 4 };
    struct page *page = overlay->state;
    const size_t width = MAX(terminal_columns(), 2 * HANGING_INDENT);
    size_t indent = 0;

    page->lines.count = 0;
    for (struct span rest = buffer_span(&page->text); rest.length;) {
        const struct span text = text_take_line(&rest, width - indent);
        ARRAY_PUSH(&page->lines, (struct page_line){text, indent});
        if (rest.data[-1] == '\n')
            indent = 0;
        else if (page->has_headings && span_starts_with(text, " "))
            indent = HANGING_INDENT;
    }
    return page->lines.count;
}

static void draw(const struct overlay *overlay, uint32_t row, struct line *line)
{
    const struct page *page = overlay->state;
    const struct page_line *part = &page->lines.items[row];
    const bool is_heading =
        page->has_headings && !part->indent && !span_starts_with(part->text, " ");

    line_pad(line, part->indent);
    line_add_span(line, is_heading ? INK_BOLD : INK_PLAIN, part->text);
}

static bool press(struct overlay *overlay, int key)
{
    const struct page *page = overlay->state;

    if (key == 'y')
        page_copy(page->footer, span_trim_end(buffer_span(&page->text)));
    return key == 'y';
}

static void free_page(void *state)
{
    struct page *page = state;

    buffer_free(&page->text);
    ARRAY_FREE(&page->lines);
    free(page);
}

void page_open(struct overlay *overlay, struct footer *footer, const char *title,
               struct buffer text, bool has_headings)
{
    static const struct overlay_type type = {.hints = N_("j k scroll  y copy  Esc close"),
                                             .count = wrap,
                                             .draw = draw,
                                             .press = press,
                                             .free = free_page};
    struct page *page = memory_zeroed(1, sizeof *page);

    *page = (struct page){.footer = footer, .text = text, .has_headings = has_headings};
    overlay_open(overlay, &type, title, page);
}
