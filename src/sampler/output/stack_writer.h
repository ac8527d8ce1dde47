#pragma once

#include <map>
#include <optional>
#include <vector>

#include "recording/writer.h"
#include "sampler/runtime_adapter.h"
#include "sampler/stacks/elf_symbols.h"
#include "sampler/stacks/kernel_symbols.h"

namespace perfgap::sampler {

// Gives raw stacks their names, so that a recording needs none of this machine's files. Symbol tables are read when a
// sample first lands in them.
class StackWriter {
public:
    // `kernel_index` is a path, or empty.
    StackWriter(RuntimeAdapter& runtime, recording::Writer& writer, std::string kernel_index = {})
        : runtime_(runtime), writer_(writer), kernel_index_(std::move(kernel_index)) {}

    void begin_batch();
    // Returns the node of the leaf, which is the first frame.
    uint32_t write(std::span<const RawFrame> frames);
    uint32_t write_thread(const RawSample& sample);
    void end_batch();
    // For when the writer has forgotten its ids.
    void forget_ids();

private:
    uint32_t frame_id(const RawFrame& frame);
    uint32_t native_frame(uintptr_t address);
    uint32_t kernel_frame(uintptr_t address);

    RuntimeAdapter& runtime_;
    recording::Writer& writer_;
    recording::DenseIds<std::array<uint64_t, 2>> frame_ids_;
    std::vector<std::pair<RawFrame, uint32_t>> path_;  // the last stack and its nodes from the root, to share callers
    std::map<uintptr_t, ElfSymbols> libraries_;        // by base address
    const std::string kernel_index_;
    std::optional<KernelSymbols> kernel_;
    uint64_t libraries_unloaded_ = 0, methods_unloaded_ = 0;
    int64_t next_release_ = 0;
    bool touched_files_ = false;
};

}  // namespace perfgap::sampler
