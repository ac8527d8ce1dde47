#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <deque>
#include <vector>

namespace perfgap::sampler {

// From the kernel's id of a thread to a pointer. The kernel counts up through all ids, so the pages of those that are
// out of use go to others. `find` is safe in a signal handler; the rest is for one thread at a time.
template <typename Value>
class ThreadTable {
public:
    static bool has_room_for(pid_t tid) { return tid < id_limit; }

    Value* find(pid_t tid) const {
        const Page* page = has_room_for(tid) ? in_use_[tid / page_entries].load() : nullptr;
        Value* value = page != nullptr ? page->entries[tid % page_entries].load() : nullptr;
        return value != nullptr && in_use_[tid / page_entries] == page ? value : nullptr;
    }

    void set(pid_t tid, Value* value) {
        std::atomic<Page*>& place = in_use_[tid / page_entries];
        if (place == nullptr) {
            if (unused_.empty()) unused_.push_back(&pages_.emplace_back());
            place = unused_.back();
            unused_.pop_back();
        }
        Page& page = *place;
        page.filled += int{value != nullptr} - int{page.entries[tid % page_entries].exchange(value) != nullptr};
        if (page.filled == 0) unused_.push_back(place.exchange(nullptr));
    }
    size_t pages() const { return pages_.size(); }

private:
    static constexpr pid_t id_limit = 1 << 22;  // the kernel's PID_MAX_LIMIT
    static constexpr pid_t page_entries = 1024;
    struct Page {
        std::array<std::atomic<Value*>, page_entries> entries{};
        int filled = 0;
    };

    std::array<std::atomic<Page*>, id_limit / page_entries> in_use_{};
    std::deque<Page> pages_;
    std::vector<Page*> unused_;
};

}  // namespace perfgap::sampler
