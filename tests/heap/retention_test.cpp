#include <gmock/gmock.h>

#include <numeric>
#include <random>
#include <set>

#include "heap/queries/class_census.h"
#include "heap/queries/instances.h"
#include "heap/queries/inverse.h"
#include "heap/queries/merged_paths.h"
#include "heap/queries/merged_tree.h"
#include "heap/queries/paths.h"
#include "heap/queries/stored_paths.h"
#include "heap/queries/suspects.h"
#include "heap/values.h"
#include "hprof_writer.h"
#include "indexed_dump.h"

namespace perfgap::heap {
namespace {

using ::testing::ElementsAre;

// Objects are numbered from 1, and 0 is null.
class NumberedHeap {
public:
    static constexpr uint64_t kinds = 6;

    NumberedHeap() {
        for (uint64_t kind = 0; kind < kinds; ++kind)
            writer_.add_class(class_address(kind), "Kind" + std::to_string(kind), HprofWriter::object_class,
                              {{"a"}, {"b"}, {"c"}});
    }

    static uint64_t address(uint64_t number) { return number == 0 ? 0 : 0x100000 + number * 24; }

    void node(uint64_t number, uint64_t kind, uint64_t a = 0, uint64_t b = 0, uint64_t c = 0) {
        writer_.add_instance(address(number), class_address(kind), {address(a), address(b), address(c)});
    }
    void weak(uint64_t number, uint64_t referent) {
        writer_.add_instance(address(number), HprofWriter::weak_class, {address(referent)});
    }
    void array(uint64_t number, uint64_t first, uint64_t count) {
        std::vector<uint64_t> elements(count);
        for (uint64_t i = 0; i < count; ++i) elements[i] = address(first + i);
        writer_.add_object_array(address(number), elements);
    }
    void root(uint64_t number) { writer_.add_root(address(number)); }
    std::string finish() { return writer_.finish(); }

private:
    static uint64_t class_address(uint64_t kind) { return 0x2000 + kind * 0x100; }

