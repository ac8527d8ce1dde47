#include "sampler/output/sample_buffers.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "sampler/host/address_space.h"

namespace perfgap::sampler {
namespace {

constexpr size_t scratch_bytes = max_stack_frames * sizeof(RawFrame);

size_t padded(size_t size) { return (size + alignof(RawSample) - 1) & ~(alignof(RawSample) - 1); }

// Under a limit they take about a hundredth of the address space.
size_t affordable_bytes() { return address_space_limit().value_or(SIZE_MAX) / 100; }

constexpr size_t least_buffer_bytes = 128 << 10, most_buffer_bytes = 2 << 20;

size_t lanes_for_this_process() {
    const size_t wanted = 2 * sysconf(_SC_NPROCESSORS_ONLN);
    return std::clamp<size_t>(std::min(wanted, affordable_bytes() / (2 * most_buffer_bytes)), 8, 128);
}

size_t buffer_bytes_for_this_process() {
    const size_t share = affordable_bytes() / (2 * lanes_for_this_process());
    return std::clamp(std::bit_floor(share), least_buffer_bytes, most_buffer_bytes);
}

}  // namespace

bool SampleBuffers::Lane::push(RawSample sample, std::span<const RawFrame> top, std::span<const RawFrame> rest,
                               std::string_view type) {
    const size_t size = sizeof sample + top.size_bytes() + rest.size_bytes() + padded(type.size());
    if (size > capacity_ - used_) return false;
    sample.frames = top.size() + rest.size();
    sample.type_size = type.size();
    auto* frames = reinterpret_cast<RawFrame*>(new (filling_ + used_) RawSample(sample) + 1);
    std::ranges::copy(rest, std::ranges::copy(top, frames).out);
    type.copy(reinterpret_cast<char*>(frames + sample.frames), type.size());
    used_ += size;
    return true;
}

// Some room stays, so that a steady flow of samples meets no page faults.
void SampleBuffers::Lane::trim_spare(size_t used) {
    const size_t kept = 2 * used + (32 << 10);
    touched_of_spare_ = std::max(touched_of_spare_, used);
    if (touched_of_spare_ < 2 * kept) return;
    const uintptr_t page_mask = getpagesize() - 1, start = reinterpret_cast<uintptr_t>(spare_);
    const uintptr_t from = (start + kept + page_mask) & ~page_mask, to = (start + touched_of_spare_) & ~page_mask;
    if (from < to) madvise(reinterpret_cast<void*>(from), to - from, MADV_DONTNEED);
    touched_of_spare_ = kept;
}

std::string_view RuntimeAdapter::thread_name(const RawSample& sample) { return sample.thread_name.data(); }

void RuntimeAdapter::drain(SampleBuffers& buffers, const SampleVisitor& visit) { buffers.drain(visit); }

SampleBuffers::SampleBuffers() : SampleBuffers(lanes_for_this_process(), buffer_bytes_for_this_process()) {}

SampleBuffers::SampleBuffers(size_t lanes, size_t bytes_per_buffer)
    : size_(lanes * (scratch_bytes + 2 * bytes_per_buffer)),
      memory_(static_cast<char*>(reserve_memory(size_))),
      lanes_(memory_ != nullptr ? lanes : 0) {
    char* next = memory_;
    for (Lane& lane : lanes_) {
        lane.scratch_ = reinterpret_cast<RawFrame*>(next);
        lane.filling_ = next + scratch_bytes;
        lane.spare_ = lane.filling_ + bytes_per_buffer;
        lane.capacity_ = bytes_per_buffer;
        next = lane.spare_ + bytes_per_buffer;
    }
}

SampleBuffers::~SampleBuffers() {
    if (memory_ != nullptr) munmap(memory_, size_);
}

SampleBuffers::Lane* SampleBuffers::acquire(size_t preferred) {
    for (size_t i = 0; i < lanes_.size(); ++i) {
        Lane& lane = lanes_[(preferred + i) % lanes_.size()];
        if (!lane.lock_.try_lock()) continue;
        // Leave a nearly full lane to those who find no other.
        if (lane.capacity_ - lane.used_ > 2 * scratch_bytes || i + 1 == lanes_.size()) return &lane;
        lane.release();
    }
    return nullptr;
}

void SampleBuffers::drain(const SampleVisitor& visit) {
    for (Lane& lane : lanes_) {
        lane.lock_.lock();
        std::swap(lane.filling_, lane.spare_);
        const char* end = lane.spare_ + std::exchange(lane.used_, 0);
        lane.release();
        std::swap(lane.touched_of_filling_, lane.touched_of_spare_);
        for (const char* next = lane.spare_; next < end;) {
            const auto& sample = *reinterpret_cast<const RawSample*>(next);
            const std::span frames(reinterpret_cast<const RawFrame*>(next + sizeof sample), sample.frames);
            visit(sample, frames);
            next += sizeof sample + frames.size_bytes() + padded(sample.type_size);
        }
        lane.trim_spare(end - lane.spare_);
    }
}

}  // namespace perfgap::sampler
