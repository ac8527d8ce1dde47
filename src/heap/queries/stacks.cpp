#include "heap/queries/stacks.h"

namespace perfgap::heap {
namespace {

void weigh_references(const Graph& graph, ThreadStack& stack) {
    std::vector<StackReference>& references = stack.references;
    const auto place = [](const StackReference& reference) { return std::pair(reference.object, reference.frame); };
    std::ranges::sort(references, {}, place);
    references.erase(std::ranges::unique(references, {}, place).begin(), references.end());
    for (size_t i = 0; i < references.size(); ++i) {
        StackReference& reference = references[i];
        const bool is_outermost = i + 1 == references.size() || references[i + 1].object != reference.object;
        reference.shared = stack.object == none || graph.dominators[reference.object] != stack.object;
        if (is_outermost && !reference.shared) reference.retained = graph.retained[reference.object];
    }
    std::ranges::stable_sort(references, [](const StackReference& a, const StackReference& b) {
        return std::tie(a.frame, b.retained) < std::tie(b.frame, a.retained);
    });
}

}  // namespace

std::vector<ThreadStack> thread_stacks(const Graph& graph) {
    std::vector<ThreadStack> stacks;
    stacks.reserve(graph.description().threads.size());
    for (const Thread& thread : graph.description().threads) {
        const ObjectId id = graph.by_address.find(thread.address);
        stacks.push_back({&thread, id, id == none ? 0 : graph.retained[id], {}});
    }
    for (const Root& root : graph.description().roots) {
        const ObjectId id = root.thread == none ? none : graph.by_address.find(root.address);
        if (id == none) continue;
        ThreadStack& stack = stacks[root.thread];
        if (id != stack.object)
            stack.references.push_back({id, root.frame < stack.thread->frames.size() ? root.frame : none});
    }
    for (ThreadStack& stack : stacks) weigh_references(graph, stack);
    std::ranges::stable_sort(stacks, std::greater{}, &ThreadStack::retained);
    return stacks;
}

std::string thread_name(const Values& values, const Thread& thread) {
    constexpr uint64_t longest = 200;
    return thread.name.empty() ? values.preview(values.graph().by_address.find(thread.address), longest) : thread.name;
}

}  // namespace perfgap::heap
