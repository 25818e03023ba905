/* What /proc says of a thread only in a race. */
#include "sampler/proc/procfs.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

static bool read_stat(char state, pid_t parent, int threads, struct task_stat *stat)
{
    const int file = memfd_create("stat", 0);

    dprintf(file,
            "77 (work) %c %d -1 -1 0 -1 4227084 0 0 0 0 0 0 0 0 20 0 %d 0 4100 0 0 0 0 0 0 0 0 0 "
            "0 0 0 0 0 0 17 1 0 0 0 0 0 0 0 0 0 0 0 0 0\n",
            state, parent, threads);

    const bool is_read = procfs_stat((struct task_id){77, 77}, file, stat);
    close(file);
    return is_read;
}

/* Taken for an orphan, its time would count again as part of what its parent has reaped. */
static void a_process_that_is_reaped_during_the_read_is_gone(void **state)
{
    struct task_stat stat;

    (void)state;
    assert_true(read_stat('Z', 70, 1, &stat));
    assert_int_equal(stat.parent, 70);
    assert_false(read_stat('X', 0, 0, &stat));
    assert_false(read_stat('Z', 0, 0, &stat));
}

static void a_process_whose_parent_is_in_another_namespace_is_read(void **state)
{
    struct task_stat stat;

    (void)state;
    assert_true(read_stat('S', 0, 1, &stat));
    assert_int_equal(stat.parent, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_process_that_is_reaped_during_the_read_is_gone),
        cmocka_unit_test(a_process_whose_parent_is_in_another_namespace_is_read),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
