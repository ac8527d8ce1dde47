#pragma once

#include <jni.h>

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "jvm_agent/hotspot/code_scan.h"
#include "jvm_agent/methods.h"
#include "recording/writer.h"

namespace perfgap::jvm {

// Collects the JVM's events about generated code, from any thread, until they are written. Where it can, it finds
// compiled methods by a scan instead.
class CodeMap {
public:
    CodeMap(const VmStructs& structs, const CodeCache& cache, int jdk_release)
        : facts_(structs, cache), scan_(structs, cache, facts_, jdk_release) {}

    bool can_scan() const { return scan_.knows_this_jvm(); }
    // Until `clear`. `compilations` is the JVM's count.
    void begin_scanning(const volatile int64_t& compilations);
    // For the thread that begins a pause of the collector. It waits for no other.
    void on_pause_begin();

    // A compilation that the JVM reports twice counts once.
    void add_method(uintptr_t address, uint32_t size, MethodPlace method);
    // For a JVM that is not HotSpot, whose code has been described already. The method is named when it is written.
    void add_method(const recording::Code& code, jmethodID method) { add({.code = code, .unnamed = method}); }
    void add_stub(uintptr_t address, uint32_t size, std::string_view name);
    void remove(uintptr_t address);

    // For the thread that ends the JVM. Another thread reports compilations a little after the fact, so this gives it
    // a moment to reach the JVM's own count.
    void before_exit(uint64_t compilations);

    // These are for the thread that writes.
    void clear();
    // Returns when it is next due, apart from `report`.
    int64_t scan_if_due();
    void report(recording::Writer& writer, const std::function<MethodPlace(jmethodID)>& describe);
    std::string_view stub_at(uintptr_t pc) const;

private:
    struct Event {
        recording::Code code;
        MethodPlace method;
        jmethodID unnamed = nullptr;
        uintptr_t header = 0;
        bool is_stub = false;
    };

    struct Watched {
        uintptr_t header = 0;
        uint32_t compile_id = 0;
        bool is_retired = false;
    };

    void add(Event event);
    void scan(bool surely);
    void add_scanned(std::span<CodeScan::Change> changes);
    void write_pending(recording::Writer& writer, const std::function<MethodPlace(jmethodID)>& describe);
    void report_retirements(recording::Writer& writer);

    const CodeFacts facts_;
    std::atomic<uint64_t> compilations_ = 0;
    std::atomic<bool> exiting_ = false;

    std::atomic<bool> scans_ = false;
    std::atomic<int64_t> next_scan_ = INT64_MAX;
    std::mutex scan_mutex_;  // guards these three, and is taken before the other
    CodeScan scan_;
    int64_t scanned_at_ = 0, scan_cost_ = 0;

    std::mutex mutex_;  // guards these three
    std::vector<Event> pending_;
    uint64_t dropped_ = 0;
    std::unordered_map<uintptr_t, uint32_t> compile_ids_;  // by address

    std::map<uintptr_t, std::pair<uint32_t, std::string>> stubs_;  // size and name by address
    std::vector<Watched> watched_;
    size_t next_to_check_ = 0;
    int64_t cpu_at_check_ = 0;
};

}  // namespace perfgap::jvm
