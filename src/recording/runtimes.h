#pragma once

#include <array>
#include <cstdint>
#include <string_view>

// One description of each runtime. The table in events.h says which events each of them gives.
namespace perfgap::recording {

// Indexes of heap dumps hold these numbers.
enum class RuntimeId : uint8_t { hotspot, ruby, openj9 };

struct RuntimeKind {
    RuntimeId id;
    std::string_view mark;                // a part of the name that it gives itself
    std::string_view one, many;           // as in "both Rubies have the same flags"
    std::string_view process, processes;  // as in "recorded 2 Ruby processes"
    std::string_view string_class;
    bool is_jvm = false;  // it takes JAVA_TOOL_OPTIONS, and has class loaders and a choice of collectors
};

// In the order of RuntimeId.
inline constexpr auto runtime_kinds = std::to_array<RuntimeKind>({
    {RuntimeId::hotspot, "HotSpot", "JVM", "JVMs", "JVM", "JVMs", "java.lang.String", true},
    {RuntimeId::ruby, "Ruby", "Ruby", "Rubies", "Ruby process", "Ruby processes", "String"},
    {RuntimeId::openj9, "J9", "JVM", "JVMs", "JVM", "JVMs", "java.lang.String", true},
});

constexpr const RuntimeKind& kind_of(RuntimeId id) { return runtime_kinds[static_cast<size_t>(id)]; }
constexpr uint32_t bit_of(RuntimeId id) { return 1U << static_cast<unsigned>(id); }

// HotSpot goes by many names, so it is whatever has no other's mark.
constexpr const RuntimeKind& runtime_named(std::string_view name) {
    for (const RuntimeKind& kind : runtime_kinds) {
        if (name.find(kind.mark) != std::string_view::npos) return kind;
    }
    return kind_of(RuntimeId::hotspot);
}

}  // namespace perfgap::recording
