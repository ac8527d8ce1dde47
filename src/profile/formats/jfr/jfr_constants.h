#pragma once

#include <set>

#include "profile/formats/builder.h"
#include "profile/formats/jfr/jfr_chunk.h"
#include "profile/formats/jfr/jfr_traces.h"

namespace perfgap::profile::jfr {

// Turns one chunk's threads, classes and states into the profile's, each once and only when an event uses it.
//
// Another thread builds the tree of stacks meanwhile, so an event gets a ticket in place of its stack. Ticket 0 is for
// the empty stack. A chunk's count on from `first_ticket`: one for each trace, then one for each method that stands
// alone.
class Constants {
public:
    Constants(const Chunk& chunk, Builder& builder, size_t first_ticket)
        : chunk_(chunk), builder_(builder), first_ticket_(first_ticket) {}

    // Each takes a field of an event.
    StackId stack(Record::Place place);
    ThreadId thread(Record::Place place);
    NameId class_name(Record::Place place);
    const std::string& state_name(Record::Place state);
    StackId method_alone(const Record& method);

    // Appends the stack of each ticket. `traces` are in the order of read_traces.
    void redeem(const std::vector<StackId>& traces, Builder& stacks, std::vector<StackId>& by_ticket) const;

    size_t missing_stacks() const { return missing_stacks_.size(); }

private:
    const Chunk& chunk_;
    Builder& builder_;
    size_t first_ticket_;
    const Type* traces_ = type_of_traces(chunk_);
    size_t first_method_ticket_ = first_ticket_ + (traces_ == nullptr ? 0 : traces_->constants.size());
    std::vector<Record> lone_methods_;
    std::set<uint64_t> missing_stacks_;
    tsl::robin_pg_map<uint64_t, ThreadId> threads_;
    tsl::robin_pg_map<uint64_t, NameId> classes_;
    std::map<uint64_t, std::string> states_;
};

}  // namespace perfgap::profile::jfr
