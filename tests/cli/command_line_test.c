/* What masking keeps of a command line, and what it must not. */
#include "base/command_line.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* A bar stands for the NUL between two words. */
static void assert_shown(const char *words, enum command_line_form form, const char *expected)
{
    struct buffer raw = {0}, line = {0}, again = {0};

    for (; *words; words++)
        buffer_add_byte(&raw, (char)(*words == '|' ? '\0' : *words));
    command_line_add(&line, buffer_span(&raw), form);
    assert_string_equal(buffer_text(&line), expected);
    command_line_add(&again, buffer_span(&line), form);
    assert_string_equal(buffer_text(&again), expected);
    buffer_free(&raw);
    buffer_free(&line);
    buffer_free(&again);
}

static void values_are_masked(void **state)
{
    static const char *const cases[][2] = {
        {"db|--password=hunter2|", "db --password=***"},
        {"db|--password|hunter2|", "db --password ***"},
        {"db|--Api-Key=123|--token|./x|--secret|--y", "db --Api-Key=*** --token *** --secret ***"},
        {"db|--anything=plain|--else|plain", "db --anything=*** --else ***"},
        {"mysql|-uroot|-pswordfish", "mysql -u*** -p***"},
        {"redis-cli|-a|swordfish", "redis-cli -a ***"},
        {"redis-cli|auth|123", "redis-cli *** ***"},
        {"login|Tr0ub4dor", "login ***"},
        {"ctl|adduser|bob|swordfish", "ctl adduser *** ***"},
        {"env|TOKEN=abc|./server", "env TOKEN=*** ./server"},
        {"psql|postgres://bob:pw@db/shop.sql", "psql ***"},
        {"curl|-H|Authorization: Bearer abc|https://a.example/?k=v.c", "curl -H *** ***"},
        {"sh|-c|db --password=x a.c", "sh -c ***"},
        {"java|-Ddb.password=x|-jar|app.jar", "java -D*** -j*** app.jar"},
        {"up|c2VjcmV0cw==|c2VjcmV0czE=|/k7MDENG/bPxRfiCY", "up *** *** ***"},
        {"pay|--pin|4711", "pay --pin ***"},
        {"worker --key=abc swordfish", "worker --key=*** ***"},
        {"app: on amqp://bob:pw@mq token abc -x y", "app: on *** token *** -x ***"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_shown(cases[i][0], COMMAND_LINE_MASKED, cases[i][1]);
}

static void what_tells_processes_apart_is_kept(void **state)
{
    static const char *const cases[][2] = {
        {"", ""},
        {"make|-j8|", "make -j8"},
        {"git|status|--short", "git status --short"},
        {"sleep|0.5", "sleep 0.5"},
        {"cc1|-quiet|-I/usr/include|src/keys.c|-O2|-o|/tmp/ccX1.s",
         "cc1 -q*** -I/usr/include src/keys.c -O2 -o /tmp/ccX1.s"},
        {"python3|/usr/bin/gunicorn|--config=web.py", "python3 /usr/bin/gunicorn --config=web.py"},
        {"postgres: bob shop 127.0.0.1(5050) SELECT   |||",
         "postgres: bob shop 127.0.0.1(5050) SELECT"},
        {"nginx: worker process|||", "nginx: worker process"},
        {"redis-server *:6379", "redis-server *:6379"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_shown(cases[i][0], COMMAND_LINE_MASKED, cases[i][1]);
}

static void the_whole_form_only_joins(void **state)
{
    (void)state;
    assert_shown("db|--password=x|a b|", COMMAND_LINE_WHOLE, "db --password=x a b");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_masked),
        cmocka_unit_test(what_tells_processes_apart_is_kept),
        cmocka_unit_test(the_whole_form_only_joins),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
