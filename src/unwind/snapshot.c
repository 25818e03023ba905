#include "unwind/snapshot.h"

bool snapshot_read_word(const struct snapshot *snapshot, uint64_t address, uint64_t *word)
{
    const char *bytes = snapshot_find_word(snapshot, address);

    if (bytes)
        memcpy(word, bytes, sizeof *word);
    return bytes != NULL;
}
