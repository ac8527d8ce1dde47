#pragma once

#include "heap/queries/class_census.h"
#include "heap/queries/merged_paths.h"

// What each holder holds in two dumps.
namespace perfgap::heap {

// All that the comparison needs of one dump. Names are those that stay the same between dumps.
struct HeldHeap {
    MergedPaths paths;
    std::map<std::string, uint64_t> instances;  // by class, with those of its subclasses
    std::vector<std::string> loader_of_holder;  // see kind_of_loader; empty unless by loader
    std::map<std::string, uint64_t> loaders;    // how many there are of each kind
    uint64_t stopped_loaders = 0;

    AmountsByName amounts_by_loader() const;
};

HeldHeap survey_held_heap(const Values& values, bool by_loader);

struct HolderChange : ClassChange {
    Holder holder;
    std::string loader;
    std::vector<Holder> under;        // the path to it that holds the most, from the root on
    std::optional<Holder> mostly_in;  // a field below it that has most of the change
};

// No byte is in two of them, and the greatest growth comes first. Where a field holds more mainly because there are
// more objects with that field, its bytes count for the holder of those objects.
std::vector<HolderChange> compare_holders(const HeldHeap& a, const HeldHeap& b);

}  // namespace perfgap::heap
