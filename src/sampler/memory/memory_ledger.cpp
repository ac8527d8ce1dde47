#include "sampler/memory/memory_ledger.h"

#include <algorithm>

#include "sampler/system.h"

namespace perfgap::sampler {
namespace {

// Moves as much of the amount as there is.
void move_bytes(MemoryBytes& bytes, recording::MemoryPart from, recording::MemoryPart to, int64_t amount) {
    const int64_t moved = std::clamp<int64_t>(amount, 0, bytes[from]);
    bytes[from] -= moved;
    bytes[to] += moved;
}

}  // namespace

// Readings take a five-hundredth of the time at most. While memory grows they may take a two-hundredth of the time in
// which the process runs, so that a peak is seen. Once they have had a thousandth in all, they get a quarter of that.
void MemoryLedger::write_if_due(const Headway& headway) {
    constexpr int64_t longest_gap = 5'000'000'000, first_allowance = 8'000'000;
    const int64_t gap = headway.since(last_time_), elapsed = headway.since(first_time_) - gap;
    const int64_t cost = spent_ < first_allowance + elapsed / 1000 ? cost_ : 4 * cost_;
    if (gap < 200 * cost) return;
    const bool is_due = gap >= std::max(500 * cost, std::min(elapsed / 50, longest_gap));
    const auto has_grown = [&] {
        return read_resident_totals().value_or(ResidentTotals{}).sum() > last_resident_ + last_resident_ / 50;
    };
    const bool may_be_early = gap >= 500 * cost || read_clock(CLOCK_PROCESS_CPUTIME_ID) - last_cpu_ >= 200 * cost;
    if (!is_due && !(may_be_early && has_grown())) return;
    write();
    spent_ += cost_;
}

void MemoryLedger::write() {
    std::optional<RuntimeMemory> known = runtime_.describe_memory();
    const int64_t cpu = thread_cpu();
    const std::optional<ResidentTotals> totals = known ? read_resident_totals() : std::nullopt;
    if (!totals) return;
    const MemoryBytes bytes = count(*known, *totals);
    last_time_ = now();
    writer_.memory(last_time_, bytes, known->is_fork ? read_shared_bytes() : 0, known->live_heap);
    if (first_time_ == 0) first_time_ = last_time_;
    last_cpu_ = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    last_resident_ = totals->sum();
    cost_ = thread_cpu() - cpu;
}

MemoryBytes MemoryLedger::count(RuntimeMemory known, const ResidentTotals& before) {
    using enum recording::MemoryPart;
    known.own.insert(known.own.end(), own_.begin(), own_.end());
    const std::vector<Mapping> mappings = read_mappings();
    MemoryBytes bytes = count_anonymous(mappings, known);
    const int64_t heap_file = count_heap_file(mappings);
    const ResidentTotals after = read_resident_totals().value_or(before);

    // The kernel's other anonymous pages are a file's that were written to. Those hardly change, and so what the
    // program took or gave back during the count is not put down to them.
    const auto [least, most] = std::minmax({before.anonymous - bytes.total(), after.anonymous - bytes.total()});
    copied_from_files_ = std::clamp(copied_from_files_, least, most);
    // Pages that were only read look resident, and are not.
    int64_t& larger = bytes[bytes[malloc] > bytes[heap] ? malloc : heap];
    if (copied_from_files_ < 0) larger = std::max<int64_t>(larger + copied_from_files_, 0);
    bytes[mapped] = std::max<int64_t>(copied_from_files_, 0) + after.files + (heap_file > 0 ? 0 : after.shared_memory);
    bytes[heap] += heap_file;

    move_bytes(bytes, malloc, heap, known.unplaced_heap);
    move_bytes(bytes, malloc, direct, known.direct_buffers);
    move_bytes(bytes, runtime, classes, known.unplaced_classes);
    move_bytes(bytes, malloc, classes, known.unplaced_classes - bytes[classes]);
    move_bytes(bytes, heap, free_heap, bytes[heap] - known.heap_in_use);
    return bytes;
}

}  // namespace perfgap::sampler
