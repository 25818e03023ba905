#include "import/io/number.h"

#include "model/profile.h"

static size_t skip_digits(struct span *text)
{
    size_t count = 0;

    while (count < text->length && is_digit(text->data[count]))
        count++;
    *text = span_skip(*text, count);
    return count;
}

bool number_is_decimal(struct span text)
{
    size_t digits = skip_digits(&text);
    uint64_t exponent;

    if (span_take_prefix(&text, "."))
        digits += skip_digits(&text);
    if (span_take_prefix(&text, "e") || span_take_prefix(&text, "E")) {
        if (!span_take_prefix(&text, "-"))
            span_take_prefix(&text, "+");
        if (!span_take_unsigned(&text, 10, &exponent) || exponent > 400)
            return false;
    }
    return digits > 0 && text.length == 0;
}

bool number_parse(struct span text, struct decimal *number)
{
    const bool negative = span_take_prefix(&text, "-");
    unsigned scale =
        memchr(text.data, '.', text.length) || memchr(text.data, '-', text.length) ? MAX_SCALE : 0;
    struct span rest = text;
    int64_t digits;

    while (!span_take_decimal(&rest, scale, &digits))
        if (scale-- == 0)
            return false;
    *number = number_shorten((struct decimal){negative ? -digits : digits, scale});
    return rest.length == 0;
}

bool number_scale(struct decimal number, unsigned scale, int64_t *value)
{
    if (scale >= number.scale)
        return !__builtin_mul_overflow(number.digits, units_power_of_ten(scale - number.scale),
                                       value);

    const int64_t divisor = units_power_of_ten(number.scale - scale);
    *value = number.digits / divisor + number.digits % divisor * 2 / divisor;
    return true;
}

struct figure number_without_grouping(struct span figure, bool decimal_comma)
{
    const char *point = span_find_last(figure, '.'), *comma = span_find_last(figure, ',');
    struct figure plain = {0};
    size_t length = 0;

    if (decimal_comma && comma && (!point || comma > point))
        point = comma;
    for (const char *at = figure.data; at < span_end(figure) && length + 1 < sizeof plain.text;
         at++)
        if (at == point || (*at != ',' && *at != '.'))
            plain.text[length++] = (char)(at == point ? '.' : *at);
    return plain;
}
