#pragma once

#include <map>

#include "profile/formats/builder.h"
#include "profile/formats/jfr/jfr_chunk.h"
#include "profile/formats/jfr/jfr_traces.h"

namespace perfgap::profile::jfr {

enum class ThreadState : uint8_t { by_default, sleeping, runnable, other };

// Turns one chunk's threads, classes and states into the profile's, each once and only when an event uses it.
//
// Another thread builds the tree of stacks meanwhile, so a sample at first has only a key in its `address`.
class Constants {
public:
    Constants(const Chunk& chunk, Builder& builder) : chunk_(chunk), builder_(builder) {}

    // Each takes a field of an event.
    static uint64_t key_in(Record::Place place) {
        return place.field != nullptr && place.field->is_key ? place.stream.number() : no_constant;
    }
    ThreadId thread(Record::Place place) { return cached(threads_, place, &Constants::new_thread); }
    NameId class_name(Record::Place place) { return cached(classes_, place, &Constants::new_class_name); }
    ThreadState state(Record::Place place) { return cached(states_, place, &Constants::new_state); }

    // In place of the key of a trace.
    void give_method_alone(Sample& sample, const Record& method);
    // Says that the last sample of this list is one of the chunk's.
    void note_last_of(std::vector<Sample>& samples) {
        if (&samples != latest_list_) lists_.try_emplace(latest_list_ = &samples, samples.size() - 1);
    }
    // Gives all those their stacks. `traces` are in the order of read_traces. Returns how many the chunk lacks.
    size_t give_stacks(const std::vector<StackId>& traces, Builder& stacks) const;

private:
    static constexpr uint64_t no_constant = UINT64_MAX;
    template <typename Value>
    using Cache = tsl::robin_map<uint64_t, Value, NumberHash>;

    template <typename Value>
    Value cached(Cache<Value>& cache, Record::Place place, Value (Constants::*convert)(const Record&) const) {
        const uint64_t key = key_in(place);
        if (const auto found = cache.find(key); found != cache.end()) return found->second;
        const Value value = (this->*convert)(key == no_constant ? Record() : chunk_.constant(*place.field->type, key));
        return cache[key] = value;
    }
    ThreadId new_thread(const Record& thread) const;
    NameId new_class_name(const Record& type) const;
    ThreadState new_state(const Record& state) const;

    const Chunk& chunk_;
    Builder& builder_;
    std::vector<Record> lone_methods_;
    std::map<std::vector<Sample>*, size_t> lists_;  // with the first of the chunk's samples in each
    std::vector<Sample>* latest_list_ = nullptr;
    Cache<ThreadId> threads_;
    Cache<NameId> classes_;
    Cache<ThreadState> states_;
};

}  // namespace perfgap::profile::jfr
