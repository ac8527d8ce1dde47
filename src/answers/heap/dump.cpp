#include "answers/heap/dump.h"

namespace perfgap::answers {

const heap::Graph& HeapDump::graph() {
    return graph_ ? *graph_ : graph_.emplace(heap::open_graph(name_, start_progress_(), notice_));
}

const heap::Values& HeapDump::values() { return values_ ? *values_ : values_.emplace(graph()); }

const heap::Description& HeapDump::description() {
    if (graph_) return graph_->description();
    return description_ ? *description_ : description_.emplace(heap::describe(name_, start_progress_(), notice_));
}

void HeapDump::with_unindexed_core(const std::function<void(heap::Reader&)>& use) const {
    if (!graph_) heap::with_unindexed_core(name_, start_progress_(), notice_, use);
}

}  // namespace perfgap::answers
