#include "profile/formats/recording.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <numeric>
#include <random>

#include "base/error.h"
#include "profile/formats/native_names.h"
#include "profile/load.h"
#include "recording/writer.h"
#include "support/paths.h"

namespace perfgap::profile {
namespace {

using recording::Writer;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;
using Kind = recording::FrameKind;
using Role = recording::ThreadRole;

const std::string header(recording::bytes_of(recording::FileHeader{}));

Profile read(const std::string& bytes) { return read_recording(bytes, "test.pgr"); }

// The root comes first.
void add_sample(Writer& writer, const std::vector<recording::Frame>& frames, int64_t time = 1,
                Role role = Role::application) {
    uint32_t node = 0;
    for (const recording::Frame& frame : frames) node = writer.node(node, writer.frame(frame));
    writer.sample("cpu", {time, writer.thread(7, "worker", role), node, 2'000'000, 2, 0x7f0000001000});
}

std::string last_chunk(Writer& writer) {
    writer.status(0, true);
    return writer.take_chunk(0);
}

std::vector<std::string> stacks_of(const Profile& profile) {
    std::vector<std::string> stacks;
    if (!profile.samples.contains("cpu")) return stacks;
    for (const Sample& sample : profile.samples.at("cpu")) {
        std::string text = '@' + std::to_string(sample.time);
        for (StackId at = sample.stack; at != StackId::empty; at = profile.node(at).caller) {
            text.insert(0, profile.names[profile.frame(profile.node(at).frame).symbol] + ';');
        }
        stacks.push_back(text);
        EXPECT_LT(index_of(profile.threads.at(index_of(sample.thread)).process), profile.processes.size());
    }
    return stacks;
}

struct Example {
    std::vector<std::string> chunks;
    std::vector<std::string> stacks;

