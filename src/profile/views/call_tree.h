#pragma once

#include <string>
#include <vector>

#include "profile/views/tally.h"

namespace perfgap::profile {

// The sampled stacks merged by symbol, so that a method is one node whatever line or tier it ran in.
struct CallTree {
    struct Node {
        uint32_t parent = 0;                 // always lower than the node's own index; node 0 is the root
        uint32_t name = 0;                   // index into `names`
        FrameKind kind = FrameKind::native;  // how most of its samples ran
        Tally self;
    };
    std::vector<std::string> names{""};
    std::vector<Node> nodes{Node{}};
    std::vector<uint32_t> node_of_stack;  // for the stacks that have samples
};

CallTree call_tree(const Profile& profile, Samples samples);

}  // namespace perfgap::profile
