#include "import/svg/svg_drawing.h"

#include "base/i18n.h"

#define XML_DTD /* declares the limit on amplification */
#include <expat.h>

enum { COORDINATE_DECIMALS = 6 };

struct parse {
    struct svg_drawing *drawing;
    struct import *import;
    XML_Parser parser;
    unsigned depth;
    /* A group has a title and a rectangle, in either order. */
    struct svg_box box;
    bool has_rectangle, has_title;
    struct buffer text;
    bool in_text, seen_heading, ended;
};

/* Empty if there is none. */
static struct span attribute(const char **attributes, const char *name)
{
    for (; attributes[0]; attributes += 2)
        if (strcmp(attributes[0], name) == 0)
            return span_of(attributes[1]);
    return span_of("");
}

static string_id keep_attribute(const struct parse *parse, const char **attributes,
                                const char *name)
{
    return string_pool_add(&parse->drawing->texts, attribute(attributes, name));
}

/* In pixels or in percent; a drawing uses one or the other. */
static int64_t coordinate(const char **attributes, const char *name, unsigned decimals)
{
    struct span number = span_trim(attribute(attributes, name));
    int64_t value;

    return span_take_decimal(&number, decimals, &value) ? value : 0;
}

static void set_title(struct parse *parse, struct span title)
{
    parse->box.title = string_pool_add(&parse->drawing->texts, span_trim_end(title));
    parse->has_title = true;
}

static void end_group(struct parse *parse)
{
    if (parse->has_rectangle && parse->has_title)
        ARRAY_PUSH(&parse->drawing->boxes, parse->box);
    parse->has_rectangle = parse->has_title = false;
}

static void begin_rectangle(struct parse *parse, const char **attributes)
{
    /* inferno also gives positions in samples, which are exact. */
    const bool exact = attribute(attributes, "fg:w").length > 0;
    const unsigned decimals = exact ? 0 : COORDINATE_DECIMALS;
    struct span call = attribute(attributes, "onmouseover");

    if (parse->has_rectangle)
        end_group(parse);
    parse->box.x = coordinate(attributes, exact ? "fg:x" : "x", decimals);
    parse->box.width = coordinate(attributes, exact ? "fg:w" : "width", decimals);
    parse->box.y = coordinate(attributes, "y", COORDINATE_DECIMALS);
    parse->box.line = XML_GetCurrentLineNumber(parse->parser);
    parse->has_rectangle = true;

    /* The first flame graphs had their titles only in a script. */
    if (span_take_prefix(&call, "s('") && span_take_suffix(&call, "')"))
        set_title(parse, call);
}

static void refuse_length(struct parse *parse)
{
    error_format(parse->import->error,
                 _("%s:%lu: a tag or text is longer than the limit of %d MiB"),
                 input_name(parse->import->input), XML_GetCurrentLineNumber(parse->parser),
                 LIMIT_LINE_BYTES >> 20);
}

static void begin_element(void *context, const char *name, const char **attributes)
{
    struct parse *parse = context;

    if (++parse->depth > LIMIT_NESTING) {
        error_format(parse->import->error, _("%s:%lu: elements nest deeper than the limit of %d"),
                     input_name(parse->import->input), XML_GetCurrentLineNumber(parse->parser),
                     LIMIT_NESTING);
        XML_StopParser(parse->parser, false);
    } else if (parse->depth == 1) {
        parse->drawing->metric = keep_attribute(parse, attributes, "data-metric");
        parse->drawing->unit = keep_attribute(parse, attributes, "data-unit");
    } else if (strcmp(name, "g") == 0 || strcmp(name, "a") == 0) {
        end_group(parse);
        parse->box.start = keep_attribute(parse, attributes, "data-start");
        parse->box.weight = keep_attribute(parse, attributes, "data-weight");
        parse->box.mark = keep_attribute(parse, attributes, "data-mark");
    } else if (strcmp(name, "rect") == 0) {
        begin_rectangle(parse, attributes);
    }
    parse->in_text = strcmp(name, "title") == 0 ? parse->depth > 2
                                                : !parse->seen_heading && strcmp(name, "text") == 0;
    buffer_clear(&parse->text);
}

static void end_element(void *context, const char *name)
{
    struct parse *parse = context;

    if (parse->in_text && strcmp(name, "title") == 0) {
        set_title(parse, buffer_span(&parse->text));
    } else if (parse->in_text) {
        parse->drawing->heading =
            string_pool_add(&parse->drawing->texts, span_trim(buffer_span(&parse->text)));
        parse->seen_heading = true;
    } else if (strcmp(name, "g") == 0 || strcmp(name, "a") == 0) {
        end_group(parse);
    }
    parse->in_text = false;
    if (--parse->depth == 0) {
        parse->ended = true;
        XML_StopParser(parse->parser, false);
    }
}

static void add_text(void *context, const char *text, int length)
{
    struct parse *parse = context;

    if (!parse->in_text)
        return;
    buffer_add(&parse->text, (struct span){text, (size_t)length});
    if (parse->text.length > LIMIT_LINE_BYTES) {
        refuse_length(parse);
        XML_StopParser(parse->parser, false);
    }
}

