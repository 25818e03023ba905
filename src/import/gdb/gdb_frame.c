/*
 * gdb:      #1  0x00007f2763e29d90 in NAME (ARGUMENTS) at FILE:LINE, or from MODULE
 * eu-stack: #1  0x00007f2763e29d90 NAME - MODULE    FILE:LINE:COLUMN
 */
#include "import/gdb/gdb_frame.h"

#include "import/build/symbol.h"

/* Removes the last `separator` and what follows it. */
static bool take_tail(struct span *text, const char *separator, struct span *tail)
{
    for (size_t end = text->length; end > 0; end--) {
        if (span_ends_with(span_head(*text, end), separator)) {
            *tail = span_trim(span_skip(*text, end));
            *text = span_trim_end(span_head(*text, end - strlen(separator)));
            return true;
        }
    }
    return false;
}

/* Whether "NAME=" or a final ")" comes next, as in a list of arguments but in no C++ type. */
static bool begins_arguments(struct span text)
{
    text = span_trim_start(text);
    if (span_is(text, ")") || span_is(text, "...)"))
        return true;
    for (size_t i = 0; i < text.length && !strchr(" ()<>,*&", text.data[i]); i++)
        if (text.data[i] == '=')
            return i > 0;
    return false;
}

static struct span without_arguments(struct span text)
{
    struct span rest = text;

    for (const char *open; (open = span_find(rest, " ("));) {
        rest = span_between(open + 2, span_end(text));
        if (begins_arguments(rest))
            return span_trim_end(span_between(text.data, open));
    }
    return text;
}

static void parse_gdb(struct span text, struct gdb_frame *frame)
{
    struct span at = text, from = text, tail;

    if (take_tail(&at, " at ", &tail) && symbol_split_place(tail, &frame->file, &frame->line)) {
        text = at;
    } else if (!span_ends_with(text, ")") && take_tail(&from, " from ", &frame->module)) {
        text = from;
    }
    frame->name = without_arguments(text);
    frame->is_closed = frame->file.length > 0 || frame->module.length > 0 ||
                       span_ends_with(text, ")") || span_ends_with(text, "called>");
}

/* -a marks a return address with "- 1", and -b adds "[BUILD-ID]@ADDRESS". */
static void parse_elfutils(struct span text, struct gdb_frame *frame)
{
    struct span rest = text, tail;

    span_take_prefix(&text, " - 1");
    for (rest = text; take_tail(&rest, "   ", &tail); text = rest)
        if (!symbol_split_place(tail, &frame->file, &frame->line) && !span_find(tail, "]@0x"))
            break;
    rest = text;
    if (take_tail(&rest, " - ", &tail) && (span_starts_with(tail, "/") || !span_find(tail, " "))) {
        frame->module = tail;
        text = rest;
    }
    frame->name = span_trim(text);
}

bool gdb_frame_parse(struct span text, struct gdb_frame *frame)
{
    const struct span none = span_of("");
    uint64_t address;

    *frame = (struct gdb_frame){.name = none, .module = none, .file = none};
    text = span_trim_start(text);
    if (!span_take_prefix(&text, "#") || !span_take_unsigned(&text, 10, &frame->level) ||
        text.length == 0 || !is_blank(text.data[0]))
        return false;
    text = span_trim_start(text);
    frame->has_address = span_take_prefix(&text, "0x") && span_take_unsigned(&text, 16, &address);
    if (!frame->has_address || span_take_prefix(&text, " in "))
        parse_gdb(text, frame);
    else
        parse_elfutils(text, frame);
    if (span_is(frame->name, "??") || span_is(frame->name, "?\?()"))
        frame->name = none;
    return true;
}
