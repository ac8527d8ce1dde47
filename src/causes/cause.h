#pragma once

#include <optional>
#include <string>
#include <vector>

#include "causes/waiting/parts.h"
#include "stats/differential.h"

namespace perfgap::causes {

enum class Kind {
    unknown,
    cpu,
    allocation,
    exception,
    lock,
    gc,
    jit,
    startup,
    heap,
    direct,
    malloc,
    threads,
    classes,
    code,
    mapped,
    io,
    sleep,
    queue
};

// What a cause's name is the name of.
enum class Scope { method, type, package, container, runtime_part, setting };

enum class Code { unknown, same, changed, added, removed };

constexpr bool differs(Code code) { return code > Code::same; }

// Per run or operation.
struct Calls {
    double a = 0, b = 0;
};

struct Share {
    std::string name;
    double delta = 0;
    std::string through;  // the JDK's or Ruby's own method that holds most of it, if one does
};

enum class JitTrouble {
    none,
    too_large_to_compile,
    interpreted,
    too_large_to_inline,
    not_inlined,
    megamorphic,
    deopts
};

// Those of one cause, on each side: in a run, or in a second under load.
struct Pauses {
    std::string cause;
    Calls count, seconds;
};

// How the change of a cause comes about. Amounts are B's less A's.
struct Anatomy {
    std::string caller;           // through which most of it came
    std::vector<Share> services;  // the JDK's or Ruby's own methods that the program calls for it, largest first
    double kernel = 0, loading = 0, throwing = 0;  // parts of the change, which may overlap
    double collection = 0;                         // the collector's time for its allocations
    Share bytes, exceptions;                       // with their main class; 0 unless significant
    JitTrouble jit = JitTrouble::none;
    uint32_t bytecodes = 0;
    Calls compilations;

    std::array<double, part_count> waited{};
    std::string waits_in;  // what the cause calls, and most of the change lies below
    std::string holder;    // in which other threads give up the lock or the pool's object
    std::string loaded;    // the jar or gem whose loading takes most of the change
    std::optional<Pauses> pauses;
    std::optional<Calls> threads;  // that do its work at a time, where that is what changed

    double in(WaitPart part) const { return waited[static_cast<size_t>(part)]; }

    Share held;            // of memory: the sampled bytes, with their main class
    double of_malloc = 0;  // the part of the change that the runtime takes from malloc for threads or classes

    // In profiles without stacks.
    std::string replaces;  // a symbol whose cost moved to this one
    double unlisted = 0;   // the part of a module's change that is in no listed symbol
    bool is_rest = false;  // of a module, some of whose symbols are causes of their own
};

struct Cause {
    std::string name;
    std::string where;  // the method in which the cost falls, if that is another
    Scope scope = Scope::method;
    Kind kind = Kind::unknown;
    stats::Difference difference;    // with no value for a method that is suspected only because it changed
    stats::Difference with_callees;  // of a method: all that it costs
    Code code = Code::unknown, code_of_where = Code::unknown;
    std::string file, source;  // the second is a path, if the file is at hand
    uint32_t line = 0;
    std::optional<Calls> calls, calls_of_where;
    std::string swapped_class;        // which it makes on one side only, and the costly stacks show
    bool swapped_in = false;          // that side is B
    bool does_new_work = false;       // which is significant, even if its whole change is not
    std::vector<std::string> rivals;  // other changed methods that could as well have set the cost up
    Anatomy anatomy;
    std::vector<Share> places;  // for a setting or a group: the methods in which it shows most

    bool is_wait() const { return kind == Kind::lock || kind >= Kind::io; }
    double delta() const { return difference.delta.value; }
};

inline constexpr std::string_view collector_name = "garbage collector", compiler_name = "JIT compiler",
                                  runtime_name = "runtime", cpu_queue_name = "wait for a CPU",
                                  outside_name = "wait outside the handlers", garbage_name = "garbage and free heap";

}  // namespace perfgap::causes
