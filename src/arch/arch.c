#include "arch/arch.h"

#include "base/memory.h"

static const struct arch *const tables[] = {&arch_x86_64, &arch_aarch64};

const struct arch *arch_of_machine(unsigned machine)
{
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        if (tables[i]->machine == machine)
            return tables[i];
    return NULL;
}

const struct arch *arch_named(struct span name)
{
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        if (span_is(name, tables[i]->name))
            return tables[i];
    return NULL;
}

const struct arch *arch_host(void)
{
#if defined __x86_64__
    return &arch_x86_64;
#elif defined __aarch64__
    return &arch_aarch64;
#else
    return NULL;
#endif
}

static uint64_t word_at(const void *words, size_t index)
{
    uint64_t word;

    memcpy(&word, (const char *)words + index * sizeof word, sizeof word);
    return word;
}

uint64_t arch_perf_mask(const struct arch *arch)
{
    uint64_t mask = 0;

    for (unsigned number = 0; number < arch->register_count; number++)
        mask |= UINT64_C(1) << arch->registers[number].perf;
    return mask;
}

void arch_read_perf(const struct arch *arch, uint64_t mask, const void *words,
                    struct registers *registers)
{
    registers->known = 0;
    for (unsigned number = 0; number < arch->register_count; number++) {
        const uint64_t bit = UINT64_C(1) << arch->registers[number].perf;

        if (mask & bit)
            registers_set(registers, number,
                          word_at(words, (size_t)__builtin_popcountll(mask & (bit - 1))));
    }
}

bool arch_read_status(const struct arch *arch, struct span words, struct registers *registers)
{
    registers->known = 0;
    for (unsigned number = 0; number < arch->register_count; number++)
        if (arch->registers[number].status < words.length / ARCH_WORD)
            registers_set(registers, number, word_at(words.data, arch->registers[number].status));
    return registers->known == arch_all_registers(arch);
}

void arch_write_call(const struct arch *arch, const struct registers *registers,
                     struct system_call *call)
{
    *call = (struct system_call){-1, .sp = registers->value[REGISTER_SP],
                                 .pc = registers->value[REGISTER_PC]};
    for (size_t i = 0; i < COUNT_OF(arch->arguments); i++)
        call->arguments[i] = registers->value[arch->arguments[i]];
}

void arch_read_call(const struct arch *arch, const struct system_call *call,
                    struct registers *registers)
{
    *registers = (struct registers){0};
    registers_set(registers, REGISTER_SP, call->sp);
    registers_set(registers, REGISTER_PC, call->pc);
    for (size_t i = 0; i < COUNT_OF(arch->arguments) && call->number >= 0; i++)
        registers_set(registers, arch->arguments[i], call->arguments[i]);
}
