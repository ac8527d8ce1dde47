#pragma once

#include <algorithm>
#include <vector>

#include "recording/writer.h"

namespace perfgap::recording {

// What the ids of a writer stood for before it forgot them. It goes by names, because the code that a stack ran in may
// be gone by now.
class Glossary {
public:
    explicit Glossary(Writer::Known known)
        : strings_(std::exchange(known.texts, {})),
          frames_(std::exchange(known.frames, {})),
          threads_(std::exchange(known.threads, {})),
          nodes_(std::move(known.nodes)),
          new_nodes_(nodes_.size()) {}

    // Defines all that the pick names again, and gives it the new ids.
    void carry(Pick& pick, Writer& writer) {
        const auto& [tid, role, name] = threads_[pick.thread].value;
        pick.thread = writer.thread(tid, name, role);
        pick.type = writer.string(strings_[pick.type].value);
        pick.node = carry_stack(pick.node, writer);
    }

private:
    // By id. Those that were given between two calls of `forget` lie close together.
    template <typename Value>
    class Definitions {
    public:
        struct Entry {
            Value value{};
            uint32_t new_id = 0;
        };

        template <typename Map>
        explicit Definitions(const Map& ids) {
            uint32_t end = 0;
            for (const auto& [value, id] : ids) {
                first_ = std::min(first_, id);
                end = std::max(end, id + 1);
            }
            entries_.resize(end - std::min(first_, end));
            for (const auto& [value, id] : ids) entries_[id - first_].value = value;
        }

        Entry& operator[](uint32_t id) { return id - first_ < entries_.size() ? entries_[id - first_] : none_; }

    private:
        uint32_t first_ = UINT32_MAX;
        std::vector<Entry> entries_;
        Entry none_;
    };

    uint32_t carry_frame(uint32_t id, Writer& writer) {
        auto& [row, new_id] = frames_[id];
        const auto [symbol, library, kind, tier, line] = row;
        if (new_id == 0) {
            new_id = writer.frame({strings_[symbol].value, strings_[library].value, static_cast<FrameKind>(kind),
                                   static_cast<uint8_t>(tier), line});
        }
        return new_id;
    }

    uint32_t& new_node(uint32_t old) { return new_nodes_[old - nodes_.first()]; }

    uint32_t carry_stack(uint32_t leaf, Writer& writer) {
        path_.clear();
        uint32_t old = leaf;
        for (; nodes_.has(old) && new_node(old) == 0; old = nodes_.at(old).caller) path_.push_back(old);
        uint32_t node = nodes_.has(old) ? new_node(old) : 0;
        for (size_t i = path_.size(); i-- > 0;)
            node = new_node(path_[i]) = writer.node(node, carry_frame(nodes_.at(path_[i]).frame, writer));
        return node;
    }

    Definitions<std::string> strings_;
    Definitions<std::array<uint32_t, 5>> frames_;
    Definitions<Writer::Thread> threads_;
    Nodes nodes_;
    std::vector<uint32_t> new_nodes_, path_;
};

}  // namespace perfgap::recording
