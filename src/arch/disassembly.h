/* Machine code as text, by Capstone. */
#ifndef TPROF_ARCH_DISASSEMBLY_H
#define TPROF_ARCH_DISASSEMBLY_H

#include "base/array.h"
#include "base/span.h"

enum instruction_kind {
    INSTRUCTION_PLAIN,
    INSTRUCTION_CALL,
    INSTRUCTION_JUMP,
    INSTRUCTION_RETURN,
};

struct instruction {
    uint64_t address;
    uint64_t target; /* of a direct call or jump; otherwise zero */
    uint32_t size;
    enum instruction_kind kind;
    char text[96];
};

struct instructions {
    struct instruction *items;
    uint32_t count, capacity;
};

/*
 * Appends the instructions of code that lies at `address`, in objdump's syntax. Bytes that
 * Capstone does not know become ".byte". False if it does not know this e_machine.
 */
bool disassemble(unsigned machine, struct span code, uint64_t address, struct instructions *out);

#endif
