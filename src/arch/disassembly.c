#include "arch/disassembly.h"

#include <capstone.h>
#include <elf.h>
#include <stdio.h>

static uint64_t x86_64_target(const cs_detail *detail)
{
    const cs_x86 *of = &detail->x86;

    return of->op_count == 1 && of->operands[0].type == X86_OP_IMM ? (uint64_t)of->operands[0].imm
                                                                   : 0;
}

static uint64_t aarch64_target(const cs_detail *detail)
{
    const cs_arm64 *of = &detail->arm64;

    return of->op_count && of->operands[of->op_count - 1].type == ARM64_OP_IMM
               ? (uint64_t)of->operands[of->op_count - 1].imm
               : 0;
}

static const struct machine {
    unsigned number;
    cs_arch arch;
    cs_mode mode;
    cs_opt_value syntax;
    uint64_t (*target)(const cs_detail *detail);
} machines[] = {
    {EM_X86_64, CS_ARCH_X86, CS_MODE_64, CS_OPT_SYNTAX_ATT, x86_64_target},
    {EM_AARCH64, CS_ARCH_ARM64, CS_MODE_ARM, CS_OPT_SYNTAX_DEFAULT, aarch64_target},
};

/* Capstone 4 takes aarch64's calls for jumps, and skipped bytes have no details. */
static enum instruction_kind kind_of(csh handle, const cs_insn *decoded)
{
    if (decoded->id == 0)
        return INSTRUCTION_PLAIN;
    if (cs_insn_group(handle, decoded, CS_GRP_CALL) || strcmp(decoded->mnemonic, "bl") == 0 ||
        strcmp(decoded->mnemonic, "blr") == 0)
        return INSTRUCTION_CALL;
    if (cs_insn_group(handle, decoded, CS_GRP_RET))
        return INSTRUCTION_RETURN;
    return cs_insn_group(handle, decoded, CS_GRP_JUMP) ? INSTRUCTION_JUMP : INSTRUCTION_PLAIN;
}

bool disassemble(unsigned machine, struct span code, uint64_t address, struct instructions *out)
{
    const struct machine *row = machines;
    const uint8_t *bytes = (const uint8_t *)code.data;
    csh handle;

    while (row < machines + COUNT_OF(machines) && row->number != machine)
        row++;
    if (row == machines + COUNT_OF(machines) || cs_open(row->arch, row->mode, &handle) != CS_ERR_OK)
        return false;
    cs_option(handle, CS_OPT_SYNTAX, row->syntax);
    cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
    cs_option(handle, CS_OPT_SKIPDATA, CS_OPT_ON);

    cs_insn *decoded = cs_malloc(handle);
    if (!decoded)
        memory_exhausted();
    while (cs_disasm_iter(handle, &bytes, &code.length, &address, decoded)) {
        struct instruction instruction = {
            .address = decoded->address, .size = decoded->size, .kind = kind_of(handle, decoded)};
        if (instruction.kind == INSTRUCTION_CALL || instruction.kind == INSTRUCTION_JUMP)
            instruction.target = row->target(decoded->detail);
        snprintf(instruction.text, sizeof instruction.text,
                 *decoded->op_str ? "%-7.20s %.70s" : "%.20s%.70s", decoded->mnemonic,
                 decoded->op_str);
        ARRAY_PUSH(out, instruction);
    }
    cs_free(decoded, 1);
    cs_close(&handle);
    return true;
}
