#pragma once

#include <map>
#include <optional>
#include <vector>

#include "jvm_agent/hotspot/code_facts.h"
#include "jvm_agent/methods.h"

namespace perfgap::jvm {

// Finds the compiled methods that come and go by reading the code cache. That is far cheaper than JVMTI's event, for
// which the JVM wakes a thread and decodes all of a method's debug information.
//
// From JDK 20 on only a collection frees code or unloads classes, so nothing is missed if there is a look whenever one
// of its pauses begins. A look goes through only those parts of the cache where no method is known. It takes no lock of
// the JVM's, and so may meet a block that is half made; that is left for the next. For one thread at a time.
class CodeScan {
public:
    struct Change {
        recording::Code code;  // of size 0 if it has gone
        MethodPlace method;
        uintptr_t header = 0;
    };

    CodeScan(const VmStructs& structs, const CodeCache& cache, const CodeFacts& facts, int jdk_release);

    bool knows_this_jvm() const { return usable_; }

    // `compilations` is the JVM's count of them. Faults must be guarded.
    void begin(const volatile int64_t& compilations);
    void end();

    bool has_compiled_since_look() const { return *compilations_ != counted_at_look_; }
    // What has gone comes first, and then what is new, in the order of compilation.
    std::vector<Change> look();
    // For code that the caller has found to be gone. Empty if a look has told of that.
    std::optional<Change> forget(uintptr_t header, uint32_t compile_id);

private:
    struct Known {
        uintptr_t end, header, code;
        uint32_t compile_id;
    };
    using KnownBlocks = std::map<uintptr_t, Known>;  // by their start
    struct Heap {
        sampler::AddressRange place;
        std::vector<sampler::AddressRange> gaps;  // between the known methods
    };

    void look_through(Heap& heap, std::vector<Change>& changes);
    bool take_method(sampler::AddressRange block, std::vector<Change>& changes);
    std::optional<MethodPlace> name_of(uintptr_t method) const;
    Change forget(KnownBlocks::iterator block);

    const CodeCache& cache_;
    const CodeFacts& facts_;
    struct Offsets {
        uintptr_t method, code_end, const_method, constants, constants_size, holder, class_name;
        uintptr_t name_index, signature_index, symbol_length, symbol_body;
    } at_{};
    bool usable_ = false, code_end_is_pointer_ = false;

    const volatile int64_t* compilations_ = nullptr;
    int64_t counted_at_look_ = 0, accounted_for_ = 0;
    std::vector<Heap> heaps_;
    KnownBlocks known_;
    std::vector<bool> seen_;  // by compile id, since freed memory still looks like its last method
};

}  // namespace perfgap::jvm
