/* Demangling, perf maps, and the symbols of this very program. */
#include "lib/random.h"
#include "symbols/binary.h"
#include "symbols/demangle.h"
#include "symbols/perf_map.h"

#include <fcntl.h>
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

static void assert_demangled(const char *symbol, const char *expected)
{
    struct buffer name = {0};

    demangle(&name, span_of(symbol));
    assert_string_equal(buffer_text(&name), expected);
    buffer_free(&name);
}

static void names_are_demangled(void **state)
{
    static const char *const cases[][2] = {
        {"_ZN2ns4workEi", "ns::work(int)"},
        {"_ZN2ns4workEi.isra.0.cold", "ns::work(int)"},
        {"_Znwm@plt", "operator new(unsigned long)@plt"},
        {"_ZdlPv@@GLIBCXX_3.4", "operator delete(void*)"},
        {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
        {"_ZN4core3fmt5write17h0123456789abcdefE.llvm.42", "core::fmt::write"},
        {"_RNvNtCs1234_5crate6module4work", "crate::module::work"},
        {"work.constprop.0", "work"},
        {"main.coldStart", "main.coldStart"},
        {"work.part.3.lto_priv.0.cold", "work"},
        {"work._omp_fn.0.cold", "work._omp_fn.0"},
        {"main.cold.func1", "main.cold.func1"},
        {"main.part.func1", "main.part.func1"},
        {"main.(*Cache).cold", "main.(*Cache).cold"},
        {"main.Cache.cold", "main.Cache.cold"},
        {"example.org/store.cold", "example.org/store.cold"},
        {"runtime.goexit.abi0", "runtime.goexit"},
        {"_ZN41_$LT$m..cold..Body$u20$as$u20$m..Work$GT$4work17h0123456789abcdefE",
         "<m::cold::Body as m::Work>::work"},
        {"_ZN41_$LT$m..part..Body$u20$as$u20$m..Work$GT$4work17h0123456789abcdefE.llvm.7",
         "<m::part::Body as m::Work>::work"},
        {"render (app/@core/view.js)", "render (app/@core/view.js)"},
        {"_Znonsense", "_Znonsense"},
        {"", ""},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_demangled(cases[i][0], cases[i][1]);
}

/* Each parameter is a pair of the one before it. */
static void a_name_that_would_explode_stays_as_it_is(void **state)
{
    struct buffer symbol = {0};

    (void)state;
    buffer_add_text(&symbol, "_Z1f1PIiiE");
    for (const char *last = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *last; last++)
        buffer_printf(&symbol, "S_IS%c_S%c_E", *last, *last);
    assert_demangled("_Z1f1PIiiES_IS0_S0_E", "f(P<int, int>, P<P<int, int>, P<int, int> >)");
    assert_demangled(symbol.data, symbol.data);
    buffer_free(&symbol);
}

enum { ENTRIES = 500, ADDRESSES = 1 << 20 };

struct entry {
    uint64_t start, size;
};

static long latest_covering(const struct entry *entries, long count, uint64_t address)
{
    while (count-- > 0 && address - entries[count].start >= entries[count].size)
        continue;
    return count;
}

static void a_growing_perf_map_gives_the_latest_whole_line(void **state)
{
    struct entry entries[ENTRIES];
    struct perf_map map = {0};
    FILE *file = tmpfile();
    uint64_t seed = 1;

    (void)state;
    assert_non_null(file);
    fcntl(fileno(file), F_SETFL, O_APPEND); /* reading moves the offset */
    for (long count = 0; count < ENTRIES; count++) {
        entries[count].start = random_below(&seed, ADDRESSES);
        entries[count].size = random_below(&seed, 1U << random_below(&seed, 17));
        fprintf(file, "%" PRIx64 " %" PRIx64 " %ld", entries[count].start, entries[count].size,
                count);
        fflush(file);
        perf_map_update(&map, fileno(file));
        for (int i = 0; i < 100; i++) {
            const struct entry *near = &entries[random_below(&seed, (uint32_t)count + 1)];
            const uint64_t address =
                near->start + random_below(&seed, (uint32_t)near->size + 2) - 1;
            const char *name = perf_map_find(&map, address);

            assert_int_equal(name ? strtol(name, NULL, 10) : -1,
                             latest_covering(entries, count, address));
        }
        fputs(count % 2 ? "\n" : "\r\n", file);
    }
    perf_map_free(&map);
    fclose(file);
}

static uint64_t start_of(const struct symtab *symbols, enum symbol_kind kind, const char *name)
{
    for (uint32_t i = 0; i < symbols->of[kind].count; i++)
        if (span_is(symtab_name(symbols, &symbols->of[kind].items[i]), name))
            return symbols->of[kind].items[i].start;
    return 0;
}

static const char *const own_path[] = {"/proc/self/exe", NULL};

static void variables_and_stubs_have_names(void **state)
{
    struct error error;
    struct image *image = image_open(own_path[0], &error);
    struct buffer name = {0};
    GElf_Shdr unused;

    (void)state;
    if (!image || image->header.e_machine != EM_X86_64 ||
        !image_find_section(image, ".symtab", &unused)) {
        image_close(image);
        skip();
        return;
    }

    struct binary *binary = binary_adopt(image);
    const struct symtab *symbols = binary_symbols(binary);
    const char *const *volatile in_memory = own_path;

    assert_null(in_memory[1]);
    assert_true(
        symtab_name_variable(symbols, start_of(symbols, SYMBOL_VARIABLE, "own_path") + 8, &name));
    assert_string_equal(name.data, "own_path+0x8");
    assert_int_not_equal(start_of(symbols, SYMBOL_FUNCTION, "elf_begin@plt"), 0);
    buffer_free(&name);
    binary_free(binary);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_demangled),
        cmocka_unit_test(a_name_that_would_explode_stays_as_it_is),
        cmocka_unit_test(a_growing_perf_map_gives_the_latest_whole_line),
        cmocka_unit_test(variables_and_stubs_have_names),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
