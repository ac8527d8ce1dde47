#pragma once

#include "heap/open.h"
#include "heap/queries/containers.h"
#include "heap/queries/holders.h"

namespace perfgap::answers {

// A heap dump, which is opened when an answer first needs it and then stays open.
class HeapDump {
public:
    // `start_progress` is called for each piece of work that can take long.
    HeapDump(std::string name, std::function<heap::Progress()> start_progress, heap::Notice notice)
        : name_(std::move(name)), start_progress_(std::move(start_progress)), notice_(std::move(notice)) {}
    HeapDump(const HeapDump&) = delete;

    const std::string& name() const { return name_; }

    // These build the index if there is none.
    const heap::Graph& graph();
    const heap::Values& values();
    const heap::Containers& containers();
    const heap::Holders& holders();
    void complete_index();

    // These do not.
    const heap::Description& description();
    void with_unindexed_core(const std::function<void(heap::Reader&)>& use) const;

private:
    std::string name_;
    std::function<heap::Progress()> start_progress_;
    heap::Notice notice_;
    std::optional<heap::Description> description_;
    std::optional<heap::Graph> graph_;
    std::optional<heap::Values> values_;
    std::optional<heap::Containers> containers_;
    std::optional<heap::Holders> holders_;
};

}  // namespace perfgap::answers
