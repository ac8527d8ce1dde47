#include <gmock/gmock.h>

#include <protozero/pbf_reader.hpp>

#include "profile/formats/builder.h"
#include "profile/formats/jfr/jfr_chunk.h"
#include "profile/formats/pprof/pprof_schema.h"
#include "profile/profile_bytes.h"
#include "profile/series.h"
#include "profile/views/filter.h"
#include "profile/views/tally.h"

namespace perfgap::profile::writers_test {
namespace {

using testing::Contains;
using testing::ElementsAre;

constexpr int64_t second = 1'000'000'000, noon = 1'769'860'800 * second;  // of 31 January 2026

// With a frame of each kind that has no library, in each event.
Profile mixed_profile() {
    Builder builder("app");
    builder.frame("unused", FrameKind::native, "libunused.so");
    const auto frame = [&](const char* symbol, const char* file, FrameKind kind, uint8_t tier = 0) {
        return builder.frame({builder.name(symbol), builder.name(file), kind, tier, 7});
    };
    const StackId stack = builder.stack_of(
        {frame("String#gsub", "", FrameKind::ruby_vm), frame("Shop::Cart#total", "cart.rb", FrameKind::ruby, 1),
         frame("Maths.sqrt", "maths.rb", FrameKind::ruby), frame("block in <main> (app.rb)", "app.rb", FrameKind::ruby),
         frame("a.b.c", "", FrameKind::java), frame("itable stub", "", FrameKind::stub),
         frame("main", "libruby.so", FrameKind::native)});
    for (const char* event : {"cpu", "wall", "alloc", "live", "lock", "exception", "cache-misses"}) {
        for (const double weight : {2.5, 97.5}) {
            builder.profile.samples[event].push_back({.time = 12 * second,
                                                      .weight = weight,
                                                      .thread = builder.thread("Gr\xC3"),
                                                      .stack = stack,
                                                      .objects = 1});
        }
    }
    builder.profile.units["cache-misses"] = Unit::number;
    builder.profile.span = {10 * second, 15 * second};
    builder.profile.epoch = noon - 10 * second;
    return builder.finish();
}

std::vector<std::string> frames_of_first_sample(const Profile& profile) {
    std::vector<std::string> frames;
    for (StackId id = profile.samples.at("cpu").at(0).stack; id != StackId::empty; id = profile.node(id).caller) {
        const Frame& frame = profile.frame(profile.node(id).frame);
        frames.push_back(fmt::format("{} {}:{} {} {}", profile.names[frame.symbol], profile.names[frame.library],
                                     frame.line, index_of(frame.kind), frame.tier));
    }
    return frames;
}

struct Pprof {
    explicit Pprof(const std::string& compressed) : bytes(Input("", compressed, 1 << 20).bytes()) {
        for (protozero::pbf_reader reader(bytes); reader.next(pprof::in_profile::string);)
            strings.push_back(reader.get_string());
    }

    // One number of each message in that field.
    std::vector<uint64_t> numbers(uint32_t field, uint32_t inner_field) const {
        std::vector<uint64_t> found;
        for (protozero::pbf_reader reader(bytes); reader.next(field);) {
            for (protozero::pbf_reader inner = reader.get_message(); inner.next(inner_field);)
                found.push_back(inner.get_uint64());
        }
        return found;
    }
    std::string last_type(uint32_t field) const {
        return strings.at(numbers(field, pprof::in_value_type::type).back()) + ":" +
               strings.at(numbers(field, pprof::in_value_type::unit).back());
    }

