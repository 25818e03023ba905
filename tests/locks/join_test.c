/* Which thread a join waits for, from memory laid out as each glibc lays out its descriptor. */
#include "runtime/lock_wait.h"

#include <linux/futex.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cmocka.h>

enum { TID = 4711, JOINABLE = 2 };

/* The part of glibc 2.43's descriptor from the tid on. */
static struct {
    _Alignas(8) uint32_t tid;
    uint64_t lists[7], first_block[64];
    void *blocks[32];
    uint32_t flags[6], join_state;
    char rest[1024];
} thread = {.tid = TID, .blocks = {thread.first_block}, .join_state = JOINABLE};

static struct lock_wait wait_on(const uint32_t *word, uint64_t operation)
{
    const struct system_call call = {SYS_futex, .arguments = {(uintptr_t)word, operation, *word}};
    struct lock_wait wait;

    assert_true(
        lock_wait_read(&wait, &(struct remote){.tid = getpid()}, &call, &(struct stack_reader){0}));
    return wait;
}

static void a_wait_on_the_tid_or_the_join_state_is_a_join(void **state)
{
    const uint32_t *const words[] = {&thread.tid, &thread.join_state};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        const struct lock_wait wait = wait_on(words[i], FUTEX_WAIT_BITSET);
        assert_int_equal(wait.kind, LOCK_JOIN);
        assert_int_equal(wait.joined, TID);
    }
}

static void a_private_wait_or_one_outside_a_descriptor_is_none(void **state)
{
    (void)state;
    assert_int_equal(wait_on(&thread.join_state, FUTEX_WAIT_PRIVATE).kind, LOCK_FUTEX);
    thread.blocks[0] = NULL;
    assert_int_equal(wait_on(&thread.tid, FUTEX_WAIT_BITSET).kind, LOCK_FUTEX);
    assert_int_equal(wait_on(&thread.join_state, FUTEX_WAIT_BITSET).kind, LOCK_FUTEX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_on_the_tid_or_the_join_state_is_a_join),
        cmocka_unit_test(a_private_wait_or_one_outside_a_descriptor_is_none),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
