#include "jvm_agent/hotspot/vm_structs.h"

#include <dlfcn.h>

#include "sampler/system.h"

namespace perfgap::jvm {

using sampler::load;

uint64_t VmStructs::exported(const char* name) const {
    const void* address = library_ != nullptr ? dlsym(library_, name) : nullptr;
    return address != nullptr ? *static_cast<const uint64_t*>(address) : 0;
}

std::optional<VmStructs::Field> VmStructs::field(std::string_view owner, std::string_view name) const {
    const uint64_t stride = exported("gHotSpotVMStructEntryArrayStride");
    const uint64_t owner_at = exported("gHotSpotVMStructEntryTypeNameOffset");
    const uint64_t name_at = exported("gHotSpotVMStructEntryFieldNameOffset");
    if (stride == 0) return std::nullopt;
    for (uintptr_t entry = exported("gHotSpotVMStructs"); entry != 0; entry += stride) {
        const char* entry_owner = load<const char*>(entry + owner_at);
        if (entry_owner == nullptr) break;
        if (entry_owner[0] != owner[0] || entry_owner != owner || load<const char*>(entry + name_at) != name) continue;
        const bool is_static = load<int32_t>(entry + exported("gHotSpotVMStructEntryIsStaticOffset")) != 0;
        const char* type = load<const char*>(entry + exported("gHotSpotVMStructEntryTypeStringOffset"));
        const char* place = is_static ? "gHotSpotVMStructEntryAddressOffset" : "gHotSpotVMStructEntryOffsetOffset";
        return Field{type != nullptr ? type : "", load<uintptr_t>(entry + exported(place)), is_static};
    }
    return std::nullopt;
}

std::optional<uintptr_t> VmStructs::cell(const std::string& table, const char* name_column, std::string_view name,
                                         const char* column) const {
    const auto layout = [&](const std::string& part) { return exported((table + "Entry" + part).c_str()); };
    const uint64_t stride = layout("ArrayStride"), name_at = layout(name_column);
    if (stride == 0) return std::nullopt;
    for (uintptr_t entry = exported((table + 's').c_str()); entry != 0; entry += stride) {
        const char* entry_name = load<const char*>(entry + name_at);
        if (entry_name == nullptr) break;
        if (entry_name == name) return entry + layout(column);
    }
    return std::nullopt;
}

std::optional<size_t> VmStructs::size_of(std::string_view type) const {
    const auto size = cell("gHotSpotVMType", "TypeNameOffset", type, "SizeOffset");
    return size ? std::optional(load<uint64_t>(*size)) : std::nullopt;
}

std::optional<int32_t> VmStructs::constant(std::string_view name) const {
    const auto value = cell("gHotSpotVMIntConstant", "NameOffset", name, "ValueOffset");
    return value ? std::optional(load<int32_t>(*value)) : std::nullopt;
}

}  // namespace perfgap::jvm
