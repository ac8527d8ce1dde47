#include "ruby_agent/weak_objects.h"

#include <algorithm>
#include <utility>

#include "ruby_agent/large_blocks.h"

namespace perfgap::ruby {
namespace {

// Ruby counts a collection when it begins.
uint32_t collections_marked() { return rb.gc_count() - (gc_phase() == GcPhase::marking ? 1 : 0); }

}  // namespace

void WeakObjects::begin(bool without_large_blocks) {
    end();
    without_large_blocks_ = without_large_blocks;
    collections_ = collections_marked();
    note_sweeping();
    major_collections_ = major_collections();
}

void WeakObjects::end() {
    young_ = {};
    old_ = {};
}

std::shared_ptr<WeakObject> WeakObjects::add(Value object) {
    const auto& weak = young_.emplace_back(std::make_shared<WeakObject>());
    weak->object.store(object, std::memory_order_relaxed);
    weak->born = collections_;
    return weak;
}

bool WeakObjects::are_in_step() const { return collections_ == collections_marked(); }

void WeakObjects::note_sweeping() { swept_collections_ = collections_ - (gc_phase() == GcPhase::sweeping ? 1 : 0); }

uint32_t WeakObjects::age_of(const WeakObject& weak) const {
    return weak.is_block ? std::max<uint32_t>(swept_collections_, weak.born) - weak.born : collections_ - weak.born;
}

size_t WeakObjects::live_size(Value object, size_t size) const {
    const size_t slot = slot_size_of(object);
    return without_large_blocks_ && size >= slot + least_large_block ? slot : size;
}

bool WeakObjects::on_end_of_marking() {
    if (!are_in_step()) return false;
    const auto drop_the_dead = [](List& list) {
        std::erase_if(list, [](const std::shared_ptr<WeakObject>& weak) {
            const bool stays = weak.use_count() > 1 && is_marked(weak->object);
            if (!stays) weak->object.store(0, std::memory_order_relaxed);
            return !stays;
        });
    };
    const uint64_t majors = major_collections();
    const bool is_major = std::exchange(major_collections_, majors) != majors;
    if (is_major) drop_the_dead(old_);
    drop_the_dead(young_);
    const auto promoted = std::ranges::partition(young_, [](const auto& weak) { return !is_old(weak->object); });
    old_.insert(old_.end(), promoted.begin(), promoted.end());
    young_.erase(promoted.begin(), promoted.end());
    ++collections_;
    return is_major;
}

void WeakObjects::on_compaction() {
    if (!are_in_step()) return;
    for (const List* list : {&young_, &old_}) {
        for (const auto& weak : *list) weak->object.store(rb.gc_location(weak->object), std::memory_order_relaxed);
    }
}

// On a copy of the lists, because an extension's way of measuring its objects might set off a collection.
void WeakObjects::measure(uint32_t min_age) {
    const auto is_unwanted = [](const auto& weak) { return weak.use_count() == 1; };
    std::erase_if(old_, is_unwanted);
    List wanted = old_;
    // The objects of age 0 are at the end.
    for (size_t i = 0; i < young_.size() && (min_age == 0 || age_of(*young_[i]) > 0); ++i) wanted.push_back(young_[i]);
    for (const auto& weak : wanted) {
        if (const Value object = weak->object; object != 0)
            weak->bytes.store(live_size(object, size_of(object)), std::memory_order_relaxed);
    }
}

}  // namespace perfgap::ruby
