#include <gmock/gmock.h>

#include <numeric>
#include <random>
#include <set>

#include "heap/hprof_writer.h"
#include "heap/index/dominators.h"
#include "heap/indexed_dump.h"

namespace perfgap::heap {
namespace {

// Arrays and reference objects that refer to one another at random. Node 0 is the only root.
struct RandomHeap {
    struct Node {
        uint64_t address = 0;
        State strength = State::strong;  // of its references
        std::vector<size_t> targets;
    };
    std::vector<Node> nodes;

    explicit RandomHeap(uint64_t seed, uint64_t most_nodes = 60) {
        std::mt19937_64 random(seed);
        nodes.resize(2 + random() % most_nodes);
        const uint64_t most_targets = 1 + random() % 4, reach = 2 + random() % nodes.size();
        std::vector<uint64_t> slots(nodes.size());
        std::iota(slots.begin(), slots.end(), 0);
        std::ranges::shuffle(slots, random);
        for (size_t i = 0; i < nodes.size(); ++i) {
            // Some lie far apart, beyond 32 bits.
            nodes[i].address = 0x100000 + slots[i] * 64 + (random() % 4 == 0 ? (random() % 3) << 33 : 0);
            if (i > 0 && random() % 6 == 0)
                nodes[i].strength = std::array{State::soft, State::weak, State::phantom}[random() % 3];
            const size_t count = nodes[i].strength == State::strong ? 1 + random() % most_targets : 1;
            for (size_t k = 0; k < count; ++k) {
                nodes[i].targets.push_back(random() % 4 == 0 ? random() % nodes.size()
                                                             : (i + 1 + random() % reach) % nodes.size());
            }
        }
    }

    std::string dump() const {
        HprofWriter writer;
        for (const Node& node : nodes) {
            std::vector<uint64_t> targets;
            targets.reserve(node.targets.size());
            for (const size_t target : node.targets) targets.push_back(nodes[target].address);
            if (node.strength == State::strong) {
                writer.add_object_array(node.address, targets);
            } else {
                const bool is_soft = node.strength == State::soft, is_weak = node.strength == State::weak;
                writer.add_instance(node.address,
                                    is_soft ? HprofWriter::soft_class
                                            : (is_weak ? HprofWriter::weak_class : HprofWriter::phantom_class),
                                    targets);
            }
            if (node.address % 7 == 0) writer.end_segment();
        }
        writer.add_root(nodes[0].address);
        return writer.finish();
    }

    // By the definition: each object's strongest path, a path being as weak as its weakest reference.
    std::vector<State> states(size_t without = SIZE_MAX) const {
        std::vector<State> found(nodes.size(), State::unreachable);
        if (without != 0) found[0] = State::strong;
        for (size_t round = 0; round < nodes.size(); ++round) {
            for (size_t i = 0; i < nodes.size(); ++i) {
                for (const size_t target : nodes[i].targets) {
                    if (target != without)
                        found[target] = std::min(found[target], std::max(found[i], nodes[i].strength));
                }
            }
        }
        return found;
    }