/* Drawing programs declare a few short entities. One that names another could grow without end. */
static void declare_entity(void *context, const char *name, int is_parameter, const char *value,
                           int length, const char *base, const char *system_id,
                           const char *public_id, const char *notation)
{
    struct parse *parse = context;

    (void)name, (void)is_parameter, (void)base, (void)system_id, (void)public_id, (void)notation;
    if (value && length <= LIMIT_ENTITY_BYTES && !memchr(value, '&', (size_t)length))
        return;
    error_format(parse->import->error,
                 _("%s:%lu: an XML entity expands past the limit of %d bytes of plain text"),
                 input_name(parse->import->input), XML_GetCurrentLineNumber(parse->parser),
                 LIMIT_ENTITY_BYTES);
    XML_StopParser(parse->parser, false);
}

/* Says why the parser stopped. True if what it had read is of use. */
static bool explain_stop(struct parse *parse, bool at_end, unsigned long lines_above)
{
    struct import *import = parse->import;
    const char *name = input_name(import->input);
    const unsigned long line = lines_above + XML_GetCurrentLineNumber(parse->parser);
    const enum XML_Error code = XML_GetErrorCode(parse->parser);

    if (parse->ended || code == XML_ERROR_ABORTED)
        return parse->ended;
    if (code == XML_ERROR_AMPLIFICATION_LIMIT_BREACH)
        return FAIL(import->error,
                    _("%s:%lu: XML entities expand the file past the limit of %d times its size"),
                    name, line, LIMIT_ENTITY_EXPANSION);
    if (!at_end || (code != XML_ERROR_NO_ELEMENTS && code != XML_ERROR_UNCLOSED_TOKEN &&
                    code != XML_ERROR_PARTIAL_CHAR && code != XML_ERROR_UNCLOSED_CDATA_SECTION))
        return FAIL(import->error, _("%s:%lu: the SVG is damaged: %s"), name, line,
                    XML_ErrorString(code));
    notes_add(&import->profile->notes, NOTE_CUT_SHORT, _("%s:%lu: the SVG is cut short"), name,
              line);
    return true;
}

/* expat scans an unfinished tag again with each piece, so pieces grow with the tag. */
static bool feed(struct parse *parse, unsigned long lines_above)
{
    struct input *input = parse->import->input;

    for (XML_Index fed = 0, parsed = 0;;) {
        const size_t unfinished = (size_t)(fed - parsed);
        if (unfinished > LIMIT_LINE_BYTES) {
            refuse_length(parse);
            return false;
        }
        const struct span piece =
            span_head(input_peek(input, unfinished / 2 + 1), LIMIT_LINE_BYTES);
        const bool at_end = piece.length == 0;
        if (XML_Parse(parse->parser, piece.data, (int)piece.length, at_end) != XML_STATUS_OK ||
            at_end)
            return explain_stop(parse, at_end, lines_above);
        input_consume(input, piece.length);
        fed += (XML_Index)piece.length;
        if (XML_GetCurrentByteIndex(parse->parser) > parsed)
            parsed = XML_GetCurrentByteIndex(parse->parser);
    }
}

const char *svg_drawing_start(struct span head)
{
    struct span line;

    while (reader_take_line(&head, &line)) {
        const struct span text = span_trim_start(line);
        if (!span_starts_with(text, "<"))
            continue;
        const struct span rest = span_between(text.data, span_end(head));
        const bool opens = span_starts_with(text, "<?xml") || span_starts_with(text, "<svg") ||
                           span_starts_with(text, "<!DOCTYPE svg") ||
                           span_starts_with(text, "<!--");
        const char *root = span_find(rest, "<svg");
        return opens && (root || span_find(rest, "<!DOCTYPE svg")) &&
                       !span_find(span_between(text.data, root ? root : text.data), "<html")
                   ? text.data
                   : NULL;
    }
    return NULL;
}

/* Gives the number of lines passed. */
static unsigned long skip_banner(struct input *input)
{
    const struct span head = input_peek(input, DETECT_BYTES);
    const char *start = svg_drawing_start(head);
    struct span banner = span_between(head.data, start ? start : head.data);
    unsigned long lines = 0;

    input_consume(input, banner.length);
    for (struct span line; span_take_until(&banner, '\n', &line);)
        lines++;
    return lines;
}

bool svg_drawing_read(struct svg_drawing *drawing, struct import *import)
{
    const unsigned long lines_above = skip_banner(import->input);
    /* The input has undone UTF-16, whatever the declaration says. */
    const struct span declaration = span_head(input_peek(import->input, 1), 64);
    const bool recoded = span_find(declaration, "UTF-16") || span_find(declaration, "utf-16");
    struct parse parse = {drawing, import, .parser = XML_ParserCreate(recoded ? "UTF-8" : NULL)};

    *drawing = (struct svg_drawing){0};
    string_pool_init(&drawing->texts);
    if (!parse.parser)
        memory_exhausted();
    XML_SetUserData(parse.parser, &parse);
    XML_SetElementHandler(parse.parser, begin_element, end_element);
    XML_SetCharacterDataHandler(parse.parser, add_text);
    XML_SetEntityDeclHandler(parse.parser, declare_entity);
    XML_SetBillionLaughsAttackProtectionMaximumAmplification(parse.parser, LIMIT_ENTITY_EXPANSION);
    const bool whole = feed(&parse, lines_above);
    end_group(&parse);
    XML_ParserFree(parse.parser);
    buffer_free(&parse.text);
    return whole;
}

void svg_drawing_free(struct svg_drawing *drawing)
{
    ARRAY_FREE(&drawing->boxes);
    string_pool_free(&drawing->texts);
}
