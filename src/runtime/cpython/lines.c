/* CPython describes the forms in Objects/lnotab_notes.txt and InternalDocs/code_objects.md. */
#include "runtime/cpython/lines.h"

enum {
    NO_LINE_STEP = -128,

    /* The first byte of a location holds a mark, its form and its length in code units. */
    LOCATION_START = 0x80,
    FORM_ONE_LINE = 10, /* and the next two, for a line that is one or two further */
    FORM_NO_COLUMNS = 13,
    FORM_LONG = 14,
    FORM_NO_LINE = 15,
    VARINT_MORE = 64,
};

/* 3.9: pairs of steps in bytes and lines, which lead to the start of a line. */
static int64_t line_by_starts(struct span table, int64_t line, uint32_t offset)
{
    uint32_t start = 0;

    for (size_t i = 0; i + 1 < table.length; i += 2) {
        start += (uint8_t)table.data[i];
        if (start > offset)
            break;
        line += (int8_t)table.data[i + 1];
    }
    return line;
}

/* 3.10: pairs of a length in bytes and the step to its line. */
static int64_t line_by_ranges(struct span table, int64_t line, uint32_t offset)
{
    uint32_t end = 0;

    for (size_t i = 0; i + 1 < table.length; i += 2) {
        const int8_t step = (int8_t)table.data[i + 1];

        end += (uint8_t)table.data[i];
        line += step == NO_LINE_STEP ? 0 : step;
        if (end > offset)
            return step == NO_LINE_STEP ? 0 : line;
    }
    return 0;
}

/* Six bits to a byte, lowest first; the very lowest is the sign. */
static int64_t signed_varint(struct span bytes)
{
    uint32_t number = 0;

    for (size_t i = 0; i < bytes.length && i * 6 < 32; i++) {
        number |= (uint32_t)(bytes.data[i] & (VARINT_MORE - 1)) << i * 6;
        if (!(bytes.data[i] & VARINT_MORE))
            break;
    }
    return number & 1 ? -(int64_t)(number >> 1) : number >> 1;
}

/* 3.11 and later: locations of varying length. */
static int64_t line_by_locations(struct span table, int64_t line, uint32_t offset)
{
    uint32_t end = 0;

    for (size_t i = 0; i < table.length; i++) {
        const uint8_t first = (uint8_t)table.data[i];
        const unsigned form = first >> 3 & 15;

        if (!(first & LOCATION_START))
            continue;
        if (form == FORM_NO_COLUMNS || form == FORM_LONG)
            line += signed_varint(span_skip(table, i + 1));
        else if (form >= FORM_ONE_LINE && form != FORM_NO_LINE)
            line += form - FORM_ONE_LINE;
        end += 2 * ((first & 7U) + 1);
        if (end > offset)
            return form == FORM_NO_LINE ? 0 : line;
    }
    return 0;
}

uint32_t python_line(unsigned minor, struct span table, uint32_t first_line, uint32_t offset)
{
    const int64_t line = minor == 9    ? line_by_starts(table, first_line, offset)
                         : minor == 10 ? line_by_ranges(table, first_line, offset)
                                       : line_by_locations(table, first_line, offset);

    return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}
