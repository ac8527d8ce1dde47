#include "answers/heap/dump.h"

#include "heap/queries/complete_index.h"

namespace perfgap::answers {

const heap::Graph& HeapDump::graph() {
    return graph_ ? *graph_ : graph_.emplace(heap::open_graph(name_, start_progress_(), notice_));
}

const heap::Values& HeapDump::values() { return values_ ? *values_ : values_.emplace(graph()); }

const heap::Containers& HeapDump::containers() { return containers_ ? *containers_ : containers_.emplace(values()); }

const heap::Holders& HeapDump::holders() { return holders_ ? *holders_ : holders_.emplace(values()); }

void HeapDump::complete_index() {
    graph();  // which has a line of progress of its own
    heap::complete_index(containers(), holders(), start_progress_());
}

const heap::Description& HeapDump::description() {
    if (graph_) return graph_->description();
    return description_ ? *description_ : description_.emplace(heap::describe(name_, start_progress_(), notice_));
}

void HeapDump::with_unindexed_core(const std::function<void(heap::Reader&)>& use) const {
    if (!graph_) heap::with_unindexed_core(name_, start_progress_(), notice_, use);
}

}  // namespace perfgap::answers
