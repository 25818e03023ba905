/* Numbers as files spell them. */
#ifndef TPROF_IMPORT_IO_NUMBER_H
#define TPROF_IMPORT_IO_NUMBER_H

#include "base/span.h"
#include "base/units.h"

/* Whether the text is one unsigned decimal, of any size. */
bool number_is_decimal(struct span text);

/* digits / 10^scale */
struct decimal {
    int64_t digits;
    unsigned scale;
};

/* A signed decimal with as many decimals as it has and as fit. False on overflow too. */
bool number_parse(struct span text, struct decimal *number);

/* The same number without zeroes at the end of its fraction. */
static inline struct decimal number_shorten(struct decimal number)
{
    for (; number.scale > 0 && number.digits % 10 == 0; number.scale--)
        number.digits /= 10;
    return number;
}

/* The fewest decimals that hold the number; zero for any other text. */
static inline unsigned number_decimals(struct span text)
{
    struct decimal number;

    return number_parse(text, &number) ? number.scale : 0;
}

/* The number times 10^scale, rounded. False on overflow. */
bool number_scale(struct decimal number, unsigned scale, int64_t *value);

/* "1,234.5" as "1234.5". With `decimal_comma`, "1,5" and "1.234,5" are fractions. */
struct figure number_without_grouping(struct span figure, bool decimal_comma);

#endif