    // The objects that can be reached without one of them, along references that hold their targets as they are held.
    std::set<size_t> held_without(size_t without, const std::vector<State>& state) const {
        std::set<size_t> held;
        std::vector<size_t> pending{0};
        while (!pending.empty()) {
            const size_t i = pending.back();
            pending.pop_back();
            if (i == without || !held.insert(i).second) continue;
            for (const size_t target : nodes[i].targets) {
                if (state[target] == std::max(state[i], nodes[i].strength)) pending.push_back(target);
            }
        }
        return held;
    }
};

void expect_naive_answers(const RandomHeap& heap, const Graph& graph) {
    const std::vector<State> states = heap.states();
    const auto id_of = [&](size_t node) { return graph.by_address.find(heap.nodes[node].address); };
    std::vector<std::set<ObjectId>> dominators(heap.nodes.size());
    std::map<ClassId, std::set<ObjectId>> retained_by_class;
    for (size_t i = 0; i < heap.nodes.size(); ++i) {
        ASSERT_EQ(graph.addresses[id_of(i)], heap.nodes[i].address);
        EXPECT_EQ(graph.states[id_of(i)], states[i]) << "node " << i;
        const std::set<size_t> held = heap.held_without(i, states);
        uint64_t retained = 0;
        for (size_t other = 0; other < heap.nodes.size(); ++other) {
            if (!is_live(states[other]) || held.contains(other)) continue;
            retained += graph.bytes[id_of(other)];
            retained_by_class[graph.types[id_of(i)]].insert(id_of(other));
            if (other != i) dominators[other].insert(id_of(i));
        }
        EXPECT_EQ(graph.retained[id_of(i)], retained) << "node " << i;
    }
    for (size_t i = 0; i < heap.nodes.size(); ++i) {
        std::set<ObjectId> chain;
        for (ObjectId id = graph.dominators[id_of(i)]; id != none; id = graph.dominators[id]) chain.insert(id);
        EXPECT_EQ(chain, dominators[i]) << "node " << i;
        ObjectId end = id_of(i);
        for (; graph.referrers[end] != none; end = graph.referrers[end]) {
            EXPECT_THAT(graph.links.from(graph.referrers[end]), testing::Contains(end));
            EXPECT_LE(graph.states[graph.referrers[end]], graph.states[end]);
        }
        EXPECT_EQ(end, is_live(states[i]) ? id_of(0) : id_of(i));
    }
    for (const auto& [type, ids] : retained_by_class) {
        uint64_t bytes = 0;
        for (const ObjectId id : ids) bytes += graph.bytes[id];
        EXPECT_EQ(graph.facts.totals[type].retained, bytes);
    }
}

// Cooper, Harvey and Kennedy's iteration, for a graph in which a path of rising numbers leads from 0 to every node.
// Dominators then have lower numbers than what they dominate.
std::vector<size_t> iterated_dominators(const std::vector<std::vector<size_t>>& sources) {
    std::vector<size_t> dominators(sources.size());
    for (size_t node = 1; node < sources.size(); ++node) dominators[node] = sources[node].front();
    for (bool changed = true; std::exchange(changed, false);) {
        for (size_t node = 1; node < sources.size(); ++node) {
            size_t common = dominators[node];
            for (size_t source : sources[node]) {
                while (source != common) {
                    size_t& later = source > common ? source : common;
                    later = dominators[later];
                }
            }
            changed = std::exchange(dominators[node], common) != common || changed;
        }
    }
    return dominators;
}

}  // namespace

// References are sorted into buckets of 65,536 targets, and a queue of 8,192 objects is read by all CPUs.
TEST(Index, AgreesWithAnotherAlgorithmOnAGraphOfSeveralBuckets) {
    constexpr size_t nodes = 300'000;
    const auto address_of = [](size_t node) { return 0x100000 + node * 7919 % nodes * 1024; };
    std::mt19937_64 random(3);
    std::vector<std::vector<size_t>> sources(nodes);
    std::vector<std::vector<uint64_t>> targets(nodes);
    const auto link = [&](size_t source, size_t target) {
        sources[target].push_back(source);
        targets[source].push_back(address_of(target));
    };
    const auto parent_of = [&](size_t node) { return node == 0 ? 0 : sources[node].front(); };
    for (size_t node = 1; node < nodes; ++node) link(random() % node, node);
    for (size_t node = 1; node < nodes; ++node) {
        // Most references stay near in the tree, or the root would dominate nearly everything.
        link(node, parent_of(node));
        if (random() % 2 == 0) link(parent_of(parent_of(node)), node);
        if (random() % 50 == 0) link(node, random() % nodes);
    }
    HprofWriter writer;
    for (size_t node = 0; node < nodes; ++node) writer.add_object_array(address_of(node), targets[node]);
    writer.add_root(address_of(0));
    const IndexedDump graph(writer.finish());
    const auto id_of = [&](size_t node) { return graph->by_address.find(address_of(node)); };

    const std::vector<size_t> dominators = iterated_dominators(sources);
    EXPECT_LT(std::ranges::count(dominators, 0), nodes / 2);
    std::vector<uint64_t> retained(nodes);
    for (size_t node = nodes - 1; node > 0; --node) {
        retained[node] += graph->bytes[id_of(node)];
        retained[dominators[node]] += retained[node];
        ASSERT_EQ(graph->dominators[id_of(node)], id_of(dominators[node])) << "node " << node;
        ASSERT_EQ(graph->retained[id_of(node)], retained[node]) << "node " << node;
    }

    std::vector<bool> is_queued(graph->size());
    std::vector<ObjectId> queue{id_of(0)};
    is_queued[id_of(0)] = true;
    for (size_t next = 0; next < queue.size(); ++next) {
        for (const ObjectId target : graph->links.from(queue[next])) {
            if (is_queued[target]) continue;
            ASSERT_EQ(graph->referrers[target], queue[next]) << "object " << target;
            is_queued[queue.emplace_back(target)] = true;
        }
    }
    EXPECT_EQ(queue.size(), nodes);
}

// A list whose links also lead back to earlier ones, and then a doubly linked list that is held at both ends.
TEST(Index, FindsTheDominatorsOfListsThatSpanSeveralBuckets) {
    constexpr size_t nodes = 300'000;
    const auto address_of = [](size_t node) { return 0x100000 + node * 64; };
    std::mt19937_64 random(5);
    HprofWriter writer;
    std::vector<size_t> dominators(nodes);
    for (size_t node = 1; node < nodes; ++node) dominators[node] = node - 1;
    constexpr size_t ring = 100'000;
    for (size_t node = 0; node < nodes; ++node) {
        std::vector<uint64_t> targets{node + 1 < nodes ? address_of(node + 1) : 0};
        if (node == ring) targets.push_back(address_of(nodes - 1));
        if (node > ring) targets.push_back(address_of(node - 1));
        if (node > ring) dominators[node] = ring;
        targets.push_back(address_of(random() % (std::min(node, ring) + 1)));
        writer.add_object_array(address_of(node), targets);
    }
    writer.add_root(address_of(0));
    const IndexedDump graph(writer.finish());
    const auto id_of = [&](size_t node) { return graph->by_address.find(address_of(node)); };
    for (size_t node = 1; node < nodes; ++node) {
        ASSERT_EQ(graph->addresses[id_of(node)], address_of(node));
        ASSERT_EQ(graph->dominators[id_of(node)], id_of(dominators[node])) << "node " << node;
    }
}

TEST(Index, TheSearchIsTheSameWithMoreReferencesThanItsHandlesCanCount) {
    for (uint64_t seed = 0; seed < 20; ++seed) {
        const IndexedDump graph(RandomHeap(seed, 500).dump());
        const ScratchSpace space{graph->index};
        DepthFirstSearch search(graph->index, write_reachability(graph->description(), graph->index, space), space,
                                graph->size() + 1 + seed % 4 * graph->size() / 4);
        search.run();
        const DominatorTree tree = find_dominators(search.finish(), space);
        for (ObjectId id = 0; id < graph->size(); ++id) {
            const ObjectId dominator = graph->dominators[id];
            ASSERT_EQ(tree.dominators[tree.numbers[id]], dominator == none ? 0 : tree.numbers[dominator]);
        }
    }
}

TEST(Index, AgreesWithTheNaiveAlgorithmsOnRandomGraphs) {
    for (uint64_t seed = 0; seed < 200 && !HasFailure(); ++seed) {
        SCOPED_TRACE(seed);
        const RandomHeap heap(seed);
        expect_naive_answers(heap,
                             *IndexedDump(heap.dump(), seed % 20 == 0 ? std::optional<uint64_t>(0) : std::nullopt));
    }
}

TEST(Index, ALongListWhoseElementsAreAlsoInAnArrayNeedsNoDeepStack) {
    constexpr uint64_t length = 100'000, base = 0x100000;
    HprofWriter writer;
    std::vector<uint64_t> elements;
    for (uint64_t i = 0; i < length; ++i) {
        const uint64_t node = base + i * 64;
        writer.add_object_array(node, {i + 1 < length ? node + 64 : 0, node + 32});
        writer.add_object_array(node + 32, {});
        elements.push_back(node + 32);
    }
    writer.add_object_array(base + length * 64, elements);
    writer.add_object_array(base - 64, {base, base + length * 64});
    writer.add_root(base - 64);
    const IndexedDump graph(writer.finish());
    const ObjectId head = graph->by_address.find(base);
    EXPECT_EQ(graph->retained[head], length * graph->bytes[head]);
    EXPECT_EQ(graph->dominators[graph->by_address.find(elements.back())], graph->by_address.find(base - 64));
    EXPECT_EQ(graph->by_address.find(base + 8), none);
    EXPECT_EQ(graph->by_address.find(base + 1), none);
}

TEST(Index, ADumpCutAtAnyByteIsPartialAndCallsNothingUnreachable) {
    const RandomHeap heap(11, 8);
    const std::string dump = heap.dump();
    const std::vector<State> states = heap.states();
    size_t opened = 0, most_objects = 0;
    for (size_t length = 0; length < dump.size(); ++length) {
        try {
            const IndexedDump graph(std::string_view(dump).substr(0, length));
            ++opened;
            EXPECT_TRUE(graph->description().partial) << length;
            EXPECT_GE(graph->size(), std::exchange(most_objects, graph->size())) << length;
            for (size_t i = 0; i < heap.nodes.size(); ++i) {
                const ObjectId id = graph->by_address.find(heap.nodes[i].address);
                if (id != none) {
                    EXPECT_THAT(graph->states[id], testing::AnyOf(states[i], State::unknown)) << length;
                }
            }
        } catch (const Error& error) {
            EXPECT_EQ(opened, 0U) << length << ": " << error.what();
        }
    }
    EXPECT_GT(most_objects, heap.nodes.size());
}

TEST(Index, DamageGivesAnErrorOrAConsistentGraph) {
    std::mt19937_64 random(5);
    int refused = 0;
    for (int round = 0; round < 600; ++round) {
        std::string dump = RandomHeap(round % 50).dump();
        for (uint64_t flips = 1 + random() % 3; flips > 0; --flips)
            dump[31 + random() % (dump.size() - 31)] = static_cast<char>(random());
        try {
            const IndexedDump graph(dump);
            uint64_t counted = 0;
            for (const Class& type : graph->classes()) counted += type.objects;
            EXPECT_EQ(counted, graph->size()) << round;
        } catch (const Error& error) {
            EXPECT_THAT(error.what(), testing::HasSubstr("offset")) << round;
            ++refused;
        }
    }
    EXPECT_GT(refused, 40);
}

TEST(Index, WideColumnsHoldValuesBeyond32Bits) {
    const test::TempDir folder;
    const std::vector<uint64_t> values{7, uint64_t{5} << 32, (uint64_t{5} << 32) + 9, 3, UINT64_MAX};
    WideColumnWriter writer(folder / "column");
    writer.write(2, 3, [&](size_t i) { return values[2 + i]; });
    writer.write(0, 2, [&](size_t i) { return values[i]; });
    writer.finish();
    const WideColumn column(folder / "column");
    for (size_t i = 0; i < values.size(); ++i) EXPECT_EQ(column[i], values[i]);
}

}  // namespace perfgap::heap