    HprofWriter writer_;
};

ObjectId numbered(const Graph& graph, uint64_t number) { return graph.by_address.find(NumberedHeap::address(number)); }

// Mostly runs of neighbours, so that there are chains, with some references across.
std::string tangled_heap(unsigned seed) {
    std::mt19937 random(seed);
    constexpr uint64_t count = 400;
    const auto sometimes = [&](unsigned percent) { return random() % 100 < percent ? 1 + random() % count : 0; };
    NumberedHeap heap;
    for (uint64_t number = 1; number <= count; ++number) {
        if (random() % 60 == 0) {
            heap.weak(number, sometimes(100));
        } else {
            heap.node(number, random() % (1 + seed % NumberedHeap::kinds),
                      number < count && random() % 30 != 0 ? number + 1 : 0, sometimes(seed % 20), sometimes(4));
        }
        if (number == 1 || random() % 100 == 0) heap.root(number);
    }
    return heap.finish();
}

void expect_tree_matches_columns(const Graph& graph, const TreeShape& shape) {
    const std::vector<TreeNode> tree = dominator_tree(graph, none, shape);
    for (const TreeNode& node : tree) {
        if (node.depth == shape.depth) continue;
        std::vector<uint64_t> expected, given;
        for (ObjectId id = 0; id < graph.size(); ++id) {
            if (graph.dominators[id] == node.object && graph.retained[id] > 0) expected.push_back(graph.retained[id]);
        }
        std::ranges::sort(expected, std::greater{});
        ObjectTotal others;
        for (const ClassAmount& group : node.others) others += group.amount;
        for (const uint32_t child : node.children) given.push_back(tree[child].retained);
        const uint64_t below = std::reduce(given.begin(), given.end(), others.bytes);
        // The objects of a chain are all 24 bytes, but for references.
        if (node.chain_length > 1) {
            ASSERT_LE(node.retained - below, node.chain_length * 32);
            ASSERT_GE(node.retained - below, node.chain_length * 16);
            continue;
        }
        ASSERT_EQ(node.retained - below, node.object == none ? 0 : graph.bytes[node.object]);
        ASSERT_EQ(given.size() + others.objects, expected.size());
        expected.resize(std::min(expected.size(), shape.width));
        std::erase_if(expected, [&](uint64_t retained) { return retained < shape.least_retained; });
        ASSERT_EQ(given, expected);
    }
}

// With no limits, each object is in one node, and what the nodes keep for themselves adds up to the heap.
void expect_merged_tree_holds_everything(const Graph& graph) {
    const std::vector<MergedNode> tree = merged_dominator_tree(graph, 1000, 0);
    std::vector<uint64_t> below(tree.size());
    uint64_t objects = 0;
    for (const MergedNode& node : std::span(tree).subspan(1)) {
        below[node.parent] += node.retained;
        objects += node.objects;
    }
    ASSERT_EQ(below[0], tree[0].retained);
    for (size_t i = 1; i < tree.size(); ++i) ASSERT_LT(below[i], tree[i].retained);
    for (ObjectId id = 0; id < graph.size(); ++id) objects -= graph.retained[id] > 0 ? 1 : 0;
    ASSERT_EQ(objects, 0);
}

void expect_real_paths(const Graph& graph, ObjectId id) {
    std::set<std::vector<ObjectId>> seen;
    State weakest = graph.states[id];
    for (const RootPath& path : distinct_paths(graph, id, 4)) {
        std::vector<ObjectId> objects;
        for (const PathStep& step : path.steps) {
            std::vector<ObjectId> stretch{step.last};
            while (stretch.size() < step.objects) stretch.push_back(graph.referrers[stretch.back()]);
            ASSERT_EQ(stretch.back(), step.first);
            objects.insert(objects.end(), stretch.rbegin(), stretch.rend());
        }
        ASSERT_NE(root_at(graph, objects.front()), nullptr);
        ASSERT_EQ(objects.back(), id);
        State strength = State::strong;
        for (size_t i = 1; i < objects.size(); ++i) {
            ASSERT_GT(std::ranges::count(graph.links.from(objects[i - 1]), objects[i]), 0);
            strength = std::max(strength, graph.class_of(objects[i - 1]).referent_strength);
        }
        ASSERT_EQ(path.strength, strength);
        ASSERT_GE(strength, std::exchange(weakest, strength));
        ASSERT_EQ(std::set(objects.begin(), objects.end()).size(), objects.size()) << "a loop";
        ASSERT_TRUE(seen.insert(objects).second) << "the same path twice";
    }
}

TEST(Retention, TreesPathsAndSuspectsAgreeWithTheGraph) {
    for (unsigned seed = 0; seed < 40; ++seed) {
        SCOPED_TRACE(seed);
        const IndexedDump dump(tangled_heap(seed));
        expect_tree_matches_columns(*dump, {.depth = 1, .width = SIZE_MAX});
        expect_merged_tree_holds_everything(*dump);
        expect_tree_matches_columns(*dump,
                                    {.depth = 6, .width = 3, .least_retained = seed * 4, .fold_chains = seed % 2 == 0});
        for (ObjectId id = seed % 7; id < dump->size(); id += 7) {
            if (is_live(dump->states[id])) expect_real_paths(*dump, id);
        }
        uint64_t claimed = 0;
        for (const Suspect& suspect : find_suspects(*dump, 600)) {
            uint64_t contents = 0;
            for (const ClassAmount& part : suspect.contents) contents += part.amount.bytes;
            EXPECT_EQ(contents, suspect.retained);
            EXPECT_GE(suspect.retained, 600);
            claimed += suspect.retained;
        }
        EXPECT_LE(claimed, total_retained(*dump));
    }
}

TEST(Retention, LongPathsAreFoldedWithOrWithoutAPattern) {
    constexpr uint64_t length = 100'000;
    for (const uint64_t period : {1, 2, 6}) {
        NumberedHeap heap;
        for (uint64_t number = 1; number <= length; ++number)
            heap.node(number, number % period, number < length ? number + 1 : 0);
        heap.root(1);
        const IndexedDump dump(heap.finish());
        const RootPath path = shortest_path(*dump, numbered(*dump, length));
        EXPECT_EQ(path.length(), length);
        EXPECT_EQ(path.steps.size(), period == 6 ? 101 : 2);
        EXPECT_EQ(path.steps.front().first, numbered(*dump, 1));
        const std::vector<Suspect> suspects = find_suspects(*dump, 1 << 20);
        ASSERT_EQ(suspects.size(), 1);
        EXPECT_EQ(suspects[0].objects, period == 6 ? 1 : length);
    }
}

TEST(Retention, MergedPathsGiveEachObjectToTheFieldOnItsShortestPath) {
    for (unsigned seed = 0; seed < 20; ++seed) {
        const IndexedDump dump(tangled_heap(seed));
        const Values values(*dump);
        const ClassSet wanted = select_classes(dump->classes(), "Kind1", false);
        std::map<std::string, uint64_t> expected, found;
        for_each_object_of(*dump, wanted, 0, dump->size(), [&](ObjectId id) {
            if (dump->states[id] == State::unreachable) return;
            ObjectId from = dump->referrers[id];
            while (from != none && !dump->class_of(from).name.starts_with("Kind")) from = dump->referrers[id = from];
            ++expected[from == none ? "root" : dump->class_of(from).name + "." + values.reference_name(from, id)];
        });
        uint64_t retained = 0;
        for (const HolderTotal& total : find_holders(values, wanted)) {
            found[total.holder.kind == Holder::Kind::root ? "root" : total.holder.name()] += total.amount.objects;
            retained += total.retained;
        }
        EXPECT_EQ(found, expected);
        EXPECT_EQ(retained, dump->facts.totals[wanted.ids.front()].retained);
    }
}

TEST(Retention, StoredPathsHoldWhatAPassForOneClassFinds) {
    const auto lines_of = [](const MergedPaths& paths) {
        std::set<std::tuple<std::vector<Holder>, Holder, uint64_t, uint64_t, uint64_t, uint64_t, ObjectId>> lines;
        for (uint32_t i = 0; i < paths.nodes.size(); ++i) {
            const auto& [amount, retained, example] = paths.nodes[i].with_children;
            if (amount.objects == 0) continue;
            lines.emplace(paths.before(i), paths.holder_of(i), paths.nodes[i].own.amount.objects, amount.objects,
                          amount.bytes, retained, example);
        }
        return lines;
    };
    for (unsigned seed = 1; seed < 20; seed += 2) {
        const IndexedDump dump(tangled_heap(seed));
        const Values values(*dump);
        store_paths(Holders(values), 2);
        for (const char* name : {"Kind0", "Kind1"}) {
            const ClassSet wanted = select_classes(dump->classes(), name, false);
            EXPECT_EQ(lines_of(find_stored_paths(*dump, wanted).value()),
                      lines_of(merge_paths(Holders(values), wanted, true)));
        }
        EXPECT_FALSE(find_stored_paths(*dump, select_classes(dump->classes(), "Kind*", false)));
        EXPECT_FALSE(find_stored_paths(*dump, select_classes(dump->classes(), "java.lang.Object[]", false)));
    }
}

TEST(Retention, StoredGroupsRetainWhatAPassFinds) {
    const auto retained_of = [](const Graph& graph) {
        std::vector<uint64_t> retained;
        for (const CensusBy by : {CensusBy::package, CensusBy::loader}) {
            for (const CensusRow& row :
                 take_class_census(graph.description(), all_classes(graph.classes()), by, &graph))
                retained.push_back(row.retained);
        }
        return retained;
    };
    for (unsigned seed = 0; seed < 10; ++seed) {
        const IndexedDump plain(tangled_heap(seed)), completed(tangled_heap(seed));
        Inverse(*completed, Inverse::Of::dominators).to(0);
        store_retained_by_group(*completed);
        EXPECT_EQ(retained_of(Graph(completed->index, std::nullopt)), retained_of(*plain)) << seed;
    }
}

TEST(Retention, PagesOfTheLargestInstancesGoOnPastThoseInTheIndex) {
    // Each link retains the rest of its list, and the second list is dead.
    constexpr uint64_t links = Inverse::most_largest + 50;
    NumberedHeap heap;
    heap.root(links);
    for (uint64_t number = 1; number <= links + 20; ++number) heap.node(number, 0, number - 1);
    const IndexedDump dump(heap.finish());
    Inverse(*dump, Inverse::Of::largest_of_classes).to(0);
    InstanceQuery query{.classes = select_classes(dump->classes(), "Kind0", false), .largest_first = &dump->retained};
    for (const size_t skip : {size_t{0}, Inverse::most_largest - 2, Inverse::most_largest - 1, links - 2}) {
        query.window = {skip, 2};
        EXPECT_THAT(find_instances(*dump, query).listed,
                    ElementsAre(numbered(*dump, links - skip), numbered(*dump, links - skip - 1)));
    }
    query.states = StateSet().set(static_cast<size_t>(State::unreachable));
    query.window = {.limit = 1};
    EXPECT_THAT(find_instances(*dump, query).listed, ElementsAre(numbered(*dump, links + 1)));
}

TEST(Retention, TheKeptInverseAgreesWithASearchAndIsMadeAgainIfTorn) {
    const IndexedDump dump(tangled_heap(1));
    const auto all_referrers = [&] {
        std::vector<std::vector<ObjectId>> lists(dump->size());
        for (ObjectId id = 0; id < dump->size(); ++id) lists[id] = find_direct_referrers(*dump, id, {}).listed;
        return lists;
    };
    const auto searched = all_referrers();
    for (int round = 0; round < 2; ++round) {
        ASSERT_FALSE(Inverse::if_made(*dump, Inverse::Of::references));
        Inverse(*dump, Inverse::Of::references).to(0);
        ASSERT_TRUE(Inverse::if_made(*dump, Inverse::Of::references));
        EXPECT_EQ(all_referrers(), searched);
        std::filesystem::resize_file(dump->index / "referring/sources", 8);
    }
}

TEST(Retention, TreesAndPathsAreTheSameWithTheInverses) {
    for (unsigned seed = 0; seed < 12; ++seed) {
        const IndexedDump dump(tangled_heap(seed));
        const auto answers = [&] {
            std::vector<uint64_t> numbers;
            for (const TreeNode& node : dominator_tree(*dump, none, {.depth = 8, .width = 3, .fold_chains = true}))
                numbers.insert(numbers.end(), {node.object, node.parent, node.chain_length, node.others.size()});
            for (ObjectId id = 0; id < dump->size(); id += 7) {
                if (dump->states[id] == State::unreachable) continue;
                for (const RootPath& path : distinct_paths(*dump, id, 3)) {
                    for (const PathStep& step : path.steps) numbers.push_back(step.first);
                }
            }
            return numbers;
        };
        const std::vector<uint64_t> searched = answers();
        for (const auto relation : {Inverse::Of::references, Inverse::Of::dominators}) Inverse(*dump, relation).to(0);
        EXPECT_EQ(answers(), searched) << seed;
    }
}

TEST(Retention, PathsIntoALongListKeepTheirLengthsOnceItHasBeenWalked) {
    constexpr uint64_t links = 30'000;
    NumberedHeap heap;
    heap.root(1);
    for (uint64_t number = 1; number <= links; ++number)
        heap.node(number, number <= 9000 ? 2 : number % 2, number < links ? number + 1 : 0);
    const IndexedDump dump(heap.finish());
    for (const uint64_t number : {20'000, 30'000, 20'001, 15'000, 8000, 29'999}) {
        const RootPath path = shortest_path(*dump, numbered(*dump, number));
        EXPECT_EQ(path.length(), number);
        EXPECT_EQ(path.steps.size(), number > 9000 ? 3 : 2);
        EXPECT_EQ(path.steps.front().first, numbered(*dump, 1));
    }
}

TEST(Retention, SuspectsAreSplitByHolderAndGroupedByClass) {
    // One root holds two arrays. The objects of a third are in a fourth as well, under another root.
    NumberedHeap heap;
    heap.root(1);
    heap.root(2);
    heap.node(1, 0, 100'000, 101'000, 102'000);
    heap.node(2, 0, 3);
    heap.node(3, 0, 103'000);
    heap.array(100'000, 1000, 3000);
    heap.array(101'000, 4000, 2000);
    heap.array(102'000, 6000, 1000);
    heap.array(103'000, 6000, 1000);
    for (uint64_t number = 1000; number < 7000; ++number) heap.node(number, number < 6000 ? 1 : 2);
    const IndexedDump dump(heap.finish());
    const std::vector<Suspect> suspects = find_suspects(*dump, 20'000);
    ASSERT_EQ(suspects.size(), 3);
    EXPECT_THAT(
        (std::array{suspects[0].accumulation_point, suspects[1].accumulation_point, suspects[2].accumulation_point}),
        ElementsAre(numbered(*dump, 100'000), numbered(*dump, 101'000), numbered(*dump, 102'000)));
    EXPECT_EQ(suspects[0].holder, numbered(*dump, 1));
    EXPECT_EQ(suspects[0].contents.front().amount.objects, 3000);
    EXPECT_EQ(dump->classes()[suspects[2].group].name, "Kind2");
    EXPECT_EQ(suspects[2].objects, 1000);
}

ObjectId first_instance(const Graph& graph, std::string_view name_end) {
    for (ObjectId id = 0; id < graph.size(); ++id) {
        if (graph.class_of(id).name.ends_with(name_end)) return id;
    }
    throw Error("no instance of {}", name_end);
}

// The figures are those of the tests of Eclipse MAT, whose sample this is.
TEST(Retention, TheSampleRetainsWhatMatSays) {
    const auto corpus = test::corpus_dir();
    if (!corpus) GTEST_SKIP() << "PERFGAP_CORPUS is not set";
    for (const auto& [name, bytes] :
         {std::pair{"sun_jdk6_32bit.hprof", 224}, {"heapdump.20100112.141124.11580.0002.phd", 256}}) {
        const IndexedDump dump(read_file(*corpus / "heap" / name));
        const std::vector<TreeNode> tree =
            dominator_tree(*dump, first_instance(*dump, "DominatorTestData$R"), {.depth = 10});
        EXPECT_EQ(tree.front().retained, bytes) << name;
        EXPECT_EQ(tree.front().children.size(), 8) << name;
        EXPECT_EQ(tree.size(), 13) << name;
    }
}

// LeakCanary's tests, whose sample this is, give 378 bytes. They pad instances to 4 bytes where the heap pads to 8,
// and count only the elements of an array.
TEST(Retention, TheAndroidLeakIsTheOneLeakCanaryFinds) {
    const auto corpus = test::corpus_dir();
    if (!corpus) GTEST_SKIP() << "PERFGAP_CORPUS is not set";
    const IndexedDump dump(read_file(*corpus / "heap/leak_service_binder.hprof"));
    const Values values(*dump);
    const ObjectId leak = values.follow(first_instance(*dump, "KeyedWeakReference"), "referent");
    ASSERT_NE(leak, none);
    uint64_t unpadded = 0;
    for (const TreeNode& node : dominator_tree(*dump, leak, {.depth = 10})) {
        const Class& type = dump->class_of(node.object);
        uint64_t instance = 8;
        for (const InstanceField& field : values.fields_of(dump->types[node.object]))
            instance += width_of(field.slot.type, 4);
        unpadded += type.kind == ClassKind::array ? dump->elements(node.object).length * width_of(type.element, 4)
                                                  : (instance + 3) / 4 * 4;
    }
    EXPECT_EQ(unpadded, 378);
    EXPECT_EQ(dump->retained[leak], 424);

    // LeakCanary passes over paths from a binder that native code holds.
    const std::vector<RootPath> paths = distinct_paths(*dump, leak, 2);
    const auto path = std::ranges::find_if(
        paths, [&](const RootPath& one) { return root_at(*dump, one.steps[0].first)->kind != "JNI global"; });
    ASSERT_NE(path, paths.end());
    EXPECT_EQ(path->strength, State::strong);
    EXPECT_EQ(values.label(path->steps[0].first), "class com.example.leakcanary.LeakyService");
    EXPECT_EQ(values.reference_name(path->steps[0].last, path->steps[1].first), "static leakAllTheBinders");
}

}  // namespace
}  // namespace perfgap::heap
