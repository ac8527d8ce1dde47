#include "jvm_agent/hotspot/safepoints.h"

#include <jni.h>

#include <cerrno>
#include <deque>
#include <utility>

#include "sampler/host/imports.h"
#include "sampler/stacks/elf_symbols.h"
#include "sampler/system.h"

namespace perfgap::jvm {
namespace {

// Only the VM thread changes it.
class SafepointWatch {
public:
    SafepointWatch(const PerfCounters& counters, sampler::LoadedLibrary jvm, void (*on_end)(Safepoint))
        : jvm_(std::move(jvm)),
          on_end_(on_end),
          stopping_{counters.find("sun.rt.safepointSyncTime")},
          stopped_{counters.find("sun.rt.safepointTime")},
          cause_(counters.find_text("sun.gc.cause")),
          last_cause_(counters.find_text("sun.gc.lastCause")) {
        for (int i = 0; i < 4; ++i) {
            const std::string collector = "sun.gc.collector." + std::to_string(i);
            const char* name = counters.find_text(collector + ".name");
            const bool marks = name != nullptr && std::string_view(name).starts_with("G1 concurrent");
            (marks ? markings_ : collections_).emplace_back(counters.find(collector + ".invocations"));
        }
    }

    bool is_usable() const {
        return stopping_.exists() && stopped_.exists() && cause_ != nullptr && last_cause_ != nullptr;
    }

    void look() {
        if (!stopped_.has_grown() || std::string_view(sampler::current_thread_name().data()) != "VM Thread") return;
        const int64_t end = sampler::now(), length = stopping_.take_growth() + stopped_.take_growth();
        const bool marked = have_grown(markings_), collected = have_grown(collections_);
        // A concurrent collector is still within its cycle. G1's marking has no cause of its own.
        const char* cause = std::string_view(cause_) != "No GC" ? cause_ : last_cause_;
        on_end_({end - length, end, marked || collected,
                 collected ? cause : operation(marked ? "G1 marking" : "safepoint")});
    }

private:
    class Total {
    public:
        explicit Total(const volatile int64_t* counter) : counter_(counter), seen_(exists() ? *counter : 0) {}
        bool exists() const { return counter_ != nullptr; }
        bool has_grown() const { return *counter_ != seen_.load(std::memory_order_relaxed); }
        int64_t take_growth() {
            const int64_t total = exists() ? *counter_ : 0;
            return total - seen_.exchange(total);
        }

    private:
        const volatile int64_t* counter_;
        std::atomic<int64_t> seen_;
    };

    static bool have_grown(std::deque<Total>& totals) {
        int64_t growth = 0;
        for (Total& total : totals) growth += total.take_growth();
        return growth > 0;
    }

    // It is known only from the symbol table, which is read when the first is needed.
    const char* operation(const char* otherwise) {
        if (!std::exchange(has_read_symbols_, true)) {
            type_ = sampler::find_variable(jvm_, "_ZN16SafepointTracing13_current_typeE");
            names_ = sampler::find_variable(jvm_, "_ZN12VM_Operation6_namesE");
        }
        const size_t type = type_.size() == sizeof(uint32_t) ? sampler::load<uint32_t>(address_of(type_)) : SIZE_MAX;
        if (type >= names_.size() / sizeof(char*)) return otherwise;
        return sampler::load<const char*>(address_of(names_) + type * sizeof(char*));
    }
    static uintptr_t address_of(std::span<char> variable) { return reinterpret_cast<uintptr_t>(variable.data()); }

    const sampler::LoadedLibrary jvm_;
    void (*const on_end_)(Safepoint);
    Total stopping_, stopped_;
    std::deque<Total> collections_, markings_;
    const char *const cause_, *const last_cause_;
    bool has_read_symbols_ = false;
    std::span<char> type_, names_;
};

SafepointWatch* safepoint_watch = nullptr;

}  // namespace

extern "C" JNIEXPORT int perfgap_wrapped_notify_all(pthread_cond_t* condition) {
    const int error = errno;
    safepoint_watch->look();
    errno = error;
    return pthread_cond_broadcast(condition);
}

bool watch_safepoints(const PerfCounters& counters, void (*on_end)(Safepoint)) {
    const auto jvm = sampler::library_named("/libjvm.so");
    if (!jvm) return false;
    safepoint_watch = new SafepointWatch(counters, *jvm, on_end);
    return safepoint_watch->is_usable() &&
           sampler::redirect_import(*jvm, "pthread_cond_broadcast",
                                    reinterpret_cast<void*>(perfgap_wrapped_notify_all));
}

}  // namespace perfgap::jvm
