#include "sampler/output/stack_writer.h"

#include <algorithm>
#include <cerrno>
#include <utility>

#include "sampler/host/address_space.h"
#include "sampler/output/sample_buffers.h"

namespace perfgap::sampler {
namespace {

constexpr size_t max_remembered_frames = 50'000;
constexpr int64_t release_period = 1'000'000'000;  // the next names would fault the same pages in again

}  // namespace

void StackWriter::begin_batch() {
    path_.clear();
    const uint64_t methods = runtime_.methods_unloaded();
    if (std::exchange(methods_unloaded_, methods) != methods) frame_ids_.clear();
    const uint64_t unloaded = libraries_unloaded();
    if (std::exchange(libraries_unloaded_, unloaded) == unloaded) return;
    frame_ids_.clear();
    std::erase_if(libraries_, [](const auto& entry) { return !entry.second.is_still_loaded(); });
}

void StackWriter::end_batch() {
    if (now() < next_release_ || !std::exchange(touched_files_, false)) return;
    next_release_ = now() + release_period;
    for (const auto& [base, symbols] : libraries_) symbols.release_pages();
}

void StackWriter::forget_ids() {
    path_.clear();
    frame_ids_.clear();
}

uint32_t StackWriter::write(std::span<const RawFrame> frames) {
    size_t shared = 0;
    while (shared < std::min(frames.size(), path_.size()) && path_[shared].first == frames.rbegin()[shared]) ++shared;
    path_.resize(shared);
    uint32_t node = shared > 0 ? path_.back().second : 0;
    for (size_t i = frames.size() - shared; i-- > 0;) {
        node = writer_.node(node, frame_id(frames[i]));
        path_.emplace_back(frames[i], node);
    }
    return node;
}

uint32_t StackWriter::write_thread(const RawSample& sample) {
    if (sample.virtual_thread != 0) return writer_.virtual_thread(sample.virtual_thread, runtime_.thread_name(sample));
    return writer_.thread(sample.tid, runtime_.thread_name(sample), sample.role);
}

uint32_t StackWriter::frame_id(const RawFrame& frame) {
    // A stub is known by its address, which later code may reuse.
    if (frame.kind == FrameKind::stub) return runtime_.write_frame(frame, writer_);
    const std::array<uint64_t, 2> key{frame.address, static_cast<uint64_t>(frame.position) << 16 | frame.tier << 8 |
                                                         static_cast<uint8_t>(frame.kind)};
    if (const auto known = frame_ids_.find(key); known != frame_ids_.end()) return known->second;
    if (frame_ids_.size() >= max_remembered_frames) frame_ids_.clear();
    if (frame.kind == FrameKind::native) return frame_ids_[key] = native_frame(frame.address);
    if (frame.kind == FrameKind::kernel) return frame_ids_[key] = kernel_frame(frame.address);
    return frame_ids_[key] = runtime_.write_frame(frame, writer_);
}

uint32_t StackWriter::native_frame(uintptr_t address) {
    const auto library = library_at(address);
    if (!library) return writer_.frame({.symbol = "[unknown]", .kind = FrameKind::native});
    const std::string file =
        library->path.empty() ? program_invocation_short_name : library->path.substr(library->path.rfind('/') + 1);
    const ElfSymbols& symbols = libraries_.try_emplace(library->base, *library).first->second;
    const std::string_view symbol = symbols.find(address - library->base);
    touched_files_ = true;
    const std::string unnamed = '[' + file + ']';
    return writer_.frame({.symbol = symbol.empty() ? unnamed : symbol, .library = file, .kind = FrameKind::native});
}

uint32_t StackWriter::kernel_frame(uintptr_t address) {
    if (address != 0 && !kernel_ && !is_short_of_address_space()) kernel_.emplace(kernel_index_);
    const std::string_view symbol = address != 0 && kernel_ ? kernel_->find(address) : "";
    return writer_.frame({.symbol = symbol.empty() ? "[kernel]" : symbol, .kind = FrameKind::kernel});
}

}  // namespace perfgap::sampler
