#include "heap/queries/suspects.h"

#include "base/hash.h"
#include "heap/index/scratch.h"

namespace perfgap::heap {
namespace {

// Whether a large child is worth following. An array's elements, and the branches of a tree, are what accumulates in
// it, unless one of them is nearly all of it.
bool leads_deeper(const Graph& graph, const TreeNode& parent, const TreeNode& child) {
    if (parent.object == none || child.retained >= parent.retained / 10 * 7) return true;
    return graph.class_of(parent.object).kind != ClassKind::array &&
           graph.types[parent.object] != graph.types[child.object];
}

// Every node of the tree is large. A suspect is one that stays large without the suspects below it.
std::vector<Suspect> single_suspects(const Graph& graph, const std::vector<TreeNode>& tree, uint64_t least_bytes) {
    std::vector<ObjectId> holders(tree.size(), none);  // `none` for nodes that are not followed
    for (size_t i = 1; i < tree.size(); ++i) {
        const TreeNode& node = tree[i];
        if (leads_deeper(graph, tree[node.parent], node))
            holders[i] = node.parent == 0 ? node.object : holders[node.parent];
    }
    std::vector<Suspect> suspects;
    std::vector<uint64_t> claimed(tree.size());
    for (size_t i = tree.size() - 1; i > 0; --i) {
        const TreeNode& node = tree[i];
        if (holders[i] == none) continue;
        if (const uint64_t own = node.retained - claimed[i]; own >= least_bytes) {
            suspects.push_back({.objects = node.chain_length,
                                .retained = own,
                                .accumulation_point = node.object,
                                .holder = holders[i]});
            claimed[i] = node.retained;
        }
        claimed[node.parent] += claimed[i];
    }
    return suspects;
}

// The object nearest to the members that most of their shortest paths share.
ObjectId common_referrer(const Graph& graph, const std::vector<ObjectId>& members) {
    constexpr uint32_t farthest = 1000;
    struct Visits {
        size_t paths = 0, distance = 0;
    };
    std::map<ObjectId, Visits> visits;
    for (const ObjectId member : members) {
        ObjectId id = graph.referrers[member];
        for (uint32_t distance = 1; id != none && distance < farthest; id = graph.referrers[id], ++distance) {
            ++visits[id].paths;
            visits[id].distance += distance;
        }
    }
    ObjectId nearest = none;
    double least_distance = farthest;
    for (const auto& [id, seen] : visits) {
        const double distance = static_cast<double>(seen.distance) / static_cast<double>(seen.paths);
        if (seen.paths * 2 > members.size() && distance < least_distance)
            std::tie(nearest, least_distance) = std::pair(id, distance);
    }
    return nearest;
}

// Gives every object to the nearest suspect above it in the dominator tree.
class ContentsPass {
public:
    ContentsPass(const Graph& graph, const std::vector<TreeNode>& tree, std::span<const Claim> claims,
                 std::vector<Suspect>& suspects)
        : graph_(graph),
          suspects_(suspects),
          owners_(scratch_space_for(graph.size() / 16, graph.index), graph.size()),
          groups_(graph.classes().size(), nobody),
          samples_(suspects.size()),
          members_seen_(suspects.size()),
          unsampled_(suspects.size()) {
        for (const uint32_t large : tree.front().children) owners_[tree[large].object] = nobody;
        for (size_t i = 0; i < suspects.size(); ++i) {
            if (suspects[i].claim == none) continue;
            for (const ObjectId member : claims[suspects[i].claim].members) {
                owners_[member] = first_suspect + i;
                add_member(i, member);
            }
        }
        for (size_t i = 0; i < suspects.size(); ++i) {
            const Suspect& suspect = suspects[i];
            if (suspect.group != none) groups_[suspect.group] = first_suspect + i;
            if (suspect.holder != none && !is_claimed(suspect.accumulation_point))
                owners_[suspect.accumulation_point] = first_suspect + i;
        }
    }

