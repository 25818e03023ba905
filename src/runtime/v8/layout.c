#include "runtime/v8/layout.h"

#include "base/i18n.h"
#include "symbols/binary.h"

/* Those of Node 18, 20, 22 and 24 to 26. */
static const struct v8_version versions[] = {
    {10, 2, .closure_shared = 24, .shared_name = 16, .shared_script = 32, .bytecode_positions = 32,
     .bytecode_start = 54, .code_data = 16, .code_positions = 24, .code_size = 40, .code_kind = 48,
     .regexp_kind = 3, .instructions = 128, .literals = 2, .inlinings = 7},
    {11, 3, .closure_shared = 24, .shared_name = 16, .shared_script = 32, .bytecode_positions = 32,
     .bytecode_start = 54, .code_data = 16, .code_positions = 24, .code_size = 56, .code_kind = 48,
     .regexp_kind = 3, .instructions = 16, .literals = 2, .inlinings = 7},
    {12, 4, .closure_shared = 32, .shared_name = 16, .shared_script = 32, .bytecode_positions = 24,
     .bytecode_start = 64, .code_data = 8, .code_positions = 16, .code_size = 52, .code_kind = 48,
     .regexp_kind = 3, .instructions = 32, .literals = 2, .inlinings = 7},
    {13, 6, .closure_shared = 32, .shared_name = 24, .shared_script = 40, .bytecode_positions = 24,
     .bytecode_start = 64, .code_data = 8, .code_positions = 16, .code_size = 56, .code_kind = 52,
     .regexp_kind = 3, .instructions = 32, .literals = 3, .inlinings = 8,
     .has_fixed_positions = true},
    {14, 1, .closure_shared = 32, .shared_name = 24, .shared_script = 40, .bytecode_positions = 24,
     .bytecode_start = 64, .code_data = 8, .code_positions = 16, .code_size = 56, .code_kind = 52,
     .regexp_kind = 3, .instructions = 32, .literals = 3, .inlinings = 8,
     .has_fixed_positions = true, .has_flags_in_positions = true},
    {14, 6, .closure_shared = 32, .shared_name = 24, .shared_script = 40, .bytecode_positions = 24,
     .bytecode_start = 64, .code_data = 8, .code_positions = 16, .code_size = 56, .code_kind = 52,
     .regexp_kind = 4, .instructions = 32, .literals = 3, .inlinings = 8,
     .has_fixed_positions = true, .has_flags_in_positions = true},
};

static const char *const type_symbols[V8_TYPE_COUNT] = {
    [V8_MAP] = "v8dbg_type_Map__MAP_TYPE",
    [V8_SHARED] = "v8dbg_type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE",
    [V8_SHARED_WRAPPER] = "v8dbg_type_SharedFunctionInfoWrapper__SHARED_FUNCTION_INFO_WRAPPER_TYPE",
    [V8_SCOPE_INFO] = "v8dbg_type_ScopeInfo__SCOPE_INFO_TYPE",
    [V8_SCRIPT] = "v8dbg_type_Script__SCRIPT_TYPE",
    [V8_DEBUG_INFO] = "v8dbg_type_DebugInfo__DEBUG_INFO_TYPE",
    [V8_BYTECODE] = "v8dbg_type_BytecodeArray__BYTECODE_ARRAY_TYPE",
    [V8_INTERPRETER_DATA] = "v8dbg_type_InterpreterData__INTERPRETER_DATA_TYPE",
    [V8_CODE] = "v8dbg_type_Code__CODE_TYPE",
    [V8_INSTRUCTION_STREAM] = "v8dbg_type_InstructionStream__INSTRUCTION_STREAM_TYPE",
    [V8_BYTES] = "v8dbg_type_ByteArray__BYTE_ARRAY_TYPE",
    [V8_TRUSTED_BYTES] = "v8dbg_type_TrustedByteArray__TRUSTED_BYTE_ARRAY_TYPE",
    [V8_ARRAY] = "v8dbg_type_FixedArray__FIXED_ARRAY_TYPE",
    [V8_TRUSTED_ARRAY] = "v8dbg_type_TrustedFixedArray__TRUSTED_FIXED_ARRAY_TYPE",
    [V8_PROTECTED_ARRAY] = "v8dbg_type_ProtectedFixedArray__PROTECTED_FIXED_ARRAY_TYPE",
};

/* From the file, since the process may not have finished loading it. */
static uint32_t constant(const struct mapping *mapping, const char *name)
{
    const uint64_t address = target_export(mapping, name);
    uint32_t value = 0;

    if (address != 0)
        image_read(binary_image(mapping->binary), address - mapping->bias, &value, sizeof value);
    return value;
}

bool v8_layout_read(struct v8_layout *layout, const struct mapping *mapping, struct error *error)
{
    const unsigned major = constant(mapping, "_ZN2v88internal7Version6major_E");
    const unsigned minor = constant(mapping, "_ZN2v88internal7Version6minor_E");

    *layout = (struct v8_layout){0};
    for (size_t i = 0; i < COUNT_OF(versions); i++)
        if (versions[i].major == major && versions[i].minor == minor)
            layout->at = versions[i];
    if (layout->at.major == 0)
        return FAIL(
            error,
            _("JavaScript functions are not shown: tprof reads Node 18, 20, 22 and 24 to 26, "
              "and this has V8 %u.%u. Start it with --perf-basic-prof."),
            major, minor);

    for (size_t type = 0; type < V8_TYPE_COUNT; type++)
        if (type_symbols[type])
            layout->types[type] = (uint16_t)constant(mapping, type_symbols[type]);
    layout->wasm_frame = (uint16_t)constant(mapping, "v8dbg_frametype_WasmFrame");
    if (constant(mapping, "v8dbg_TaggedSize") != ARCH_WORD || layout->types[V8_MAP] == 0 ||
        constant(mapping, "v8dbg_class_JSFunction__shared__SharedFunctionInfo") !=
            layout->at.closure_shared)
        return FAIL(error, _("JavaScript functions are not shown: this build of V8 lays out its "
                             "objects in another way than Node's, as with compressed pointers. "
                             "Start it with --perf-basic-prof."));
    return true;
}
