#include "jvm_agent/hotspot/flags.h"

#include <algorithm>
#include <array>
#include <cstdio>

#include "sampler/system.h"

namespace perfgap::jvm {
namespace {

using sampler::load;
using Words = std::initializer_list<std::string_view>;

// From JDK 16 on a flag's type is an index in this list; before, it is the name itself.
constexpr std::array<std::string_view, 10> type_names{"bool",     "int",    "uint",   "intx",  "uintx",
                                                      "uint64_t", "size_t", "double", "ccstr", "ccstrlist"};

bool is_among(std::string_view text, Words words) { return std::ranges::find(words, text) != words.end(); }

// Other text flags hold paths and commands, and those may hold passwords.
bool is_harmless_text(std::string_view name) {
    return is_among(name, {"CompileCommand", "CompileOnly", "CompilationMode", "ControlIntrinsic", "DisableIntrinsic",
                           "NativeMemoryTracking", "ShenandoahGCHeuristics", "ShenandoahGCMode"});
}

bool differs_by_launch(std::string_view name) { return name == "SharedBaseAddress"; }

std::optional<std::string> value_of(std::string_view name, std::string_view type, uintptr_t address) {
    if (type == "bool") return load<bool>(address) ? "true" : "false";
    if (type == "int") return std::to_string(load<int32_t>(address));
    if (type == "uint") return std::to_string(load<uint32_t>(address));
    if (type == "intx") return std::to_string(load<int64_t>(address));
    if (is_among(type, {"uintx", "uint64_t", "size_t"})) return std::to_string(load<uint64_t>(address));
    if (type == "double") {
        std::array<char, 32> text;
        std::snprintf(text.data(), text.size(), "%.15g", load<double>(address));
        return text.data();
    }
    if (!type.starts_with("ccstr") || !is_harmless_text(name)) return std::nullopt;
    const char* stored = load<const char*>(address);
    std::string text = stored != nullptr ? stored : "";
    std::ranges::replace(text, '\n', ' ');  // between the values of a flag that was given several times
    return text;
}

// `visit` gets the name, type, address and table entry of each.
template <typename Visitor>
void visit_flags(const VmStructs& structs, const Visitor& visit) {
    RequiredFields layout(structs);
    const std::string_view flag = layout.either("JVMFlag", "Flag", "flags");
    const uintptr_t table = layout.address_of(flag, "flags"), count = layout.address_of(flag, "numFlags"),
                    name_at = layout(flag, "_name"), address_at = layout(flag, "_addr"),
                    type_at = layout(flag, "_type"), size = layout.size_of(flag);
    if (!layout.complete()) return;
    const bool type_is_index = structs.field(flag, "_type")->type == "int";

    for (size_t i = 0; i < load<size_t>(count); ++i) {
        const uintptr_t entry = load<uintptr_t>(table) + i * size;
        const char* name = load<const char*>(entry + name_at);
        const auto address = load<uintptr_t>(entry + address_at);
        if (name == nullptr || address == 0) continue;
        if (type_is_index && load<uint32_t>(entry + type_at) >= type_names.size()) continue;
        const std::string_view type =
            type_is_index ? type_names[load<uint32_t>(entry + type_at)] : load<const char*>(entry + type_at);
        visit(name, type, address, entry);
    }
}

}  // namespace

Flags read_flags(const VmStructs& structs) {
    Flags flags;
    visit_flags(structs, [&](std::string_view name, std::string_view type, uintptr_t address, uintptr_t) {
        if (differs_by_launch(name)) return;
        if (auto value = value_of(name, type, address)) flags.emplace_back(name, std::move(*value));
    });
    return flags;
}

const char** find_text_flag(const VmStructs& structs, std::string_view name) {
    const char** found = nullptr;
    visit_flags(structs, [&](std::string_view other, std::string_view type, uintptr_t address, uintptr_t) {
        if (other == name && type.starts_with("ccstr")) found = reinterpret_cast<const char**>(address);
    });
    return found;
}

bool* find_switch_at_default(const VmStructs& structs, std::string_view name) {
    constexpr uint32_t origin_bits = 0xf;
    const auto bits = structs.field("JVMFlag", "_flags");
    bool* found = nullptr;
    visit_flags(structs, [&](std::string_view other, std::string_view type, uintptr_t address, uintptr_t entry) {
        if (other == name && type == "bool" && bits && (load<uint32_t>(entry + bits->place) & origin_bits) == 0)
            found = reinterpret_cast<bool*>(address);
    });
    return found;
}

bool is_on(const Flags& flags, std::string_view name) {
    return std::ranges::count(flags, Flags::value_type(name, "true")) > 0;
}

std::string_view collector_name(const Flags& flags) {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 7> collectors{{
        {"UseG1GC", "G1"},
        {"UseZGC", "ZGC"},
        {"UseShenandoahGC", "Shenandoah"},
        {"UseParallelGC", "Parallel"},
        {"UseConcMarkSweepGC", "CMS"},
        {"UseEpsilonGC", "Epsilon"},
        {"UseSerialGC", "Serial"},
    }};
    for (const auto& [flag, collector] : collectors) {
        if (is_on(flags, flag)) return collector;
    }
    return flags.empty() ? "" : "Serial";  // JDK 8 sets no flag when it chooses this one
}

}  // namespace perfgap::jvm
