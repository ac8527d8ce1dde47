#include "heap/queries/class_members.h"

namespace perfgap::heap {

ClassMembers::ClassMembers(const Graph& graph, const ClassSet& classes)
    : graph_(graph), classes_(classes), by_class_(Inverse::if_made(graph, Inverse::Of::classes)) {
    if (!by_class_) return;
    size_t total = 0;
    std::span<const ObjectId> longest;
    for (const ClassId type : classes.ids) {
        const std::span<const ObjectId> own = by_class_->to(type);
        total += own.size();
        if (own.size() > longest.size()) longest = own;
    }
    // To sort an object takes about as long as to pass over this many.
    constexpr size_t cost_of_sorting = 128;
    if (total == longest.size()) {
        list_ = longest;
    } else if (total <= graph.size() / cost_of_sorting) {
        for (const ClassId type : classes.ids) std::ranges::copy(by_class_->to(type), std::back_inserter(merged_));
        std::ranges::sort(merged_);
        list_ = merged_;
    }
}

}  // namespace perfgap::heap
