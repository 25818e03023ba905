/* Every fixture, cut short and corrupted in seeded ways, through the fuzzers' trial. */
#include "fuzz/trial.h"
#include "import/formats.h"
#include "lib/random.h"

#include <fcntl.h>
#include <glob.h>
#include <locale.h>
#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

#include <cmocka.h>

enum { CUTS = 100, CORRUPTIONS = 200, PATIENCE_SECONDS = 120 };

struct fixture {
    struct buffer bytes;
    const char *format; /* NULL while it is compressed */
    uint64_t seed;
};

static void replace(struct buffer *bytes, size_t at, size_t removed, struct span added)
{
    struct buffer result = {0};

    buffer_add(&result, span_head(buffer_span(bytes), at));
    buffer_add(&result, added);
    buffer_add(&result, span_skip(buffer_span(bytes), at + removed));
    buffer_free(bytes);
    *bytes = result;
}

static void corrupt(struct buffer *bytes, uint64_t *seed)
{
    static const char *const extremes[] = {
        "9223372036854775807",
        "18446744073709551615",
        "4294967295",
        "-",
        "1e308",
        "\033[2J",
        "\n",
        "\xff\xff\xff\xff\xff\xff\xff\x7f",
    };
    const size_t at = random_below(seed, (uint32_t)bytes->length);
    const size_t from = random_below(seed, (uint32_t)bytes->length);
    const struct span piece =
        span_head(span_skip(buffer_span(bytes), from), random_below(seed, 80));
    const struct span extreme = span_of(extremes[random_below(seed, COUNT_OF(extremes))]);

    switch (random_below(seed, 5)) {
    case 0:
        replace(bytes, at, 1, (struct span){&(char){(char)random_below(seed, 256)}, 1});
        break;
    case 1:
        replace(bytes, at, piece.length, span_of(""));
        break;
    case 2:
        replace(bytes, at, 0, piece);
        break;
    case 3:
        replace(bytes, at, extreme.length, extreme);
        break;
    default:
        replace(bytes, at, 0, extreme);
    }
}

/* Damage that hides the format must not keep the bytes from its reader. */
static unsigned try_bytes(struct fixture *fixture, struct span bytes)
{
    const char *format = random_below(&fixture->seed, 2) ? fixture->format : NULL;

    return trial_run(bytes, (struct import_options){.format = format});
}

/* The number of damaged copies that still opened. */
static unsigned try_damage(struct fixture *fixture)
{
    const struct span whole = buffer_span(&fixture->bytes);
    unsigned opened = 0;

    for (unsigned round = 0; round < CUTS; round++)
        opened += try_bytes(fixture,
                            span_head(whole, random_below(&fixture->seed, (uint32_t)whole.length)));
    for (unsigned round = 0; round < CORRUPTIONS; round++) {
        struct buffer copy = {0};
        buffer_add(&copy, whole);
        for (unsigned harm = 0; harm <= round % 3; harm++)
            corrupt(&copy, &fixture->seed);
        opened += try_bytes(fixture, buffer_span(&copy));
        buffer_free(&copy);
    }
    return opened;
}

static void read_file(const char *path, struct buffer *bytes)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    const off_t size = lseek(descriptor, 0, SEEK_END);

    assert_true(size > 0);
    assert_int_equal(pread(descriptor, buffer_reserve(bytes, (size_t)size), (size_t)size, 0), size);
    buffer_resize(bytes, (size_t)size);
    close(descriptor);
}

static void unpack(struct span packed, struct buffer *bytes)
{
    const struct import_options options = {0};
    struct notes notes = {0};
    struct input *input = input_new(-1, packed, "fixture", &options, &notes);

    buffer_add(bytes, input_peek(input, SIZE_MAX));
    input_free(input);
    notes_clear(&notes);
}

static void test_fixture(void **state)
{
    struct fixture stored = {.seed = 1}, plain = {.seed = 2};
    enum likeness likeness;

    alarm(PATIENCE_SECONDS);
    read_file(*state, &stored.bytes);
    unpack(buffer_span(&stored.bytes), &plain.bytes);
    assert_true(trial_run(buffer_span(&stored.bytes), (struct import_options){0}));
    plain.format = formats_detect(buffer_span(&plain.bytes), &likeness)->name;
    assert_true(try_damage(&plain) > 0);
    if (plain.bytes.length != stored.bytes.length)
        try_damage(&stored);
    buffer_free(&stored.bytes);
    buffer_free(&plain.bytes);
}

int main(void)
{
    ARRAY(struct CMUnitTest) tests = {0};
    const char *source = getenv("srcdir"); /* from automake */
    glob_t found;

    if (!setlocale(LC_CTYPE, "C.UTF-8") || chdir(source ? source : ".") != 0 ||
        glob("tests/fixtures/*/*", 0, NULL, &found) != 0)
        return EXIT_FAILURE;
    for (char **path = found.gl_pathv; *path; path++)
        if (!span_ends_with(span_of(*path), ".map"))
            ARRAY_PUSH(&tests, (struct CMUnitTest){.name = *path,
                                                   .test_func = test_fixture,
                                                   .initial_state = *path});

    const int failed = _cmocka_run_group_tests("damage", tests.items, tests.count, NULL, NULL);
    ARRAY_FREE(&tests);
    globfree(&found);
    return failed;
}
