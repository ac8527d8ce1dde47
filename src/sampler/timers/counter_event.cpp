#include "sampler/timers/counter_event.h"

#include <utility>

#include "sampler/timers/perf_ring.h"

namespace perfgap::sampler {
namespace {

// A sample is a header, a CounterReading and a call chain.
constexpr uint64_t reading_offset = 8, chain_offset = reading_offset + sizeof(CounterReading);
// The oldest records may be overwritten while they are read.
constexpr uint64_t unsafe_bytes = 1536;

size_t counter_mapping_size() { return 2 * static_cast<size_t>(getpagesize()); }

}  // namespace

CounterEvent CounterEvent::open(pid_t tid, const recording::SampledCounter& counter, int64_t interval_ns,
                                bool in_kernel) {
    perf_event_attr attributes{.type = counter.type, .size = sizeof attributes, .config = counter.config};
    attributes.config1 = counter.config1;
    attributes.config2 = counter.config2;
    attributes.freq = counter.period == 0;
    attributes.sample_period = counter.period > 0 ? counter.period : std::max<int64_t>(1'000'000'000 / interval_ns, 1);
    attributes.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN;
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attributes.exclude_user = counter.in_user == 0;
    attributes.exclude_kernel = attributes.exclude_callchain_kernel = !in_kernel;
    attributes.exclude_callchain_user = 1;
    attributes.sample_max_stack = PerfEvent::max_kernel_frames;
    attributes.write_backward = 1;
    attributes.sigtrap = attributes.remove_on_exec = widest_perf_scope() == PerfScope::user_and_kernel;
    CounterEvent event;
    // The kernel overwrites a ring that cannot be written to.
    event.mapping_ = map_perf_event(attributes, tid, counter_mapping_size(), PROT_READ);
    return event;
}

void CounterEvent::close() {
    if (mapping_ != nullptr) munmap(mapping_, counter_mapping_size());
    *this = {};
}

// The head counts down, and the newest record lies at it.
CounterEvent::Overflows CounterEvent::take_overflows() {
    Overflows overflows;
    if (mapping_ == nullptr) return overflows;
    const PerfRing ring(mapping_);
    const uint64_t head = ring.head();
    const uint64_t fresh_bytes = std::min(std::exchange(taken_until_, head) - head, PerfRing::size() - unsafe_bytes);
    for (uint64_t at = head; at - head < fresh_bytes && overflows.count < overflows.records.size();) {
        if (ring.is_sample(at)) overflows.records[overflows.count++] = at;
        if (const uint64_t record = std::exchange(at, ring.after(at)); record == at) break;
    }
    if (overflows.count == 0) return overflows;
    const uint64_t newest = overflows.records[0] + reading_offset;
    const CounterReading reading{ring.word(newest), ring.word(newest + 8), ring.word(newest + 16)};
    overflows.events = reading.since(std::exchange(last_, reading));
    return overflows;
}

size_t CounterEvent::read_kernel_stack(uint64_t record, std::span<RawFrame> frames) const {
    return PerfRing(mapping_).read_kernel_stack(record + chain_offset, frames);
}

}  // namespace perfgap::sampler