    std::string bytes;
    std::vector<std::string> strings;
};

TEST(Writers, KeepFramesDatesAndExceptions) {
    const Profile original = mixed_profile();
    std::vector<std::string> warnings;
    for (const std::string& bytes : {write_pprof(original, "cpu"), write_jfr(original, warnings)}) {
        const Profile copy = load_bytes(bytes);
        EXPECT_EQ(frames_of_first_sample(copy), frames_of_first_sample(original));
        EXPECT_EQ(time_span(copy).begin + copy.epoch.value_or(0), noon);
        EXPECT_EQ(time_span(copy).end - time_span(copy).begin, 5 * second);
        EXPECT_EQ(tally_of(copy.samples.at("exception")).weight, 100);
        EXPECT_EQ(tally_of(copy.samples.at("exception")).samples, 2);
        EXPECT_EQ(copy.names[copy.thread(copy.samples.at("cpu")[0].thread).name], printable("Gr\xC3"));
    }
    EXPECT_THAT(frames_of_first_sample(load_bytes("main (app.rb);Shop::Cart#total 1\n")),
                testing::Each(testing::EndsWith(fmt::format(" {} 0", index_of(FrameKind::ruby)))));
}

TEST(Writers, JfrDeclaresTheTypesThatPyroscopeInsistsOn) {
    std::vector<std::string> warnings, types;
    const std::string bytes = write_jfr(mixed_profile(), warnings);
    const jfr::Chunk chunk(bytes);
    for (const jfr::Type& type : chunk.types()) types.push_back(type.name);
    EXPECT_THAT(types, testing::IsSupersetOf({"int", "long", "short", "float", "boolean", "java.lang.String",
                                              "java.lang.Thread", "java.lang.Class", "jdk.types.FrameType",
                                              "jdk.types.ThreadState", "jdk.types.Method", "jdk.types.Package",
                                              "jdk.types.Symbol", "jdk.types.StackTrace", "jdk.types.ClassLoader",
                                              "jdk.types.StackFrame"}));
}

TEST(Writers, PprofHasTheTypesAndIdsThatServersExpect) {
    using namespace pprof;
    for (const auto& [event, type] : {std::pair("cpu", "cpu:nanoseconds:cpu:nanoseconds"),
                                      {"wall", "wall:nanoseconds:wall:nanoseconds"},
                                      {"alloc", "alloc_space:bytes:space:bytes"},
                                      {"live", "inuse_space:bytes:space:bytes"},
                                      {"lock", "delay:nanoseconds:contentions:count"},
                                      {"cache-misses", "cache_misses:count:cache_misses:count"}}) {
        Profile profile = mixed_profile();
        std::erase_if(profile.samples, [&](const auto& entry) { return entry.first != event; });
        const Pprof file(write_pprof(profile, event));
        EXPECT_EQ(file.last_type(in_profile::sample_type) + ":" + file.last_type(in_profile::period_type), type);
        EXPECT_THAT(file.numbers(in_profile::function, in_function::id), ElementsAre(1, 2, 3, 4, 5, 6, 7));
        EXPECT_THAT(file.numbers(in_profile::location, in_location::id), ElementsAre(1, 2, 3, 4, 5, 6, 7));
        EXPECT_THAT(file.numbers(in_profile::mapping, in_mapping::id), ElementsAre(1, 2, 3, 4, 5, 6));
        EXPECT_THAT(file.strings, testing::Not(Contains("unused")));
        EXPECT_EQ(choose_event(load_bytes(file.bytes), "", ""), event);
    }
}

TEST(Writers, RotatedFilesAreDatedByTheirNames) {
    EXPECT_EQ(epoch_of_files({"app-20260131T121000Z-000002.pgr", "x/app-20260131T120000Z-000001.pgr.part"}, {5, 9}),
              noon - 5);
}

TEST(Filter, KeepsThePartOfAWaitThatLiesInTheRange) {
    const auto waited = [](const Filter& filter) {
        Profile profile = mixed_profile();
        // Each of the two waits that it stands for lasted from the first second to the fourth.
        profile.samples["lock"] = {{.time = 14 * second, .weight = 6, .objects = 2}};
        apply_filter(filter, profile);
        return profile.samples["lock"].empty() ? 0 : profile.samples["lock"][0].weight;
    };
    EXPECT_DOUBLE_EQ(waited({.to = 1}), 0);
    EXPECT_DOUBLE_EQ(waited({.to = 2}), 2);
    EXPECT_DOUBLE_EQ(waited({.from = 2}), 4);
    EXPECT_DOUBLE_EQ(waited({.from = 2, .to = 2.5}), 1);
    EXPECT_DOUBLE_EQ(waited({.from = 0.5, .to = 4.5}), 6);
    EXPECT_DOUBLE_EQ(waited({.from = 4}), 0);
}

TEST(Filter, CountsTimeFromTheStartOfTheRecording) {
    const auto kept = [](const Filter& filter, bool by_counters) {
        Profile profile = mixed_profile();
        profile.samples["lock"][0].time = 1 * second;
        profile.samples["lock"][1].weight = 0.5;
        if (by_counters) {
            profile.span.reset();
            profile.processes[0].counters = {{.time = 10 * second}, {.time = 15 * second}};
        }
        apply_filter(filter, profile);
        return std::pair(profile.samples["cpu"].size(), profile.samples["lock"].size());
    };
    for (const bool by_counters : {false, true}) {
        EXPECT_THAT(kept({.from = 0, .to = 1}, by_counters), testing::Pair(0, 1));
        EXPECT_THAT(kept({.from = 1, .to = 3}, by_counters), testing::Pair(2, 1));
        EXPECT_THAT(kept({.from = 3}, by_counters), testing::Pair(0, 0));
    }
}

}  // namespace
}  // namespace perfgap::profile::writers_test
