#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "recording/runtimes.h"

// What is known of a heap besides its objects, whatever format it came from.
namespace perfgap::heap {

// Dense, in the order of the dump. Plain integers, as they index columns in every inner loop.
using ObjectId = uint32_t;
using ClassId = uint32_t;
inline constexpr uint32_t none = 0xFFFFFFFF;

enum class Type : uint8_t { reference, boolean, character, float32, float64, int8, int16, int32, int64 };

inline constexpr std::array<std::string_view, 9> type_names{"reference", "boolean", "char", "float", "double",
                                                            "byte",      "short",   "int",  "long"};

constexpr uint32_t width_of(Type type, uint32_t reference_width) {
    constexpr std::array<uint8_t, 9> widths{0, 1, 2, 4, 8, 1, 2, 4, 8};
    return type == Type::reference ? reference_width : widths[static_cast<size_t>(type)];
}

constexpr uint64_t round_up(uint64_t value, uint64_t power_of_two) {
    return (value + power_of_two - 1) & ~(power_of_two - 1);
}

// From the strongest. `unknown` is for objects whose referrers or roots the dump may have lost.
enum class State : uint8_t { strong, soft, weak, finalizer, phantom, unreachable, unknown };

inline constexpr std::array<std::string_view, 7> state_names{"strong",  "soft",        "weak",   "finalizer",
                                                             "phantom", "unreachable", "unknown"};

constexpr bool is_live(State state) { return state < State::unreachable; }

struct Field {
    std::string name;
    Type type = Type::reference;
    uint64_t value = 0;      // of a static field: its bits, or the address it refers to
    uint32_t offset = none;  // of an instance field in a core: from the start of its object
};

enum class ClassKind : uint8_t { instance, array, class_object };

struct Class {
    std::string name;                      // as in source, with `$` for nesting: java.util.HashMap$Node, byte[]
    ClassKind kind = ClassKind::instance;  // class_object for java.lang.Class, and Ruby's Module and Class
    Type element = Type::reference;        // of an array
    ClassId super = none;
    uint64_t address = 0;         // of its class object; 0 if the dump has none
    uint64_t loader = 0;          // an address; 0 is the boot loader
    std::vector<Field> fields;    // its own, without inherited ones
    std::vector<Field> statics;   // names in angle brackets are the VM's own references
    uint32_t instance_bytes = 0;  // in the heap; for an array, its header
    uint32_t hidden_bytes = 0;    // the part of `instance_bytes` that is fields the VM added and the dump leaves out
    // Other than strong for java.lang.ref classes. An instance's first reference is then its referent, even if null.
    State referent_strength = State::strong;

    uint64_t objects = 0, bytes = 0;  // of exactly this class, live or not
};

// How the VM laid objects out.
struct ObjectLayout {
    uint32_t header_bytes = 12;
    uint32_t reference_bytes = 4;
    uint32_t alignment = 8;
    bool confirmed = true;  // false where the dump holds no evidence and the usual layout is assumed
};

struct Thread {
    uint64_t address = 0;
    std::string name;                 // empty where it must be read from the object
    std::vector<std::string> frames;  // innermost first: "a.B.run(B.java:12)"
    bool ran_out_of_memory = false;   // and its OutOfMemoryError made the JVM write the dump
};

struct Root {
    uint64_t address = 0;
    std::string kind;  // "thread", "local variable", "JNI global", "system class", ...
    // A root on a thread's stack is also among the references of the thread's object, which thereby retains it.
    uint32_t thread = none;          // index into `threads`
    uint32_t frame = none;           // index into its `frames`
    State strength = State::strong;  // a weaker root counts only where nothing stronger leads to the object
    bool is_assumed = false;         // it stands in for a reference that the dump leaves out, and is tried last
};

// An array whose elements do not follow its header.
struct DetachedArray {
    uint64_t length = 0;
    std::vector<uint64_t> pieces;  // offsets in the file; none if it lacks one. Each but the last has `leaf_bytes`.
};

// In a core, values lie as the VM had them: little-endian, and with references that may be shifted.
struct CoreStorage {
    uint32_t reference_shift = 0;
    uint32_t length_offset = 0, elements_offset = 0;  // in an array
    uint64_t leaf_bytes = 0;
    std::map<uint64_t, DetachedArray> detached_arrays;  // by address
};

using recording::RuntimeId;

struct Description {
    std::string format;  // "HPROF 1.0.2"
    RuntimeId runtime = RuntimeId::hotspot;
    int64_t taken_at_ms = 0;  // since the Unix epoch; 0 if unknown
    ObjectLayout layout;
    std::vector<Class> classes;
    std::vector<Thread> threads;
    std::vector<Root> roots;
    uint32_t id_bytes = 8;        // the width of a reference among stored values
    bool has_values = true;       // of fields and elements
    bool has_all_roots = true;    // if not, no object is called unreachable
    bool partial = false;         // the dump was cut short, or is of some objects only
    uint64_t traced_objects = 0;  // those with an allocation site and generation
    uint64_t empty_slots = 0;     // which a Ruby dump lists on request
    std::vector<std::string> warnings;
    std::optional<CoreStorage> core;
    uint64_t undecoded_bytes = 0;  // of a core's heap

    const recording::RuntimeKind& kind() const { return kind_of(runtime); }
    // Its objects are then read as Ruby's records, and not as fields.
    bool is_ruby() const { return runtime == RuntimeId::ruby; }
};

}  // namespace perfgap::heap
