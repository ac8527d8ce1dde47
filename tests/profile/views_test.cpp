#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <random>
#include <set>

#include "base/error.h"
#include "profile/views/call_tree.h"
#include "profile/views/find_symbol.h"
#include "profile/views/flat.h"
#include "profile/views/neighbours.h"

namespace perfgap::profile {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;
using Counts = std::map<std::string, int64_t>;

struct Synthetic {
    Profile profile;
    std::vector<Sample> samples;

    StackId call(StackId caller, std::string_view symbol, Frame frame = {}) {
        frame.symbol = profile.names.intern(symbol);
        profile.frames.push_back(frame);
        profile.stacks.push_back({caller, static_cast<FrameId>(profile.frames.size() - 1)});
        return static_cast<StackId>(profile.stacks.size() - 1);
    }
    Sample& sample(StackId stack, uint32_t count) {
        return samples.emplace_back(Sample{.weight = count * 0.01, .count = count, .stack = stack});
    }
    std::vector<std::string> symbols(StackId stack) const {  // outermost first
        std::vector<std::string> names;
        for (; stack != StackId::empty; stack = profile.node(stack).caller) {
            names.insert(names.begin(), profile.names[profile.frame(profile.node(stack).frame).symbol]);
        }
        return names;
    }
    Counts flat(Grouping grouping, SampleTally FlatRow::* tally = &FlatRow::self) const {
        Counts counts;
        for (const FlatRow& row : flat_table(profile, samples, grouping)) {
            if (!(row.*tally).empty()) counts[row.name] = (row.*tally).samples;
        }
        return counts;
    }
};

// Few symbols, so that most stacks are recursive.
Synthetic random_profile(unsigned seed) {
    std::mt19937 random(seed);
    Synthetic made;
    const auto any_stack = [&] { return static_cast<StackId>(random() % made.profile.stacks.size()); };
    for (int node = 0; node < 60; ++node) made.call(any_stack(), fmt::format("f{}", random() % 4));
    for (int i = 0; i < 40; ++i) made.sample(any_stack(), 1 + random() % 3);
    return made;
}

Counts counts_of(const std::vector<Neighbour>& neighbours) {
    Counts counts;
    for (const Neighbour& neighbour : neighbours) counts[neighbour.name] = neighbour.tally.samples;
    return counts;
}

TEST(FlatTable, AgreesWithWalkingEveryStack) {
    for (unsigned seed = 0; seed < 100; ++seed) {
        const Synthetic made = random_profile(seed);
        Counts self, total;
        for (const Sample& sample : made.samples) {
            auto names = made.symbols(sample.stack);
            if (names.empty()) names.emplace_back(no_stack);
            self[names.back()] += sample.count;
            for (const std::string& name : std::set(names.begin(), names.end())) total[name] += sample.count;
        }
        ASSERT_EQ(made.flat(Grouping::symbol), self) << seed;
        ASSERT_EQ(made.flat(Grouping::symbol, &FlatRow::total), total) << seed;
        ASSERT_TRUE(std::ranges::is_sorted(flat_table(made.profile, made.samples, Grouping::symbol), std::greater{},
                                           &FlatRow::self));
    }
}

TEST(Neighbours, AgreeWithWalkingEveryStack) {
    for (unsigned seed = 0; seed < 100; ++seed) {
        const Synthetic made = random_profile(seed);
        Counts callers, callees;
        for (const Sample& sample : made.samples) {
            auto names = made.symbols(sample.stack);
            names.emplace(names.begin(), no_caller);
            std::set<std::pair<std::string, std::string>> calls;
            for (size_t i = 1; i < names.size(); ++i) calls.emplace(names[i - 1], names[i]);
            for (const auto& [caller, callee] : calls) {
                if (callee == "f0") callers[caller] += sample.count;
                if (caller == "f0") callees[callee] += sample.count;
            }
        }
        const Neighbours found = neighbours_of(made.profile, made.samples, *made.profile.names.find("f0"));
        ASSERT_EQ(counts_of(found.callers), callers) << seed;
        ASSERT_EQ(counts_of(found.callees), callees) << seed;
    }
}

TEST(CallTree, HasEachSampledPathOnce) {
    for (unsigned seed = 0; seed < 100; ++seed) {
        const Synthetic made = random_profile(seed);
        Counts expected, found;
        for (const Sample& sample : made.samples) {
            std::string path = sample.stack == StackId::empty ? fmt::format(";{}", no_stack) : "";
            for (const std::string& name : made.symbols(sample.stack)) expected.try_emplace(path += ";" + name);
            expected[path] += sample.count;
        }
        const CallTree tree = call_tree(made.profile, made.samples);
        std::vector<std::string> paths(1);
        for (const CallTree::Node& node : std::span(tree.nodes).subspan(1)) {
            paths.push_back(paths.at(node.parent) + ";" + tree.names[node.name]);
            ASSERT_TRUE(found.emplace(paths.back(), 0).second);
        }
        for (const Sample& sample : made.samples) found.at(paths.at(tree.node_of(sample))) += sample.count;
        ASSERT_EQ(found, expected) << seed;
    }
}

TEST(CallTree, TakesTheKindOfMostSamples) {
    Synthetic made;
    made.sample(made.call({}, "A.f", {.kind = FrameKind::interpreted}), 3);
    for (const uint32_t line : {1, 2})
        made.sample(made.call({}, "A.f", {.kind = FrameKind::compiled, .line = line}), 2);
    EXPECT_EQ(call_tree(made.profile, made.samples).kinds.at(1), FrameKind::compiled);
}

TEST(FlatTable, SurvivesVeryDeepStacks) {
    Synthetic made;
    StackId stack{};
    for (int depth = 0; depth < 200000; ++depth) made.sample(stack = made.call(stack, "A.recurse"), 1);
    EXPECT_EQ(made.flat(Grouping::symbol, &FlatRow::total), (Counts{{"A.recurse", 200000}}));
}

TEST(FlatTable, GroupsInEveryWay) {
    Synthetic made;
    Names& names = made.profile.names;
    made.profile.processes = {{.pid = 7, .name = "Shop"}, {.pid = 8, .name = "Shop"}};
    made.profile.threads = {{ProcessId{0}, 70, names.intern("main")}, {ProcessId{1}, 80}};
    const StackId main = made.call({}, "Main.main", {.kind = FrameKind::interpreted, .line = 3});
    const StackId get = made.call(main, "a.b.Map$Node.get", {.kind = FrameKind::inlined, .tier = 4, .line = 9});
    made.sample(main, 1).module = names.intern("interpreter");
    made.sample(get, 2).module = names.intern("compiled code");
    made.sample(made.call(get, "a.b.Map$$Lambda.0x01.run"), 4).module = names.intern("compiled code");
    made.sample(made.call(get, "memcpy", {.library = names.intern("libc.so.6"), .kind = FrameKind::native}), 8).thread =
        ThreadId{1};

    EXPECT_EQ(made.flat(Grouping::line),
              (Counts{{"Main.main:3", 1}, {"a.b.Map$Node.get:9", 2}, {"a.b.Map$$Lambda.0x01.run", 4}, {"memcpy", 8}}));
    EXPECT_EQ(made.flat(Grouping::type),
              (Counts{{"Main", 1}, {"a.b.Map$Node", 2}, {"a.b.Map$$Lambda.0x01", 4}, {"[libc.so.6]", 8}}));
    EXPECT_EQ(made.flat(Grouping::package, &FlatRow::total),
              (Counts{{"[default package]", 15}, {"a.b", 14}, {"[libc.so.6]", 8}}));
    EXPECT_EQ(made.flat(Grouping::tier),
              (Counts{{"interpreter", 1}, {"tier 4", 2}, {"Java, tier unknown", 4}, {"native", 8}}));
    EXPECT_EQ(made.flat(Grouping::module), (Counts{{"interpreter", 1}, {"compiled code", 6}, {"[unknown]", 8}}));
    EXPECT_EQ(made.flat(Grouping::thread), (Counts{{"main", 7}, {"[thread 80]", 8}}));
    EXPECT_EQ(made.flat(Grouping::process), (Counts{{"Shop (pid 7)", 7}, {"Shop (pid 8)", 8}}));
}

TEST(FlatTable, ChargesTheJdkToTheMethodThatCalledIt) {
    Synthetic made;
    const StackId thread = made.call({}, "java.lang.Thread.run");
    const StackId sort = made.call(made.call(thread, "a.Shop.serve"), "java.util.List.sort");
    made.sample(thread, 1);
    made.sample(made.call(sort, "memcpy", {.kind = FrameKind::native}), 2);
    made.sample(made.call(made.call(sort, "a.Shop.compare"), "java.lang.String.compareTo"), 4);
    EXPECT_EQ(made.flat(Grouping::own),
              (Counts{{"java.lang.Thread.run", 1}, {"a.Shop.serve", 2}, {"a.Shop.compare", 4}}));
    EXPECT_EQ(made.flat(Grouping::own, &FlatRow::total)["a.Shop.serve"], 6);
}

TEST(Share, IsWilsonsInterval) {
    const SampleTally whole = tally_of(std::vector<Sample>(100, {.weight = 1}));
    const Share share = share_of({10, 10, 10}, whole, 1.959964);
    EXPECT_NEAR(share.low, 0.05523, 1e-5);
    EXPECT_NEAR(share.high, 0.17437, 1e-5);
    EXPECT_EQ(share_of({}, whole, 1.96).low, 0);
    EXPECT_EQ(share_of({}, {}, 1.96).high, 1);
}

TEST(Share, IsNotBlurredByOneHeavySampleElsewhere) {
    std::vector<Sample> samples(2000, {.weight = 1});
    samples.push_back({.weight = 100});
    EXPECT_NEAR(share_of({20, 20, 20}, tally_of(samples), 1.96).high, 0.0147, 0.0003);
}

// A sample that stands for several periods is still one observation.
TEST(Share, CoversTheTruthWithUnequalSamples) {
    std::mt19937 random(5);
    int covered = 0;
    for (int trial = 0; trial < 2000; ++trial) {
        Synthetic made;
        SampleTally part;
        for (int i = 0; i < 200; ++i) {
            const Sample& sample = made.sample({}, 1 + random() % 8);
            if (random() % 5 == 0) part += tally_of(sample);
        }
        const Share share = share_of(part, tally_of(made.samples), 1.96);
        covered += share.low <= 0.2 && 0.2 <= share.high;
    }
    EXPECT_NEAR(covered, 1900, 30);
}

std::string find(std::string_view query) {
    static const std::vector<FlatRow> rows = {{"get"},
                                              {"java.util.HashMap.get", {}, {5}},
                                              {"java.util.HashMap.getNode", {}, {9}},
                                              {"java.util.LinkedHashMap.get"},
                                              {"a.Outer$Inner.run"},
                                              {"G1::collect"}};
    return find_symbol(rows, query).name;
}

TEST(FindSymbol, PrefersTheClosestKindOfMatch) {
    EXPECT_EQ(find("get"), "get");
    for (const char* query : {"HashMap.get", "hashmap#get", "java/util/HashMap.get(Object)", " HashMap::get "}) {
        EXPECT_EQ(find(query), "java.util.HashMap.get") << query;
    }
    EXPECT_EQ(find("Outer.Inner.run"), "a.Outer$Inner.run");
    EXPECT_EQ(find("Linked"), "java.util.LinkedHashMap.get");
    EXPECT_EQ(find("collect"), "G1::collect");
}

TEST(FindSymbol, SuggestsNames) {
    EXPECT_THAT([] { find("HashMap"); },
                ThrowsMessage<Error>(HasSubstr("3 symbols; name one, such as:\n  java.util.HashMap.getNode")));
    EXPECT_THAT([] { find("getNoed"); }, ThrowsMessage<Error>(HasSubstr("closest are:\n  java.util.HashMap.getNode")));
    EXPECT_THAT([] { find("zzz"); }, ThrowsMessage<Error>(HasSubstr("perfgap top")));
    EXPECT_THROW(find(" "), UsageError);
}

}  // namespace
}  // namespace perfgap::profile
