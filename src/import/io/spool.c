#include "import/io/spool.h"

#include "base/i18n.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { PIECE = 64 << 10 };

static bool is_zero(struct span bytes)
{
    return bytes.data[0] == 0 && memcmp(bytes.data, bytes.data + 1, bytes.length - 1) == 0;
}

static bool copy_input(struct input *input, int copy)
{
    off_t size = 0;

    for (struct span bytes; (bytes = span_head(input_peek(input, PIECE), PIECE)).length > 0;) {
        const ssize_t written =
            is_zero(bytes) ? (ssize_t)bytes.length : pwrite(copy, bytes.data, bytes.length, size);

        if (written < 0)
            return false;
        input_consume(input, (size_t)written);
        size += written;
    }
    return ftruncate(copy, size) == 0;
}

int spool_open(struct import *import)
{
    if (input_is_plain_file(import->input) &&
        lseek(input_descriptor(import->input), 0, SEEK_SET) == 0) {
        const int copy = fcntl(input_descriptor(import->input), F_DUPFD_CLOEXEC, 0);

        if (copy < 0)
            error_format(import->error, _("cannot open %s: %s"), input_name(import->input),
                         strerror(errno));
        return copy;
    }

    const char *chosen = getenv("TMPDIR");
    const char *folder = chosen && chosen[0] ? chosen : "/tmp";
    char *path = memory_format("%s/tprof-XXXXXX", folder);
    const int copy = mkostemp(path, O_CLOEXEC);
    const bool copied = copy >= 0 && unlink(path) == 0 && copy_input(import->input, copy);

    if (!copied)
        error_format(import->error, _("cannot copy %s into %s: %s"), input_name(import->input),
                     folder, strerror(errno));
    free(path);
    if (copied && !input_failed(import->input))
        return copy;
    if (copy >= 0)
        close(copy);
    return -1;
}
