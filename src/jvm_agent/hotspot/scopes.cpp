#include "jvm_agent/hotspot/scopes.h"

#include <algorithm>

#include "sampler/system.h"

namespace perfgap::jvm {

using sampler::load;

// Up to JDK 22 all tables follow the code. JDK 23 moved the places and scopes to a block of their own, and JDK 25 the
// list of methods to another, after the relocations.
Scopes::Scopes(const VmStructs& structs, int jdk_release)
    : excluded_bytes_(jdk_release >= 20 ? 1 : 0),
      has_immutable_data_(structs.field("nmethod", "_immutable_data")),
      has_mutable_data_(structs.field("CodeBlob", "_mutable_data")),
      points_to_scopes_(structs.field("CompiledMethod", "_scopes_data_begin")) {
    RequiredFields layout(structs);
    at_ = {
        .places = layout("nmethod", "_scopes_pcs_offset"),
        .places_end = layout("nmethod", has_immutable_data_ ? "_scopes_data_offset" : "_dependencies_offset"),
        .place_size = layout.size_of("PcDesc"),
        .place_pc = layout("PcDesc", "_pc_offset"),
        .place_scope = layout("PcDesc", "_scope_decode_offset"),
        .scopes = points_to_scopes_ ? layout("CompiledMethod", "_scopes_data_begin")
                                    : layout("nmethod", "_scopes_data_offset"),
        .stubs = layout("nmethod", "_stub_offset"),
        .original_pc = layout("nmethod", "_orig_pc_offset"),
        .immutable_data = has_immutable_data_ ? layout("nmethod", "_immutable_data") : 0,
        .mutable_data = has_mutable_data_ ? layout("CodeBlob", "_mutable_data") : 0,
        .data = layout("CodeBlob", "_data_offset"),
        .methods = has_mutable_data_ ? layout("CodeBlob", "_relocation_size") : layout("nmethod", "_metadata_offset"),
    };
    known_ = layout.complete();
}

uintptr_t Scopes::tables_of(const Blob& blob) const {
    return has_immutable_data_ ? load<uintptr_t>(blob.header + at_.immutable_data) : blob.header;
}

uintptr_t Scopes::methods_of(const Blob& blob) const {
    const uintptr_t header = blob.header;
    if (has_mutable_data_) return load<uintptr_t>(header + at_.mutable_data) + load<int32_t>(header + at_.methods);
    if (has_immutable_data_) return header + load<int32_t>(header + at_.data) + load<uint16_t>(header + at_.methods);
    return header + load<int32_t>(header + at_.methods);
}

// The places are in order, between two that lie before and after all code.
Scopes::Place Scopes::place_from(const Blob& blob, uintptr_t pc) const {
    const auto begin = load<int32_t>(blob.header + at_.places), end = load<int32_t>(blob.header + at_.places_end);
    if (end <= begin) return {};
    uintptr_t before = tables_of(blob) + begin;
    const auto wanted = static_cast<int32_t>(pc - blob.code);
    for (uint32_t count = static_cast<uint32_t>(end - begin) / static_cast<uint32_t>(at_.place_size) - 1; count > 1;) {
        const uintptr_t middle = before + count / 2 * at_.place_size;
        before = load<int32_t>(middle + at_.place_pc) < wanted ? middle : before;
        count -= count / 2;
    }
    const uintptr_t place = before + at_.place_size;
    return {blob.code + load<int32_t>(place + at_.place_pc), load<uint32_t>(place + at_.place_scope)};
}

uintptr_t Scopes::original_pc(const Blob& blob, uintptr_t pc, uintptr_t sp) const {
    const bool in_handler = pc >= blob.header + load<int32_t>(blob.header + at_.stubs);
    return in_handler ? load<uintptr_t>(sp + load<int32_t>(blob.header + at_.original_pc)) : pc;
}

// A scope is stored as its caller's scope, its method's number from 1, and its bytecode index + 1.
Scopes::Scope Scopes::read(const Blob& blob, uint32_t scope) const {
    uintptr_t position = scope + (points_to_scopes_ ? load<uintptr_t>(blob.header + at_.scopes)
                                                    : tables_of(blob) + load<int32_t>(blob.header + at_.scopes));
    const uint32_t caller = take_number(position);
    const uint32_t number = take_number(position);
    const int32_t index = std::max(static_cast<int32_t>(take_number(position)) - 1, 0);
    return {number == 0 ? 0 : load<uintptr_t>(methods_of(blob) + (number - 1) * sizeof(uintptr_t)), index, caller};
}

// The UNSIGNED5 coding of Pack200: a byte from 192 up says that another follows, which weighs 64 times as much.
uint32_t Scopes::take_number(uintptr_t& position) const {
    uint32_t number = 0;
    for (int shift = 0; shift <= 24; shift += 6) {
        const uint32_t byte = load<uint8_t>(position++);
        number += (byte - excluded_bytes_) << shift;
        if (byte < 192) break;
    }
    return number;
}

}  // namespace perfgap::jvm
