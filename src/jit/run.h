#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "base/hash.h"
#include "base/names.h"
#include "jit/tier.h"

// What the JIT did in one launch, whatever file told of it. Methods have the names by which they match across launches,
// so overloads share one. Times are seconds since the JVM started.
namespace perfgap::jit {

inline constexpr double unknown = std::numeric_limits<double>::quiet_NaN();

// One that succeeded. The wrappers of native methods are none.
struct Compilation {
    NameId method{};
    uint32_t id = 0;        // HotSpot's
    uint64_t identity = 0;  // tells apart the methods that share a name, as far as the source does
    double time = unknown;
    double seconds = unknown;
    uint32_t code_bytes = 0;  // 0 if unknown
    Tier tier = Tier::none;
    bool osr = false;
    bool retired = false;
    bool is_first = false, is_recompilation = false;  // of its method; see mark_repeats
};

struct Incident {
    NameId method{}, reason{};  // either may be empty
    uint32_t compile_id = 0;
    Tier tier = Tier::none;
    double time = unknown;
};

// How much a source tells of one kind of incident.
enum class Detail : uint8_t { nothing, count, methods, reasons };

struct Incidents {
    Detail detail = Detail::nothing;
    std::vector<Incident> listed;
    uint64_t unlisted = 0;
};

// A caller in the upper half and a callee in the lower.
using Call = uint64_t;

constexpr Call call_of(NameId caller, NameId callee) { return index_of(caller) << 32 | index_of(callee); }
constexpr NameId caller_of(Call call) { return static_cast<NameId>(call >> 32); }
constexpr NameId callee_of(Call call) { return static_cast<NameId>(call); }

template <typename Value>
using ByCall = tsl::robin_map<Call, Value, NumberHash>;

// What one compiler made of a call, each time that it came across it.
struct Decisions {
    uint32_t inlined = 0, intrinsic = 0, refused = 0;
    NameId reason{};  // of the last refusal
};

// In samples whose innermost frame is the method's.
struct MethodHeat {
    uint64_t self = 0;
    uint64_t interpreted = 0, low_tier = 0, inlined = 0;
    uint64_t late = 0, late_slow = 0;  // in the second half of the run: all, and those interpreted or in a low tier
    bool has_own_code = false;         // it was seen to run as a compilation of its own
};

// In samples of the callee's code, or of what is inlined into it, under an optimised caller.
struct CallHeat {
    uint64_t inlined = 0, called = 0;
};

struct Heat {
    uint64_t samples = 0, late_samples = 0;  // in Java code
    tsl::robin_map<NameId, MethodHeat> methods;
    ByCall<CallHeat> calls;
};

// In the order in which their lists of compilations are trusted.
enum class Source : uint8_t { recording, print_compilation, unified_log, jfr, openj9_log };

struct CompilerRun {
    std::string file;
    Source source = Source::recording;
    Names names;

    std::vector<Compilation> compilations;
    bool lists_all = true;  // of the time that it covers; false if, say, only slow ones are listed
    bool tells_retirements = false;
    std::optional<uint64_t> native_wrappers;
    std::optional<uint64_t> counted_by_jvm;  // compilations
    double compile_seconds = unknown;        // where only the total is known

    Incidents deoptimisations, failures;
    std::vector<Incident> refusals;  // methods that the JVM will not compile, at least in some tier
    ByCall<Decisions> by_c1, by_c2;
    Heat heat;

    std::vector<std::string> warnings;

    // Those of the compiler whose code is the last.
    const ByCall<Decisions>& decisions() const { return by_c2.empty() ? by_c1 : by_c2; }
};

// For a reader, once it has all compilations. A recompilation is one in a tier that the method has had before, not
// counting OSR.
void mark_repeats(CompilerRun& run);

}  // namespace perfgap::jit
