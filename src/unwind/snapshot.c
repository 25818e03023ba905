#include "unwind/snapshot.h"

static const char *word_in(struct span copy, uint64_t offset)
{
    return copy.length >= ARCH_WORD && offset <= copy.length - ARCH_WORD ? copy.data + offset
                                                                         : NULL;
}

const char *snapshot_find_word(const struct snapshot *snapshot, uint64_t address)
{
    const char *word = word_in(snapshot->stack, address - snapshot->registers.value[REGISTER_SP]);

    return word ? word : word_in(snapshot->other_stack, address - snapshot->other_address);
}

bool snapshot_read_word(const struct snapshot *snapshot, uint64_t address, uint64_t *word)
{
    const char *bytes = snapshot_find_word(snapshot, address);

    if (bytes)
        memcpy(word, bytes, sizeof *word);
    return bytes != NULL;
}