    std::string bytes() const { return std::accumulate(chunks.begin(), chunks.end(), header); }
};

// Two processes that take turns, with five samples in each chunk.
Example random_example(unsigned seed, size_t max_entries = 1000) {
    std::mt19937 random(seed);
    const std::vector<std::string> names{"a.A.run", "a.B.get", "b.C$1.put", "π.D.f", "e.E.g"};
    std::array writers{Writer(1, max_entries), Writer(2, max_entries)};
    Example example;
    for (int chunk = 0; chunk < 6; ++chunk) {
        Writer& writer = writers[chunk % 2];
        for (int i = 0; i < 5; ++i) {
            std::vector<recording::Frame> frames(1 + random() % 4);
            std::string text;
            for (recording::Frame& frame : frames) text.append(frame.symbol = names[random() % names.size()]) += ';';
            const auto time = static_cast<int64_t>(random());
            add_sample(writer, frames, time);
            example.stacks.push_back(text + '@' + std::to_string(time));
        }
        writer.counter("allocated", chunk);
        writer.code({chunk, 0x1000, 16, names[chunk % names.size()], 1});
        example.chunks.push_back(chunk >= 4 ? last_chunk(writer) : writer.take_chunk(chunk));
    }
    return example;
}

TEST(Recording, GivesEachCallOfAStackOneNode) {
    std::mt19937 random(9);
    Writer writer(1);
    std::map<std::pair<uint32_t, uint32_t>, uint32_t> expected;
    for (int stack = 0; stack < 3000; ++stack) {
        for (uint32_t caller = 0, depth = random() % 12; depth > 0; --depth) {
            const uint32_t frame = 1 + random() % 3;
            const uint32_t node = expected.try_emplace({caller, frame}, expected.size() + 1).first->second;
            ASSERT_EQ(writer.node(caller, frame), node);
            caller = node;
        }
        if (stack % 100 == 0) writer.take_chunk(stack);
    }
}

TEST(Recording, StoresKnownCallsBelowANewCallerInAFewBytes) {
    std::mt19937 random(5);
    std::vector<std::string> names(400);
    for (size_t i = 0; i < names.size(); ++i) names[i] = "a.A.m" + std::to_string(i);
    for (const size_t max_entries : {100'000, 700}) {
        Writer writer(1, max_entries);
        std::string bytes = header;
        std::vector<std::string> expected;
        size_t frame_count = 0;
        for (int time = 0; time < 500; ++time) {
            std::vector<recording::Frame> frames;
            std::string text;
            for (int stretch = 0; stretch < 3; ++stretch) {
                const size_t first = random() % 4 * 100, length = 1 + random() % 100;
                for (size_t i = first; i < first + length; ++i)
                    text.append(frames.emplace_back().symbol = names[i]) += ';';
            }
            add_sample(writer, frames, time);
            frame_count += frames.size();
            expected.push_back(text + '@' + std::to_string(time));
            if (time % 10 == 0) bytes += writer.take_chunk(time);
        }
        EXPECT_EQ(stacks_of(read(bytes + last_chunk(writer))), expected);
        EXPECT_LT(bytes.size(), max_entries > 1000 ? frame_count / 2 : 2 * frame_count);
    }
}

TEST(Recording, KeepsTheBlockTheCompilationAndTheRetirementOfCode) {
    recording::Writer writer(1);
    writer.code({10, 0x1100, 64, "a.A.run", 3, 0x1000, 512, 70, "(I)V", false});
    writer.code({11, 0x3000, 16, "stub"});
    writer.code({12, 0x2100, 64, "a.A.run", 4, 0x2000, 320, 68, "(J)V", true});
    std::string bytes = header + writer.take_chunk(20);
    writer.retirements(30, {70, 5});
    bytes += writer.take_chunk(31);

    const Profile profile = read(bytes);
    const auto facts = [&](size_t i) {
        const CodeRange& code = profile.code.at(i);
        return std::tuple(code.block_address, code.block_size, code.compile_id, profile.names[code.signature], code.osr,
                          code.retired);
    };
    const int64_t never = CodeRange().retired;
    EXPECT_EQ(facts(0), std::tuple(0x1000U, 512U, 70U, "(I)V", false, 30));
    EXPECT_EQ(facts(1), std::tuple(0U, 0U, 0U, "", false, never));
    EXPECT_EQ(facts(2), std::tuple(0x2000U, 320U, 68U, "(J)V", true, never));
}

TEST(Recording, ReadsBackEverythingThatWasWritten) {
    Writer writer(9);
    writer.property("pid", "42");
    writer.property("name", "app.jar");
    writer.property("collector", "G1");
    writer.property("processors", "8");
    writer.flag("UseG1GC", "true");
    writer.seconds_counter("cpu", 1'500'000'000);
    writer.code({10, 0x1000, 64, "a.A.old", 3});
    writer.code({20, 0x1000, 0});
    writer.code({30, 0x1000, 32, "a.A.fresh", 4});
    add_sample(writer, {{"a.A.run", "", Kind::inlined, 4, 12}}, 55);
    writer.status(3, true);
    const Profile profile = read(header + writer.take_chunk(99));

    const Process& process = profile.processes.at(0);
    EXPECT_EQ(process.pid, 42);
    EXPECT_EQ(process.name, "app.jar");
    EXPECT_EQ(process.runtime, (Runtime{.collector = "G1", .processors = 8, .flags = {{"UseG1GC", "true"}}}));
    EXPECT_EQ(process.counters.at(0).time, 99);
    EXPECT_EQ(process.counters.at(0).totals, (Counters{{"cpu", 1.5}}));
    EXPECT_TRUE(process.ended_cleanly);
    EXPECT_THAT(profile.warnings, ElementsAre(HasSubstr("3 samples were lost")));

    const Sample& sample = profile.samples.at("cpu").at(0);
    EXPECT_EQ(std::tuple(sample.time, sample.weight, sample.count, sample.address),
              std::tuple(55, 0.002, 2U, 0x7f0000001000U));
    EXPECT_EQ(profile.frame(profile.node(sample.stack).frame),
              (Frame{*profile.names.find("a.A.run"), NameId::empty, FrameKind::inlined, 4, 12}));
    EXPECT_EQ(profile.names[profile.thread(sample.thread).name], "worker");

    ASSERT_EQ(profile.code.size(), 2);
    EXPECT_EQ(std::pair(profile.code[0].loaded, profile.code[0].unloaded), std::pair(10L, 20L));
    EXPECT_EQ(profile.names[profile.code[1].symbol], "a.A.fresh");
    EXPECT_EQ(profile.code[1].unloaded, CodeRange().unloaded);
}

// Spelled out, so that a change to both the writer and the reader cannot go unnoticed.
TEST(Recording, ReadsVersionOneByteForByte) {
    using namespace std::string_literals;
    EXPECT_EQ(recording::crc32("123456789"), 0xcbf43926);
    const std::string old_header = "PERFGAP\x1a\1\0\0\0\x20\0\0\0"s + std::string(16, 0);
    const std::string records =
        "\1\x09\1\3cpu\3A.f"                // strings 1 and 2
        "\2\7\1\5\2\0\2\4\x0c"              // frame 1
        "\3\4\1\2\1\1"                      // node 1
        "\4\5\1\3\7\0\0"                    // thread 1
        "\x63\2zz"                          // a record of a later release
        "\5\x0a\1\7\x0a\1\1\xe8\7\1\0\x33"  // a sample, with a column of a later release
        "\x0b\4\0\2\0\1"s;
    const Profile profile = read(old_header + recording::seal_chunk(1, 0, records));
    EXPECT_THAT(stacks_of(profile), ElementsAre("A.f;@5"));
    EXPECT_EQ(profile.samples.at("cpu")[0].weight, 1e-6);
    EXPECT_THAT(profile.warnings, IsEmpty());
}

TEST(Recording, LosesNothingWhenTheWriterForgetsItsTables) {
    for (unsigned seed = 0; seed < 20; ++seed) {
        const Example example = random_example(seed, 2 + seed);
        const Profile profile = read(example.bytes());
        EXPECT_EQ(stacks_of(profile), example.stacks);
        EXPECT_THAT(profile.warnings, IsEmpty());
    }
}

TEST(Recording, GivesAPrefixAndAWarningWhereverItIsCut) {
    const Example example = random_example(1);
    const std::string bytes = example.bytes();
    for (size_t size = 0; size < header.size(); ++size) {
        EXPECT_THAT([&] { read(bytes.substr(0, size)); }, ThrowsMessage<Error>(HasSubstr("offset")));
    }
    for (size_t size = header.size() + 1; size < bytes.size(); ++size) {
        const Profile profile = read(bytes.substr(0, size));
        const auto stacks = stacks_of(profile);
        ASSERT_TRUE(std::equal(stacks.begin(), stacks.end(), example.stacks.begin())) << size;
        ASSERT_FALSE(profile.warnings.empty()) << size;
    }
}

TEST(Recording, LosesOneChunkToAnyDamagedByte) {
    const std::string bytes = random_example(2).bytes();
    for (size_t offset = header.size(); offset < bytes.size(); ++offset) {
        std::string damaged = bytes;
        damaged[offset] ^= static_cast<char>(1 << offset % 8);
        const Profile profile = read(damaged);
        ASSERT_EQ(stacks_of(profile).size(), 25) << offset;
        ASSERT_THAT(profile.warnings, Contains(HasSubstr("skipped 1 torn or damaged chunk")));
    }
}

TEST(Recording, KeepsOtherProcessesWholeAfterATornChunk) {
    const Example example = random_example(3);
    for (size_t kept = 1; kept < example.chunks[0].size(); ++kept) {
        const Profile profile =
            read(header + example.chunks[0].substr(0, kept) + example.chunks[1] + example.chunks[3]);
        const auto stacks = stacks_of(profile);
        ASSERT_EQ(stacks.size(), 10);
        ASSERT_EQ(stacks.back(), example.stacks[19]);
        ASSERT_THAT(profile.warnings, Contains(HasSubstr("starting at offset 32")));
    }
}

TEST(Recording, ShowsWhatAMissingChunkNamedAsLost) {
    Writer writer(1);
    add_sample(writer, {{"a.A.first"}});
    const std::string first = writer.take_chunk(0);
    add_sample(writer, {{"a.A.first"}, {"a.A.second"}});
    writer.take_chunk(0);
    add_sample(writer, {{"a.A.first"}, {"a.A.second"}, {"a.A.third"}});
    const Profile profile = read(header + first + last_chunk(writer));
    EXPECT_THAT(stacks_of(profile), ElementsAre("a.A.first;@1", "[lost];a.A.third;@1"));
    EXPECT_THAT(profile.warnings, ElementsAre(HasSubstr("1 of its chunks are missing")));
}

TEST(Recording, GivesASoundProfileOrAnOffsetForAnyRecordsWithAValidChecksum) {
    std::mt19937 random(4);
    const std::string records = random_example(4).chunks[0].substr(sizeof(recording::ChunkHeader));
    for (int round = 0; round < 5000; ++round) {
        std::string damaged = records;
        for (int i = 0; i <= round % 4; ++i) {
            damaged.replace(random() % damaged.size(), 1, round % 7 == 0 ? 9 : 1, static_cast<char>(random()));
        }
        try {
            const Profile profile = read(header + recording::seal_chunk(1, 0, damaged));
            stacks_of(profile);
            for (size_t i = 1; i < profile.stacks.size(); ++i) ASSERT_LT(index_of(profile.stacks[i].caller), i);
        } catch (const Error& error) {
            ASSERT_THAT(error.what(), HasSubstr("test.pgr: the chunk at offset 32"));
        }
    }
}

TEST(Recording, RefusesNewerVersionsAndOtherFilesByName) {
    const test::TempDir folder;
    const auto expect_error = [&](std::string_view content, const std::string& message) {
        EXPECT_THAT([&] { load_profile(folder.write("file", content)); }, ThrowsMessage<Error>(HasSubstr(message)));
    };
    expect_error(recording::bytes_of(recording::FileHeader{.version = 99}), "version 99");
    expect_error(recording::bytes_of(recording::FileHeader{.size = 99}), "offset 12");
    expect_error("Dear diary\n", "not a perfgap recording");
    expect_error("", "is empty");
}

TEST(Recording, NamesTheModuleOfEachSample) {
    const recording::Frame kernel{"schedule", "", Kind::kernel}, libc{"memcpy", "libc.so.6", Kind::native};
    const auto in_jvm = [](std::string_view symbol) { return recording::Frame{symbol, "libjvm.so", Kind::native}; };
    const auto module_of = [](const std::vector<recording::Frame>& frames, Role role = Role::application) {
        Writer writer(1);
        add_sample(writer, frames, 1, role);
        const Profile profile = read(header + last_chunk(writer));
        return profile.names[profile.samples.at("cpu").at(0).module];
    };
    EXPECT_EQ(module_of({{"A.f", "", Kind::interpreted}}), modules::interpreter);
    EXPECT_EQ(module_of({{"A.f", "", Kind::inlined}}), modules::compiled);
    EXPECT_EQ(module_of({{"A.f"}, {"itable stub", "", Kind::stub}}), modules::stubs);
    EXPECT_EQ(module_of({{"A.f"}, libc}), "libc.so.6");
    EXPECT_EQ(module_of({libc}, Role::gc), modules::gc);
    EXPECT_EQ(module_of({libc}, Role::compiler), modules::compiler);
    EXPECT_EQ(module_of({libc, kernel}, Role::gc), modules::kernel);
    EXPECT_EQ(module_of({in_jvm("_ZN26VM_GenCollectForAllocation4doitEv"), libc}, Role::vm), modules::gc);
    EXPECT_EQ(module_of({{"f", recording::jvm_agent_file, Kind::native}, in_jvm("g"), kernel}), modules::profiler);
    EXPECT_EQ(module_of({}), modules::unknown);

    const auto in_openj9 = [](std::string_view library, std::string_view symbol = "f") {
        return recording::Frame{symbol, library, Kind::native};
    };
    for (const auto& [library, module] : {std::pair{"libj9vm29.so", "OpenJ9 VM"},
                                          {"libj9gc_full29.so", "GC"},
                                          {"libj9jit29.so", "VM stubs"},
                                          {"libjclse29.so", "class library natives"}}) {
        EXPECT_EQ(module_of({{"A.f"}, in_openj9(library)}), module);
    }
    EXPECT_EQ(module_of({in_openj9("libj9jit29.so")}, Role::compiler), modules::compiler);
    EXPECT_EQ(module_of({in_openj9("libj9vm29.so", "bytecodeLoopCompressed")}), modules::interpreter);
    EXPECT_EQ(module_of({in_openj9("libj9gc29.so", "_ZN12MM_Collector14garbageCollectEv"), libc}), modules::gc);
}

TEST(Recording, NamesNativeFunctionsAlikeInEveryBuild) {
    EXPECT_EQ(function_name("_ZN7Compile8OptimizeEv.cold"), "Compile::Optimize");
    EXPECT_EQ(function_name("_ZNK3Foo3barEPFviE"), "Foo::bar");
    EXPECT_EQ(function_name("_Z3maxIjET_S0_S0_"), "max<unsigned int>");
    EXPECT_EQ(function_name("_ZN3FooclEi"), "Foo::operator()");
    EXPECT_EQ(function_name("_ZN12_GLOBAL__N_13runEv"), "(anonymous namespace)::run");
    EXPECT_EQ(function_name("do_read.isra.0"), "do_read");
    EXPECT_EQ(function_name("memcpy@@GLIBC_2.14"), "memcpy");
    EXPECT_EQ(function_name("[libc.so.6]"), "[libc.so.6]");
    EXPECT_EQ(function_name("_Z"), "_Z");
}

TEST(Recording, InterpolatesCountersAndSumsThemOverProcesses) {
    Profile profile;
    profile.processes = {{.counters = {{100, {{"cpu", 1}}}, {200, {{"cpu", 3}, {"allocated", 8}}}}},
                         {.counters = {{150, {{"cpu", 10}}}}},
                         {}};
    EXPECT_EQ(counters_within(profile, {}), (Counters{{"allocated", 8}, {"cpu", 13}}));
    EXPECT_EQ(counters_within(profile, {125, 175}).at("cpu"), 11);
    EXPECT_EQ(counters_within(profile, {300, 400}).at("cpu"), 0);
}

}  // namespace
}  // namespace perfgap::profile