    void run() {
        std::vector<std::vector<ObjectTotal>> contents(suspects_.size(),
                                                       std::vector<ObjectTotal>(graph_.classes().size()));
        for (ObjectId id = 0; id < graph_.size(); ++id) {
            const uint16_t owner = owner_of(id);
            if (owner == nobody) continue;
            contents[owner - first_suspect][graph_.types[id]] += {1, graph_.bytes[id]};
            sample(owner - first_suspect, id);
            if (graph_.dominators[id] == none && suspects_[owner - first_suspect].group != none)
                add_member(owner - first_suspect, id);
        }
        for (size_t i = 0; i < suspects_.size(); ++i) {
            Suspect& suspect = suspects_[i];
            suspect.retained = 0;
            if (suspect.holder == none) suspect.objects = members_seen_[i];
            for (ClassId type = 0; type < contents[i].size(); ++type) {
                suspect.retained += contents[i][type].bytes;
                if (contents[i][type].objects > 0) suspect.contents.push_back({type, contents[i][type]});
            }
            sort_by_bytes(suspect.contents);
            if (suspect.group != none) suspect.accumulation_point = common_referrer(graph_, samples_[i]);
        }
    }

private:
    static constexpr uint16_t undecided = 0, nobody = 1, first_suspect = 2;

    bool is_claimed(ObjectId id) const {
        for (; id != none; id = graph_.dominators[id]) {
            if (owners_[id] >= first_suspect && suspects_[owners_[id] - first_suspect].claim != none) return true;
        }
        return false;
    }

    // An object is taken for each step of bytes that ends in it. The steps vary, as a heap repeats its patterns.
    void sample(size_t index, ObjectId id) {
        constexpr uint64_t sample_size = 2000;
        Suspect& suspect = suspects_[index];
        const uint64_t step = suspect.retained / sample_size + 1;
        int64_t& bytes = unsampled_[index];
        uint64_t weight = 0;
        for (bytes += static_cast<int64_t>(graph_.bytes[id]); bytes > 0; weight += step)
            bytes -= static_cast<int64_t>(1 + mix_bits(id, weight) % (2 * step - 1));
        if (weight > 0) suspect.sample.push_back({id, weight});
    }

    // Climbs to an object whose owner is known, and then climbs again to tell those on the way.
    uint16_t owner_of(ObjectId id) {
        ObjectId top = id;
        while (owners_[top] == undecided && graph_.dominators[top] != none) top = graph_.dominators[top];
        if (owners_[top] == undecided) owners_[top] = graph_.retained[top] == 0 ? nobody : groups_[graph_.types[top]];
        for (; id != top; id = graph_.dominators[id]) owners_[id] = owners_[top];
        return owners_[top];
    }

    void add_member(size_t index, ObjectId id) {
        constexpr uint64_t sample_size = 100;
        Suspect& group = suspects_[index];
        if (members_seen_[index]++ % (group.objects / sample_size + 1) == 0) samples_[index].push_back(id);
        if (group.example == none || graph_.retained[id] > graph_.retained[group.example]) group.example = id;
    }

    const Graph& graph_;
    std::vector<Suspect>& suspects_;
    Scratch<uint16_t> owners_;      // by object
    std::vector<uint16_t> groups_;  // by class
    std::vector<std::vector<ObjectId>> samples_;
    std::vector<uint64_t> members_seen_;
    std::vector<int64_t> unsampled_;
};

}  // namespace

std::vector<Suspect> find_suspects(const Graph& graph, uint64_t least_bytes, std::span<const Claim> claims) {
    constexpr uint64_t most_suspects = 100;
    least_bytes = std::max(least_bytes, total_retained(graph) / most_suspects + 1);
    const std::vector<TreeNode> tree = dominator_tree(
        graph, none, {.depth = 64, .width = most_suspects, .least_retained = least_bytes, .fold_chains = true});
    std::vector<Suspect> suspects = single_suspects(graph, tree, least_bytes);
    for (const auto& [type, amount] : tree.front().others) {
        // The static fields of different classes have nothing to do with one another.
        if (amount.bytes >= least_bytes && graph.classes()[type].kind != ClassKind::class_object)
            suspects.push_back({.group = type, .objects = amount.objects, .retained = amount.bytes});
    }
    for (uint32_t i = 0; i < claims.size(); ++i) {
        Suspect& suspect = suspects.emplace_back(Suspect{.claim = i, .objects = claims[i].members.size()});
        for (const ObjectId member : claims[i].members) suspect.retained += graph.retained[member];
        suspect.retained = std::min(suspect.retained, total_retained(graph));
    }
    if (!suspects.empty()) ContentsPass(graph, tree, claims, suspects).run();
    // Claims may have taken much of another suspect, or all.
    std::erase_if(suspects, [&](const Suspect& suspect) {
        return suspect.retained < least_bytes && (suspect.claim == none || !claims[suspect.claim].whatever_its_size);
    });
    std::ranges::stable_sort(suspects, std::greater{}, &Suspect::retained);
    return suspects;
}

}  // namespace perfgap::heap
