#pragma once

#include "recording/writer.h"
#include "sampler/memory/owners.h"
#include "sampler/output/headway.h"
#include "sampler/runtime_adapter.h"

namespace perfgap::sampler {

// Writes what the process's resident memory is used for, as often as that takes a trifle of its time.
class MemoryLedger {
public:
    MemoryLedger(RuntimeAdapter& runtime, recording::Writer& writer) : runtime_(runtime), writer_(writer) {}

    // The agent's buffers count as the runtime's own.
    void add_own(AddressRange buffers) { own_.push_back(buffers); }

    void write_if_due(const Headway& headway);
    void write();

private:
    MemoryBytes count(RuntimeMemory known, const ResidentTotals& before);

    RuntimeAdapter& runtime_;
    recording::Writer& writer_;
    std::vector<AddressRange> own_;
    int64_t first_time_ = 0, last_time_ = 0, last_cpu_ = 0, cost_ = 0, spent_ = 0, last_resident_ = 0;
    int64_t copied_from_files_ = 0;
};

}  // namespace perfgap::sampler
