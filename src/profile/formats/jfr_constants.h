#pragma once

#include "profile/formats/builder.h"
#include "profile/formats/jfr_chunk.h"

namespace perfgap::profile::jfr {

// Turns one chunk's stack traces, methods and threads into the profile's, each once and only when an event uses it.
class Constants {
public:
    Constants(const Chunk& chunk, Builder& builder) : chunk_(chunk), builder_(builder) {}

    // Each takes a field of an event.
    StackId stack(Record::Place place);
    ThreadId thread(Record::Place place);
    NameId class_name(Record::Place place);
    const std::string& state_name(Record::Place state);
    StackId method_alone(const Record& method);

    size_t missing_stacks() const { return missing_stacks_; }

private:
    struct FrameKey {
        uint64_t method = 0, line_and_type = 0;

        bool operator==(const FrameKey&) const = default;
    };
    struct FrameKeyHash {
        size_t operator()(const FrameKey& key) const {
            return std::rotl((key.method + key.line_and_type * 0xD6E8FEB86659FD93) * 0x9E3779B97F4A7C15, 32);
        }
    };

    StackId read_stack(const Record& trace);
    Frame frame_of(const Record& method, const std::string& frame_type);

    const Chunk& chunk_;
    Builder& builder_;
    tsl::robin_pg_map<uint64_t, StackId> stacks_;
    tsl::robin_pg_map<uint64_t, ThreadId> threads_;
    tsl::robin_pg_map<uint64_t, NameId> classes_;
    std::map<uint64_t, std::string> states_;
    tsl::robin_map<FrameKey, FrameId, FrameKeyHash> frames_;
    tsl::robin_map<FrameKey, Frame, FrameKeyHash> methods_;
    std::vector<FrameId> trace_;
    size_t missing_stacks_ = 0;
};

}  // namespace perfgap::profile::jfr
