#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <set>

#include "base/error.h"
#include "codecache/advice.h"
#include "codecache/front_end.h"
#include "codecache/layout/change.h"
#include "made_profile.h"

namespace perfgap::codecache {

using profile::FrameKind;
using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;

namespace {

std::vector<uint32_t> code_of(std::span<const Hit> hits) {
    std::vector<uint32_t> code(hits.size());
    std::ranges::transform(hits, code.begin(), &Hit::code);
    return code;
}

// The n-th method is sampled in proportion to 1 / n^power.
std::vector<double> zipf_weights(int methods, double power) {
    std::vector<double> weights(methods);
    for (int i = 0; i < methods; ++i) weights[i] = std::pow(i + 1, -power);
    return weights;
}

void sample_by_weight(MadeProfile& made, std::span<const double> weights, int samples, std::mt19937_64& random) {
    std::discrete_distribution<uint32_t> choice(weights.begin(), weights.end());
    for (int i = 0; i < samples; ++i) made.sample(choice(random));
}

// Each launch has its methods in another order, among as many cold ones.
std::vector<Sketch> sketch_launches(int groups, int samples, std::mt19937_64& random) {
    std::vector<Sketch> launches;
    for (int launch = 0; launch < 5; ++launch) {
        MadeProfile made = grouped_profile(400, groups, region_bytes);
        std::vector<double> weights = zipf_weights(200, 1);
        weights.resize(400);
        std::ranges::shuffle(weights, random);
        sample_by_weight(made, weights, samples, random);
        launches.push_back(*sketch_of(made.profile, {}));
    }
    return launches;
}

}  // namespace

TEST(Hits, ReusedAddressesResolveByNameThoughReportsAreLate) {
    MadeProfile made;
    const uint32_t old = made.add_code("Old.run", 1024, 1024, 4, second);
    const uint32_t next = made.add_code("New.run", 1152, 512, 4, 6 * second);
    const uint32_t again = made.add_code("Old.run", 1024, 1024, 4, 9 * second);
    made.profile.code[old].unloaded = 6 * second;
    made.profile.code[next].unloaded = 8 * second;
    made.sample(old, 1, second / 2, 200);
    made.sample(old, 1, 4 * second, 200);
    made.sample(next, 1, 5 * second, 72);  // while the old code still seems to be there
    made.sample(next, 1, 7 * second, 72);
    made.sample(again, 1, 9 * second - 1000, 200);
    EXPECT_THAT(code_of(made.hits().in_methods), ElementsAre(old, old, next, next, again));
}

TEST(Hits, AMethodThatWasNeverReportedIsCountedAndNotGuessed) {
    MadeProfile made;
    made.add_code("Old.run", 1024, 1024);
    const auto unreported =
        made.push({}, {.symbol = made.profile.names.intern("New.run"), .kind = FrameKind::compiled, .tier = 4});
    made.add_samples(unreported, cache_start + 1100, 3, second);
    const Hits hits = made.hits();
    EXPECT_THAT(hits.in_methods, IsEmpty());
    EXPECT_EQ(hits.unresolved_samples, 3);
}

TEST(Hits, AMethodThatLostItsNameIsFoundByItsAddress) {
    MadeProfile made;
    const uint32_t code = made.add_code("Gone.run", 1024, 1024);
    const NameId unloaded = made.profile.names.intern("[unloaded method]");
    made.add_samples(made.push({}, {.symbol = unloaded, .kind = FrameKind::compiled, .tier = 4}), cache_start + 1100, 1,
                     second);
    EXPECT_THAT(code_of(made.hits().in_methods), ElementsAre(code));
}

TEST(Hits, MatchASimulatedCacheThatFlushesAndReusesItsSpace) {
    std::mt19937_64 random(7);
    MadeProfile made;
    std::vector<uint32_t> slots(16, no_code), truth;
    for (int64_t time = second; time < 2000 * second; time += second) {
        const size_t slot = random() % slots.size();
        const auto delay = static_cast<int64_t>(random() % (second / 4));
        if (slots[slot] != no_code) made.profile.code[slots[slot]].unloaded = time - second / 2 + delay;
        slots[slot] = made.add_code("m" + std::to_string(random() % 40), 4096 * slot + 256 + random() % 8 * 64, 1024, 4,
                                    time + delay);
        for (const uint32_t running : {slots[slot], slots[random() % slots.size()]}) {
            if (running == no_code) continue;
            made.sample(running, 1, time, random() % 1024);
            truth.push_back(running);
        }
    }
    EXPECT_EQ(code_of(made.hits().in_methods), truth);
}

TEST(Hits, CallersAreFoundThroughInlinedFramesByNameTierAndTime) {
    MadeProfile made;
    const uint32_t callee = made.add_code("Callee.run", 256, 512);
    const uint32_t profiled = made.add_code("Caller.run", 5 * region_bytes + 256, 512, 3);
    const uint32_t first = made.add_code("Caller.run", 4096, 512);
    const uint32_t later = made.add_code("Caller.run", region_bytes + 256, 512, 4, 10 * second);
    made.profile.code[first].unloaded = 9 * second;
    const auto inlined = [&](uint32_t code) { return made.push(made.call({}, code), {.kind = FrameKind::inlined}); };
    made.sample(callee, 1, 1 * second, 0, inlined(profiled));
    made.sample(callee, 2, 2 * second, 0, inlined(first));
    made.sample(callee, 3, 11 * second, 0, inlined(later));
    made.sample(callee, 4, 12 * second, 0, made.push({}, {.kind = FrameKind::interpreted}));
    made.sample(callee, 5, 13 * second, 0, made.push({}, {.kind = FrameKind::java}));

    const CodeLayout layout = made.layout();
    const Crossings& crossings = layout.placement.crossings;
    EXPECT_EQ(crossings.known.samples, 6);
    EXPECT_EQ(crossings.crossing.samples, 4);
    EXPECT_EQ(crossings.not_compiled, 4);
    EXPECT_EQ(crossings.unknown, 5);
    EXPECT_THAT(layout.crossing_calls, ElementsAre(Field(&Call::caller, later), Field(&Call::caller, profiled)));
}

TEST(Hits, OverloadsOnBothSidesOfABoundaryLeaveTheCallerUnknown) {
    MadeProfile made;
    const uint32_t callee = made.add_code("Callee.run", 256, 512);
    const uint32_t near = made.add_code("Caller.run", 4096, 512);
    made.add_code("Caller.run", region_bytes + 256, 512);
    made.sample(callee, 1, second, 0, made.call({}, near));
    EXPECT_EQ(made.hits().in_methods.at(0).caller, Caller::unknown);
    made.sample(near);
    EXPECT_EQ(made.hits().in_methods.at(0).caller, Caller::same_region);
}

TEST(HotSet, CountsWhatASetOfEveryByteWouldCount) {
    std::mt19937_64 random(3);
    for (int trial = 0; trial < 20; ++trial) {
        MadeProfile made;
        for (int i = 0; i < 12; ++i) {
            const uint64_t offset = (1 + random() % 3) * region_bytes - 5000 + random() % 9000;
            made.sample(made.add_code(std::to_string(i), offset, 1 + random() % 700), 1 + random() % 50);
        }
        const CodeLayout layout = made.layout();
        std::set<uint64_t> bytes, lines, pages, regions;
        for (const SampledMethod& method : layout.core.methods) {
            const Extent extent = instructions_of(layout.hits.code[method.code]);
            for (uint64_t at = extent.begin; at < extent.end; ++at) {
                bytes.insert(at), lines.insert(at / 64), pages.insert(at / 4096), regions.insert(at >> 21);
            }
        }
        const Footprint& found = layout.core.footprint;
        EXPECT_EQ(found.bytes, bytes.size());
        EXPECT_EQ(found.lines.touched, lines.size());
        EXPECT_EQ(found.pages.touched, pages.size());
        EXPECT_EQ(found.regions.touched, regions.size());
        EXPECT_EQ(found.pages.fewest, (bytes.size() + 4095) / 4096);
        EXPECT_EQ(collisions_in(instruction_cache, layout.core.extents).entries, lines.size());
    }
}

TEST(HotSet, IsTheFewestMethodsThatHoldTheShareWhateverLinesWereSampled) {
    MadeProfile made;
    for (const int samples : {900, 60, 30, 6, 4}) {
        made.sample(made.add_code(std::to_string(samples), samples * 8192, 2048), samples);
    }
    const CodeLayout layout = made.layout();
    EXPECT_EQ(layout.core.footprint.methods, 1);
    EXPECT_EQ(layout.placement.hot.footprint.methods, 3);
    EXPECT_EQ(layout.placement.hot.footprint.bytes, 3 * 2048);
    EXPECT_EQ(layout.sampled_lines, 5);
}

TEST(HotSet, ItsRangeHoldsTheTrueSizeAtAnyNumberOfSamples) {
    const std::vector<double> weights = zipf_weights(1000, 1.1);
    std::vector<double> sums(weights.size());
    std::partial_sum(weights.begin(), weights.end(), sums.begin());
    const double truth = 1 + (std::ranges::lower_bound(sums, core_share * sums.back()) - sums.begin());
    std::mt19937_64 random(5);
    for (const int samples : {300, 3000, 10'000, 40'000}) {
        MadeProfile made = grouped_profile(1000, 1, 0);
        sample_by_weight(made, weights, samples, random);
        const HotSet set = made.layout().core;
        EXPECT_LE(set.footprint.methods, 1.03 * truth) << samples;
        if (set.ceiling) {
            EXPECT_GE(set.ceiling->methods, 0.97 * truth) << samples;
        }
        if (samples != 3000) {
            EXPECT_EQ(set.ceiling.has_value(), samples > 3000) << samples;
        }
    }
}

TEST(Regions, EveryByteHasOneUse) {
    MadeProfile made;
    made.sample(made.add_code("hot", region_bytes - 1000, 3000), 100, 5 * second, 2000);
    made.add_code("cold", 10'000, 1000);
    made.add_code("profiled", 20'000, 2000, 3);
    made.profile.code[made.add_code("dead", 30'000, 3000, 3)].retired = second;
    made.profile.code[made.add_code("freed", 40'000, 4000)].unloaded = second;
    made.add_code("yet to come", 50'000, 5000, 4, 9 * second);
    made.sample(made.add_code("stub", 60'000, 6000, 0), 7);

    const CodeLayout layout = made.layout();
    ASSERT_EQ(layout.regions.size(), 2);
    EXPECT_THAT(layout.regions[0].usage.bytes, ElementsAre(1000, 256, 3256, 2256, 1256, 6256, region_bytes - 14'280));
    EXPECT_THAT(layout.regions[1].usage.bytes, ElementsAre(2000, 0, 0, 0, 0, 0, region_bytes - 2000));
    EXPECT_EQ(layout.regions[0].samples, 7);
    EXPECT_EQ(layout.regions[1].samples, 100);
}

TEST(Regions, AddressesThatNoJvmHasAreRefusedOrCounted) {
    EXPECT_THROW(grouped_profile(3000, 3000, region_bytes, 1).layout(), Error);
    MadeProfile made = grouped_profile(1, 1, 0, 1);
    made.profile.code.push_back({.address = UINT64_MAX - 10, .size = 100, .tier = 4});
    made.profile.code.push_back({.address = cache_start, .size = UINT32_MAX, .tier = 4});
    EXPECT_EQ(made.layout().hits.impossible_code, 2);
}

TEST(Layout, TellsAliasingFromMereScattering) {
    const CodeLayout dense = grouped_profile(256, 1, 0, 5).layout();
    const CodeLayout aligned = grouped_profile(256, 112, region_bytes, 5).layout();
    const CodeLayout staggered = grouped_profile(256, 112, region_bytes + 4096 + 23 * 64, 5).layout();
    EXPECT_FALSE(dense.scattered || dense.aliased);
    EXPECT_TRUE(aligned.scattered && aligned.aliased);
    EXPECT_TRUE(staggered.scattered && !staggered.aliased);
    EXPECT_EQ(aligned.placement.collisions[2].sets_used, 1);
}

TEST(Layout, PeriodsFollowCodeThatMoves) {
    MadeProfile made = grouped_profile(20, 20, region_bytes);
    for (uint32_t code = 0; code < 20; ++code) {
        made.sample(code, 30, second);
        made.profile.code[code].retired = 2 * second;
        made.sample(made.add_code("packed", 50 * region_bytes + 1024 * code + 256, 512), 30, 3 * second);
    }
    const CodeLayout layout = made.layout();
    ASSERT_EQ(layout.periods.size(), 4);
    EXPECT_EQ(layout.periods.front().placement.hot.footprint.regions.touched, 9);
    EXPECT_EQ(layout.periods.back().placement.hot.footprint.regions.touched, 1);
    EXPECT_EQ(layout.periods.front().usage[Use::dead], 0);
    EXPECT_EQ(layout.periods.back().usage[Use::dead], 20 * 768);
    EXPECT_EQ(layout.outdated_samples, 600);
    EXPECT_EQ(layout.settled, 3 * second);
}

TEST(LayoutChange, EqualProgramsStayQuietThoughOneHasMoreSamples) {
    std::mt19937_64 random(11);
    for (int trial = 0; trial < 10; ++trial) {
        const auto changes =
            compare_layouts(sketch_launches(100, 150, random), sketch_launches(100, 900, random), 0.05);
        EXPECT_THAT(changes, testing::Each(Field(&MeasureChange::changed, false)));
    }
}

TEST(LayoutChange, ScatteringShowsOnceThereAreEnoughLaunches) {
    std::mt19937_64 random(13);
    const auto dense = sketch_launches(1, 400, random), sparse = sketch_launches(32, 400, random);
    const MeasureChange regions = compare_layouts(dense, sparse, 0.05).at(0);
    EXPECT_TRUE(regions.changed);
    EXPECT_EQ(regions.a, 1);
    EXPECT_NEAR(regions.b, 31, 2);
    EXPECT_FALSE(compare_layouts(std::span(dense).first(1), std::span(sparse).first(1), 0.05).at(0).changed);
}

TEST(Advice, NamesOnlyFlagsThatTheJvmHasAndDoesNotYetUse) {
    const CodeLayout layout = grouped_profile(10, 1, 0, 1).layout();
    const auto names = [&](const profile::Runtime& runtime) {
        std::string found;
        for (const Suggestion& suggestion : suggest_options(runtime, layout)) found += suggestion.name + ' ';
        return found;
    };
    profile::Runtime runtime;
    EXPECT_EQ(names(runtime), "");
    runtime.flags = {{"UseCompiler", "true"},          {"TieredCompilation", "true"},
                     {"TieredStopAtLevel", "4"},       {"ReservedCodeCacheSize", "251658240"},
                     {"InitialCodeCacheSize", "4096"}, {"UseTransparentHugePages", "false"}};
    EXPECT_EQ(names(runtime), "c2-only huge-pages ");
    runtime.flags.insert({{"SegmentedCodeCache", "false"}, {"HotCodeHeap", "false"}});
    EXPECT_EQ(names(runtime), "hot-heap segmented c2-only huge-pages ");
    runtime.flags["TieredStopAtLevel"] = "1";
    runtime.flags["UseTransparentHugePages"] = "true";
    EXPECT_EQ(names(runtime), "");
}

TEST(FrontEnd, OnlyNeoverseIsAskedForSparsityAndSharedCountersAreScaled) {
    EXPECT_EQ(front_end_events(os::cpu_family("vendor_id : AuthenticAMD\ncpu family : 25\nmodel : 1\n")).size(), 2);
    const auto events = front_end_events(os::cpu_family("CPU implementer : 0x41\nCPU part : 0xd40\n"));
    ASSERT_EQ(events.size(), 3);
    EXPECT_EQ(events[2].config, 0x11c);
    std::vector<os::EventCount> counts{{1'000'000, 10, 10}, {2000, 10, 10}, {300, 10, 5}};
    EXPECT_DOUBLE_EQ(*rates_of(events, counts).itlb_misses, 2);
    EXPECT_DOUBLE_EQ(*rates_of(events, counts).sparsity, 0.6);
    EXPECT_TRUE(rates_of(events, counts).is_sparse());
    counts[2] = {0, 10, 0};
    EXPECT_EQ(rates_of(events, counts).sparsity, std::nullopt);
}

}  // namespace perfgap::codecache
