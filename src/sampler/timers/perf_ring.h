#pragma once

#include <linux/perf_event.h>
#include <unistd.h>

#include <bit>
#include <span>

#include "sampler/runtime_adapter.h"
#include "sampler/system.h"

namespace perfgap::sampler {

// The records in the mapping of a perf event, which has a page of control data and a page of records. Only Linux 4.1
// and later would say so themselves. Safe in a signal handler.
class PerfRing {
public:
    explicit PerfRing(void* mapping) : control_(static_cast<perf_event_mmap_page*>(mapping)) {}

    static uint64_t size() { return getpagesize(); }
    uint64_t tail() const { return control_->data_tail; }
    uint64_t head() const { return __atomic_load_n(&control_->data_head, __ATOMIC_ACQUIRE); }
    void consume_until(uint64_t position) { __atomic_store_n(&control_->data_tail, position, __ATOMIC_RELEASE); }

    uint64_t word(uint64_t position) const {
        return load<uint64_t>(reinterpret_cast<uintptr_t>(control_) + size() + position % size());
    }
    uint64_t after(uint64_t record) const { return record + header(record).size; }
    bool is_sample(uint64_t record) const { return header(record).type == PERF_RECORD_SAMPLE; }

    // Skips the records that only tell of lost ones.
    uint64_t next_sample(uint64_t record) const {
        while (record < head() && !is_sample(record)) record = after(record);
        return record;
    }

    // Returns how many frames the call chain at this position gave.
    size_t read_kernel_stack(uint64_t position, std::span<RawFrame> frames) const {
        size_t count = 0;
        const uint64_t entries = word(position);
        for (uint64_t i = 1; i <= entries && i < size() / 8 && count < frames.size(); ++i) {
            const uint64_t address = word(position + 8 * i);
            if (address >= PERF_CONTEXT_MAX) continue;
            // A return address may already belong to the next function.
            frames[count] = {.kind = FrameKind::kernel, .address = count == 0 ? address : address - 1};
            ++count;
        }
        return count;
    }

private:
    perf_event_header header(uint64_t record) const { return std::bit_cast<perf_event_header>(word(record)); }

    perf_event_mmap_page* control_;
};

// Opens an event that signals the thread at each overflow, by SIGTRAP if the attributes say so, and maps it.
// Null if that failed, and errno says why.
void* map_perf_event(perf_event_attr attributes, pid_t tid, size_t size, int protection);

}  // namespace perfgap::sampler
