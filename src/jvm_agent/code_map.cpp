#include "jvm_agent/code_map.h"

#include <algorithm>
#include <utility>

#include "sampler/system.h"

namespace perfgap::jvm {
namespace {

constexpr size_t max_pending_events = 50'000;
// Each check may miss the cache, so a large code cache is gone through over several chunks, and more slowly while
// the process hardly runs.
constexpr int64_t least_checks_per_chunk = 512, most_checks_per_chunk = 2048, cpu_per_check = 50'000;
constexpr int64_t longest_silence_at_exit = 10'000'000, longest_wait_at_exit = 100'000'000;
// While each look finds so much, the next does not wait for a chunk, so that the times of compilations are closer.
constexpr size_t changes_when_busy = 16;
constexpr int64_t busy_scan_period = 20'000'000;

}  // namespace

void CodeMap::begin_scanning(const volatile int64_t& compilations) {
    const std::lock_guard lock(scan_mutex_);
    scan_.begin(compilations);
    scans_ = true;
    scan(true);
    next_scan_ = 0;
}

void CodeMap::on_pause_begin() {
    if (const std::unique_lock lock(scan_mutex_, std::try_to_lock); lock) scan(false);
}

int64_t CodeMap::scan_if_due() {
    if (sampler::now() < next_scan_) return next_scan_;
    const std::lock_guard lock(scan_mutex_);
    next_scan_ = INT64_MAX;
    scan(false);
    return next_scan_;
}

// Only the wrapper of a native method comes uncounted, and a look for those gets a thousandth of the time.
void CodeMap::scan(bool surely) {
    const int64_t began = sampler::now();
    if (!scans_ || (!surely && !scan_.has_compiled_since_look() && began - scanned_at_ < 1000 * scan_cost_)) return;
    const int64_t cpu = sampler::thread_cpu();
    std::vector<CodeScan::Change> changes = scan_.look();
    add_scanned(changes);
    scanned_at_ = began;
    scan_cost_ = sampler::thread_cpu() - cpu;
    if (changes.size() >= changes_when_busy) next_scan_ = began + std::max(busy_scan_period, 100 * scan_cost_);
}

// The size of the code cache limits their number.
void CodeMap::add_scanned(std::span<CodeScan::Change> changes) {
    const int64_t time = sampler::now();
    const std::lock_guard lock(mutex_);
    for (CodeScan::Change& change : changes) {
        change.code.time = time;
        pending_.push_back({.code = change.code, .method = std::move(change.method), .header = change.header});
    }
}

void CodeMap::add_method(uintptr_t address, uint32_t size, MethodPlace method) {
    Event event{{.address = address, .size = size}, std::move(method)};
    event.header = facts_.describe(event.code);
    add(std::move(event));
}

void CodeMap::add_stub(uintptr_t address, uint32_t size, std::string_view name) {
    if (size == 0) return;
    // The names of adapters go on with their signature and address.
    add({.code = {.address = address, .size = size},
         .method = {std::string(name.substr(0, name.find("(0x")))},
         .is_stub = !name.empty()});
}

void CodeMap::remove(uintptr_t address) { add({{.address = address}}); }

void CodeMap::add(Event event) {
    const std::lock_guard lock(mutex_);
    recording::Code& code = event.code;
    if (code.size == 0) compile_ids_.erase(code.address);
    if (code.compile_id != 0 && std::exchange(compile_ids_[code.address], code.compile_id) == code.compile_id) return;
    if (code.tier > 0) ++compilations_;  // the wrappers of native methods have no tier, and the JVM does not count them
    code.time = sampler::now();
    if (pending_.size() < max_pending_events) {
        pending_.push_back(std::move(event));
    } else {
        ++dropped_;
    }
}

void CodeMap::before_exit(uint64_t compilations) {
    exiting_ = true;
    const int64_t began = sampler::now();
    for (int64_t last_news = began; !scans_ && compilations_ < compilations;) {
        const uint64_t known = compilations_;
        usleep(500);
        const int64_t time = sampler::now();
        if (compilations_ != known) last_news = time;
        if (time - last_news > longest_silence_at_exit || time - began > longest_wait_at_exit) break;
    }
}

void CodeMap::clear() {
    stubs_.clear();
    watched_ = {};
    const std::lock_guard scan_lock(scan_mutex_);
    scans_ = false;
    next_scan_ = INT64_MAX;
    scan_.end();
    const std::lock_guard lock(mutex_);
    pending_ = {};
    compile_ids_ = {};
    dropped_ = 0;
}

void CodeMap::report(recording::Writer& writer, const std::function<MethodPlace(jmethodID)>& describe) {
    if (const std::lock_guard lock(scan_mutex_); scans_) scan(exiting_);
    write_pending(writer, describe);
    report_retirements(writer);
    if (scans_) write_pending(writer, describe);  // what has just been found to be gone
}

void CodeMap::write_pending(recording::Writer& writer, const std::function<MethodPlace(jmethodID)>& describe) {
    std::unique_lock lock(mutex_);
    std::vector<Event> events = std::exchange(pending_, {});
    const uint64_t dropped = std::exchange(dropped_, 0);
    lock.unlock();

    if (dropped > 0) writer.warning(std::to_string(dropped) + " changes to the compiled code came too fast to record");
    for (Event& event : events) {
        recording::Code& code = event.code;
        const MethodPlace method = event.unnamed != nullptr ? describe(event.unnamed) : std::move(event.method);
        if (event.is_stub) {
            // Only now, because the first stubs are older than what is needed to find their blocks.
            recording::Code found = code;
            facts_.describe(found);
            if (found.compile_id == 0) code = found;
            stubs_[code.address] = {code.size, method.name};
        }
        code.symbol = method.name;
        code.signature = method.signature;
        writer.code(code);
        if (code.compile_id != 0 && event.header != 0) watched_.push_back({event.header, code.compile_id});
    }
}

// The JVM has no event for this. Scanned code is watched for longer, until it has been freed.
void CodeMap::report_retirements(recording::Writer& writer) {
    std::vector<uint32_t> retired;
    if (exiting_) next_to_check_ = 0;
    const int64_t cpu = sampler::read_clock(CLOCK_PROCESS_CPUTIME_ID);
    const size_t checks = std::clamp((cpu - std::exchange(cpu_at_check_, cpu)) / cpu_per_check, least_checks_per_chunk,
                                     most_checks_per_chunk);
    for (size_t left = std::min(watched_.size(), exiting_ ? SIZE_MAX : checks); left > 0; --left) {
        if (next_to_check_ >= watched_.size()) next_to_check_ = 0;
        if (next_to_check_ + 16 < watched_.size()) facts_.prefetch(watched_[next_to_check_ + 16].header);
        Watched& code = watched_[next_to_check_];
        const CodeFacts::State state = facts_.state_of(code.header, code.compile_id);
        if (state == CodeFacts::State::retired && !std::exchange(code.is_retired, true))
            retired.push_back(code.compile_id);
        if (scans_ ? facts_.is_in_cache(code.header, code.compile_id) : state == CodeFacts::State::in_use) {
            ++next_to_check_;
            continue;
        }
        if (const std::lock_guard lock(scan_mutex_); auto change = scan_.forget(code.header, code.compile_id))
            add_scanned({&*change, 1});
        code = watched_.back();
        watched_.pop_back();
    }
    writer.retirements(sampler::now(), std::move(retired));
}

std::string_view CodeMap::stub_at(uintptr_t pc) const {
    auto stub = stubs_.upper_bound(pc);
    if (stub == stubs_.begin()) return {};
    const auto& [start, entry] = *--stub;
    return pc - start < entry.first ? std::string_view(entry.second) : std::string_view();
}

}  // namespace perfgap::jvm
