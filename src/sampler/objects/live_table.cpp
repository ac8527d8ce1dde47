#include "sampler/objects/live_table.h"

#include <algorithm>
#include <utility>

#include "recording/glossary.h"

namespace perfgap::sampler {

// `stays` may change the entry, which std::erase_if does not allow.
template <typename Stays>
void LiveTable::keep_if(Stays stays) {
    size_t kept = 0;
    for (Entry& entry : entries_) {
        if (stays(entry)) {
            entries_[kept++] = entry;
        } else {
            handles_.release(entry.place.handle);
        }
    }
    entries_.resize(kept);
}

bool LiveTable::stays_after_thinning(Entry& entry) {
    entry.pick.chance = thin(entry.pick.chance, chance_of_object(entry.pick.amount, interval_), random_);
    return entry.pick.chance > 0;
}

void LiveTable::add(Entry entry) {
    if (!stays_after_thinning(entry)) return handles_.release(entry.place.handle);
    entries_.push_back(entry);
    if (entries_.size() < capacity_) return;
    refresh();
    while (entries_.size() > capacity_ * 3 / 4) {
        interval_ = std::max<uint64_t>(2 * interval_, 16);
        keep_if([&](Entry& old) { return stays_after_thinning(old); });
    }
}

// A collection of part of the heap shows in the object's having moved. Several of those between two calls count as
// one, so an age may be too low but never too high.
bool LiveTable::stays_after(std::span<const Collection> collections, Entry& entry) {
    uint32_t later = 0, whole = 0;
    for (const Collection& collection : collections) {
        if (collection.began <= entry.pick.time) continue;
        ++later;
        whole += collection.whole ? 1 : 0;
    }
    if (later == 0) return true;
    const std::optional<uintptr_t> address = handles_.find(entry.place.handle);
    if (!address) return false;
    const bool moved = *address != 0 && entry.place.address != 0 && *address != entry.place.address;
    if (*address != 0) entry.place.address = *address;
    entry.pick.age += std::max<uint32_t>(whole, moved ? 1 : 0);
    return true;
}

// Returns false, for `keep_if`.
bool LiveTable::drop_as_dead(Entry entry) {
    const double chance = death_chances_.offer(entry.pick.node);
    entry.pick.chance *= chance;
    if (random_.happens(chance)) deaths_.push_back(entry);
    return false;
}

void LiveTable::update(std::span<const Collection> collections) {
    if (collections.empty()) return;
    keep_if([&](Entry& entry) { return stays_after(collections, entry) || drop_as_dead(entry); });
    if (entries_.size() < capacity_ / 4) interval_ /= 2;
}

void LiveTable::refresh() {
    keep_if([&](Entry& entry) { return handles_.refresh(entry.place.handle, entry.pick) || drop_as_dead(entry); });
}

// Memory outside the heap is there whatever its age.
void LiveTable::write_snapshot(recording::Writer& writer, recording::Snapshot snapshot) const {
    double younger_bytes = 0;
    for (const Entry& entry : entries_) {
        if (entry.pick.age >= snapshot.min_age || entry.event != Event::live) {
            writer.pick(entry.event, entry.pick);
        } else {
            younger_bytes += static_cast<double>(entry.pick.amount) / entry.pick.chance;
        }
    }
    snapshot.younger_bytes += static_cast<uint64_t>(younger_bytes);
    writer.snapshot(snapshot);
}

void LiveTable::write_deaths(recording::Writer& writer, int64_t time) {
    for (const Entry& entry : std::exchange(deaths_, {})) writer.death(time, entry.event, entry.pick);
}

void LiveTable::carry_over(recording::Writer::Known known, recording::Writer& writer) {
    death_chances_ = {};
    if (entries_.empty()) return;
    recording::Glossary glossary(std::move(known));
    for (Entry& entry : entries_) glossary.carry(entry.pick, writer);
}

void LiveTable::clear() {
    keep_if([](const Entry&) { return false; });
}

}  // namespace perfgap::sampler
