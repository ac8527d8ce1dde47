#include <fmt/format.h>
#include <gmock/gmock.h>
#include <re2/re2.h>

#include <cmath>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <random>

#include "base/compression.h"
#include "base/error.h"
#include "base/input.h"
#include "base/text.h"
#include "profile/formats/builder.h"
#include "profile/formats/jfr/jfr_output.h"
#include "profile/formats/jfr/jfr_stream.h"
#include "profile/formats/pprof/pprof_schema.h"
#include "profile/formats/writers.h"
#include "profile/load.h"
#include "profile/profile_bytes.h"
#include "profile/views/filter.h"
#include "profile/views/flat.h"
#include "profile/views/tally.h"
#include "support/shell.h"

namespace perfgap::profile {
namespace {

Profile random_profile(uint64_t seed, int samples = 60) {
    std::mt19937_64 random(seed);
    Builder builder("app");
    for (int i = 0; i < samples; ++i) {
        StackId stack = StackId::empty;
        for (uint64_t depth = 1 + random() % 6; depth > 0; --depth) {
            stack = builder.call(stack, random() % 4 == 0 ? builder.frame(fmt::format("ns::f{}", random() % 3),
                                                                          FrameKind::native, "libx.so")
                                                          : builder.frame(fmt::format("a.Größe$B.m{}", random() % 4),
                                                                          FrameKind::compiled, "", random() % 90));
        }
        const auto count = static_cast<uint32_t>(1 + random() % 3);
        const Sample sample{.time = 1'000'000'000 + i * 1'000'000L,
                            .weight = 0.01 * count,
                            .count = count,
                            .thread = builder.thread(i % 2 == 0 ? "even" : "odd"),
                            .stack = stack};
        builder.profile.samples["cpu"].push_back(sample);
        builder.profile.samples["alloc"].emplace_back(sample).weight = static_cast<double>(1 + random() % 100'000);
    }
    return builder.finish();
}

}  // namespace

TEST(Formats, WhatIsWrittenReadsBackTheSame) {
    for (uint64_t seed = 0; seed < 10; ++seed) {
        const Profile original = random_profile(seed);
        std::vector<std::string> warnings;
        for (const std::string& bytes : {write_pprof(original, "cpu"), write_jfr(original, warnings)}) {
            const Profile copy = load_bytes(bytes);
            EXPECT_EQ(as_collapsed(copy), as_collapsed(original));
            EXPECT_EQ(as_collapsed(copy, "alloc"), as_collapsed(original, "alloc"));
            EXPECT_NEAR(tally_of(copy.samples.at("cpu")).weight, tally_of(original.samples.at("cpu")).weight, 1e-6);
        }
        EXPECT_EQ(as_collapsed(load_bytes(gzip(write_collapsed(original, "cpu")))), as_collapsed(original));
        const auto speedscope = nlohmann::json::parse(write_speedscope(original, "cpu"))["profiles"][0];
        EXPECT_EQ(speedscope["samples"].size(), speedscope["weights"].size());
        EXPECT_NEAR(speedscope["endValue"].get<double>(), tally_of(original.samples.at("cpu")).weight, 1e-9);
    }
}

TEST(Formats, PprofKeepsTheSampleCountsOfEveryEvent) {
    const Profile counted = load_bytes(write_pprof(load_bytes("a;b 5\na;c 9\n"), "cpu"));
    EXPECT_EQ(as_collapsed(counted), "a;b 5|a;c 9");
    EXPECT_EQ(tally_of(counted.samples.at("cpu")).samples, 14);

    Profile original = random_profile(1);
    original.samples["wall"] = original.samples["cpu"];
    const Profile copy = load_bytes(write_pprof(original, "wall"));
    EXPECT_EQ(as_collapsed(copy, "wall"), as_collapsed(original, "wall"));
    EXPECT_EQ(copy.samples.size(), original.samples.size());
}

TEST(Formats, PprofDropsTheFramesThatItsPatternNames) {
    std::string bytes(
        Input("", write_pprof(load_bytes("new;a;new;lock 5\na;newest;b 9\na;renew 2\n"), "cpu"), 1 << 20).bytes());
    int64_t strings = 0;
    for (protozero::pbf_reader reader(bytes); reader.next(pprof::in_profile::string); reader.skip()) ++strings;
    protozero::pbf_writer more(bytes);
    more.add_string(pprof::in_profile::string, "new.*");
    more.add_string(pprof::in_profile::string, ".*est");
    more.add_int64(pprof::in_profile::drop_frames, strings);
    more.add_int64(pprof::in_profile::keep_frames, strings + 1);
    EXPECT_EQ(as_collapsed(load_bytes(bytes)), "a;newest;b 9|a;renew 2|new;a 5");
}

TEST(Formats, JfrSamplesWeighThePeriodOfTheirTime) {
    const Profile early = random_profile(2);
    Profile late = random_profile(2);
    for (auto& [event, samples] : late.samples) {
        for (Sample& sample : samples) {
            sample.time += 1'000'000'000;
            sample.weight *= 2;
        }
    }
    std::vector<std::string> warnings;
    const Profile both = load_bytes(write_jfr(early, warnings) + write_jfr(late, warnings));
    EXPECT_NEAR(tally_of(both.samples.at("cpu")).weight, 3 * tally_of(early.samples.at("cpu")).weight, 1e-6);
}

TEST(Formats, LargeFilesReadTheSameOnSeveralThreads) {
    const Profile original = random_profile(1, 3000);
    std::vector<std::string> warnings;
    EXPECT_EQ(as_collapsed(load_bytes(write_jfr(original, warnings))), as_collapsed(original));

    const std::string long_name(1000, 'f');
    std::string text;
    for (int line = 0; line < 3000; ++line)
        text += fmt::format("[t tid={}];{};g{} 1\r\n", line / 1000, long_name, line % 2);
    const Profile profile = load_bytes(text + "noise\nmore noise\n");
    EXPECT_EQ(as_collapsed(profile), fmt::format("{0};g0 1500|{0};g1 1500", long_name));
    EXPECT_EQ(profile.thread(profile.samples.at("cpu").back().thread).tid, 2);
    EXPECT_THAT(profile.warnings, testing::ElementsAre(testing::ContainsRegex("2 lines .* line 3001")));
    EXPECT_THAT([&] { load_bytes(text + "f 1e14"); }, testing::ThrowsMessage<Error>(testing::HasSubstr("line 3001")));
}

TEST(Formats, SourceLinesAreKeptOnlyIfWanted) {
    const Profile original = random_profile(4);
    const auto rows = [](const Profile& profile, Grouping grouping) {
        std::map<std::string, int64_t> totals;
        for (const FlatRow& row : flat_table(profile, profile.samples.at("cpu"), grouping))
            totals[row.name] = row.total.samples;
        return totals;
    };
    std::vector<std::string> warnings;
    for (const std::string& bytes : {write_pprof(original, "cpu"), write_jfr(original, warnings)}) {
        EXPECT_EQ(rows(load_bytes(bytes), Grouping::line), rows(original, Grouping::line));
        const Profile merged = read_profile(Input("profile", bytes, 1 << 30), Lines::not_needed);
        EXPECT_EQ(rows(merged, Grouping::line), rows(original, Grouping::symbol));
    }
}

TEST(Formats, DamagedBinaryFilesGiveDataOrAnError) {
    std::vector<std::string> warnings;
    const std::string packed = write_pprof(random_profile(1), "cpu"), pprof(Input("pprof", packed, 1 << 20).bytes());
    std::mt19937_64 random(3);
    for (const std::string& whole : {pprof, write_jfr(random_profile(1), warnings)}) {
        int refused = 0, read = 0;
        for (int round = 0; round < 600; ++round) {
            std::string bytes = round % 4 == 0 ? whole.substr(0, 1 + random() % whole.size()) : whole;
            for (uint64_t flips = random() % 4; flips > 0; --flips)
                bytes[random() % bytes.size()] = static_cast<char>(random());
            try {
                as_collapsed(load_bytes(bytes));
                ++read;
            } catch (const Error&) {
                ++refused;
            }
        }
        EXPECT_GT(refused, 50);
        EXPECT_GT(read, 50);
    }
}

TEST(Formats, AJfrFileCutInItsSecondChunkKeepsTheFirst) {
    std::vector<std::string> warnings;
    const std::string chunk = write_jfr(random_profile(2), warnings);
    const int64_t samples = tally_of(random_profile(2).samples.at("cpu")).samples;
    EXPECT_EQ(tally_of(load_bytes(chunk + chunk).samples.at("cpu")).samples, 2 * samples);
    const Profile cut = load_bytes(chunk + chunk.substr(0, chunk.size() / 2));
    EXPECT_EQ(tally_of(cut.samples.at("cpu")).samples, samples);
    EXPECT_THAT(cut.warnings, testing::ElementsAre(testing::HasSubstr("cut short")));
}

TEST(Formats, JfrChunksKeepTheirOrderAroundADamagedOne) {
    std::vector<std::string> warnings;
    std::string file;
    std::vector<std::string> expected;
    const auto add_leaves = [](const Profile& profile, std::vector<std::string>& leaves) {
        for (const Sample& sample : profile.samples.at("cpu")) {
            const bool is_empty = sample.stack == StackId::empty;
            leaves.push_back(is_empty ? "" : profile.names[profile.frame(profile.node(sample.stack).frame).symbol]);
        }
    };
    for (int seed = 0; seed < 40; ++seed) {
        std::string chunk = write_jfr(random_profile(seed), warnings);
        if (seed == 17) {
            chunk[68] = 0;  // the size of its first event
        } else {
            add_leaves(load_bytes(chunk), expected);
        }
        file += chunk;
    }
    const Profile profile = load_bytes(file);
    std::vector<std::string> leaves;
    add_leaves(profile, leaves);
    EXPECT_EQ(leaves, expected);
    EXPECT_THAT(profile.warnings, testing::ElementsAre(testing::HasSubstr("are lost")));
}

TEST(Formats, JfrNumbersOfEveryLengthAreReadAndSkipped) {
    std::mt19937_64 random(1);
    for (const int least_shift : {0, 0, 0, 20, 50, 57}) {
        jfr::Output out;
        std::vector<std::pair<uint64_t, size_t>> values_and_ends;
        for (int i = 0; i < 300; ++i) {
            const uint64_t value = random() >> (least_shift + random() % (64 - least_shift));
            values_and_ends.emplace_back(value, out.number(value).bytes.size());
        }
        const jfr::Stream whole{out.bytes.data(), out.bytes.data() + out.bytes.size()};
        jfr::Stream read = whole;
        for (size_t i = 0; i < values_and_ends.size(); ++i) {
            jfr::Stream skipped = whole;
            skipped.skip_numbers(i + 1);
            ASSERT_EQ(skipped.at - whole.at, values_and_ends[i].second);
            ASSERT_EQ(read.number(), values_and_ends[i].first);
        }
        EXPECT_THROW(read.number(), jfr::Damage);
        EXPECT_THROW(jfr::Stream(whole).skip_numbers(values_and_ends.size() + 1), jfr::Damage);
    }
}

TEST(Formats, CollapsedStacksReadTheSameHoweverTheyWereSaved) {
    for (const char* text :
         {"java/lang/Thread.run_[j];a/B.c_[i] 3\njava/lang/Thread.run_[j];a/B.cd 2\n",
          "\xEF\xBB\xBFjava.lang.Thread.run;a.B.c "
          "1\r\n\r\njava.lang.Thread.run;a.B.cd\t2\r\njava.lang.Thread.run;a.B.c 2",
          "[main tid=7];java.lang.Thread.run;a.B.c 3\r[main tid=7];java.lang.Thread.run;a.B.cd 2.0\r"}) {
        const Profile profile = load_bytes(text);
        EXPECT_EQ(as_collapsed(profile), "java.lang.Thread.run;a.B.c 3|java.lang.Thread.run;a.B.cd 2") << text;
        EXPECT_TRUE(profile.warnings.empty());
    }
    EXPECT_THAT(load_bytes("a;b 1\nnoise\n").warnings, testing::ElementsAre(testing::HasSubstr("line 2")));
    EXPECT_EQ(as_collapsed(load_bytes("github.com/x/y.Conn.read;net/http.(*conn).serve 1\n")),
              "github.com/x/y.Conn.read;net/http.(*conn).serve 1");
}

TEST(Formats, PerfScriptTakesNamesFromTheMapBesideIt) {
    const test::TempDir folder;
    folder.write("perf-7.map", "1000 100 La/Old;::gone\n1000 80 La/B;::outer->La/B;::inner\n");
    const Profile profile = load_profile(folder.write(
        "out",
        "my app 7/8 [001] 5.5: 2000000 cpu-clock:u: \n\tffffffff81000010 schedule+0x1 ([kernel.kallsyms])\n"
        "\t1010 [unknown] (/tmp/perf-7.map)\n\t643 _Z4betav+0x4 (/bin/app)\n\n"
        "my app 7/8 [001] 5.6: 1000000 cpu-clock:u:  700 main+0x2 (/bin/app)\n"));
    EXPECT_EQ(as_collapsed(profile), "beta;a.B.outer;a.B.inner;schedule 1|main 1");
    EXPECT_DOUBLE_EQ(tally_of(profile.samples.at("cpu")).weight, 0.003);
    EXPECT_EQ(profile.names[profile.samples.at("cpu")[0].module], "kernel");
}

TEST(Formats, PerfScriptKeepsThePeriodAfterTheLetterOfTheMode) {
    const Profile profile = load_bytes(
        "app  7 K      2.5:     500000 cpu-clock: \n\tffffffff81000010 schedule+0x1 ([kernel.kallsyms])\n\n"
        "app  7 U      2.6:     250000 cpu-clock: \n\t700 main+0x2 (/bin/app)\n");
    EXPECT_DOUBLE_EQ(tally_of(profile.samples.at("cpu")).weight, 0.00075);
    EXPECT_EQ(profile.threads.at(index_of(profile.samples.at("cpu")[1].thread)).tid, 7);
}

TEST(Formats, PerfsInlinedFunctionsLieInTheObjectOfTheirHost) {
    const Profile profile = load_bytes(
        "app 7 1.0: 1 cycles:\n\t44 inner+0x1b (inlined)\n\t44 outer+0x1b (/bin/app)\n\n"
        "app 7 2.0: 1 cycles:\n\t44 inner+0x1b\n  s.c:1 (inlined)\n\t44 outer+0x1b (/bin/app)\n  s.c:2\n\n"
        "app 7 3.0: 1 cycles:\n\t90 copy+0x4 (inlined)\n\t44 outer+0x1b (/bin/app)\n");
    EXPECT_EQ(as_collapsed(profile), "outer;copy 1|outer;inner 2");
    std::vector<std::string> found;
    for (const Sample& sample : profile.samples.at("cpu")) found.push_back(profile.names[sample.module]);
    EXPECT_THAT(found, testing::ElementsAre("app", "app", modules::unknown));
    EXPECT_TRUE(profile.warnings.empty());
}

TEST(Formats, PerfsCyclesAddUpOverAllKindsOfCores) {
    for (const char* text : {"app 7 1.0: 1 cpu_atom/cycles/P: 10 f (/bin/app)\n"
                             "app 7 2.0: 9 cpu_core/cycles/P: 20 g (/bin/app)\n",
                             "# Samples: 1 of event 'cpu_atom/cycles:Pu/'\n 100.00%  app  app  [.] f\n"
                             "# Samples: 9 of event 'cpu_core/cycles:Pu/'\n 100.00%  app  app  [.] g\n"}) {
        EXPECT_EQ(as_collapsed(load_bytes(text)), "f 1|g 9") << text;
    }
}

TEST(Formats, KotlinsMethodNamesMayHoldHyphens) {
    for (const char* text : {"a/B.box-impl_[j] 1\n", "app 7 1.0: 1 cycles: 10 a.B a.B.box-impl(long) (/perf-7.map)\n",
                             "app 7 1.0: 1 cycles: 10 La/B;::box-impl (/perf-7.map)\n"}) {
        EXPECT_EQ(as_collapsed(load_bytes(text)), "a.B.box-impl 1") << text;
    }
}

TEST(Formats, PerfReportGivesSelfCosts) {
    EXPECT_EQ(as_collapsed(load_bytes(
                  "# Samples: 2K of event 'cycles:P'\n# Children Self Command Shared Object Symbol\n"
                  "  90.00%  60,00%  C2 Compiler  libjvm.so  [.] Compile::Optimize\n      |\n      ---start_thread\n"
                  "  40.00%  40.00%  java  [JIT] tid 7  [.] int a.B.c(int)\n")),
              "Compile::Optimize 1200|a.B.c 800");
}

TEST(Formats, TextIsRecognisedWithAnyLineEnding) {
    const std::vector<std::string> tprof{"PID 9 90.0 java_1a", " MOD 9 90.0 /lib/libx.so", "  SYM 9 90.0 f", ""},
        script{"app 7 cycles:", "\t10 f (/bin/app)", ""};
    for (const char* ending : {"\n", "\r\n", "\r"}) {
        EXPECT_EQ(as_collapsed(load_bytes(fmt::format("{}", fmt::join(tprof, ending)))), "f 9");
        EXPECT_EQ(as_collapsed(load_bytes(fmt::format("{}", fmt::join(script, ending)))), "f 1");
    }
}

TEST(Formats, ADecompressionBombIsRefused) {
    const test::Shell shell;
    shell.run("head -c 300M /dev/zero | zstd -q >bomb");
    EXPECT_THAT([&] { load_profile(shell / "bomb"); },
                testing::ThrowsMessage<Error>(testing::HasSubstr("expands to more than")));
}

TEST(Filter, KeepsSamplesByThreadTimeAndFrame) {
    const auto kept = [](const Filter& filter) {
        Profile profile = load_bytes(
            "a 1 1.0: cpu-clock:\n\t1 f (x)\n\t2 A$B.main (x)\n\nb 2 2.0: cpu-clock:\n\t3 g (x)\n\t2 A$B.main (x)\n\na "
            "1 3.0: cpu-clock:\n\t4 h (x)\n");
        apply_filter(filter, profile);
        return as_collapsed(profile);
    };
    EXPECT_EQ(kept({.thread = "^b"}), "A$B.main;g 1");
    EXPECT_EQ(kept({.from = 1.5}), "h 1");
    EXPECT_EQ(kept({.to = 1}), "A$B.main;f 1");
    EXPECT_EQ(kept({.include = {"A$B.main"}, .exclude = {"^f$"}}), "A$B.main;g 1");
    EXPECT_THROW(kept({.include = {"("}}), UsageError);
}

// The manifest quotes the JDK's `jfr summary`, and the sums of pprof and collapsed files.
TEST(Formats, CorpusFilesHaveTheTotalsInTheManifest) {
    const auto corpus = test::corpus_dir();
    if (!corpus) GTEST_SKIP() << "PERFGAP_CORPUS is not set";
    const std::string manifest = read_file(*corpus / "MANIFEST.tsv");
    int checked = 0;
    for (const std::string_view row : split_lines(manifest)) {
        const auto cells = split(row, '\t');
        const std::string file(cells[0]);
        // `jfr summary` mixes up the type ids of chunks from different writers. The first match counts, so these counts
        // from `jfr print` and from the file's published collapsed stacks go in front.
        std::string facts = file.ends_with("tck-test.jfr") ? "jdk.ExecutionSample=14202 NativeMethodSample=0 " : "";
        if (file.ends_with("type-zero.jfr.gz")) facts = "jdk.ExecutionSample=996 ";
        facts += cells[5];
        if (!RE2::PartialMatch(file, "^(jfr|pprof|collapsed|perf-script)/")) continue;
        if (facts.find("format 0.9") != std::string::npos) {
            EXPECT_THAT([&] { load_profile(*corpus / file); },
                        testing::ThrowsMessage<Error>(testing::HasSubstr("format 0.9")));
            continue;
        }
        Profile profile = load_profile(*corpus / file);
        const auto total = [&](const char* event) { return tally_of(profile.samples[event]); };
        const auto expect = [&](const std::string& pattern, std::initializer_list<double> any_of) {
            if (double expected = 0; RE2::PartialMatch(facts, pattern + R"(=(\d+))", &expected)) {
                EXPECT_THAT(any_of, testing::Contains(testing::DoubleNear(expected, expected * 1e-9)))
                    << file << " " << pattern;
                ++checked;
            }
        };
        // async-profiler writes wall-clock samples as execution samples too, alone or beside those of its CPU timer.
        const double cpu = total("cpu").samples, wall = total("wall").samples;
        expect(R"(jdk\.ExecutionSample)", {cpu, wall, cpu + wall});
        expect("NativeMethodSample", {static_cast<double>(total("native").samples)});
        expect("ObjectAllocationSample",
               {static_cast<double>(total("alloc").samples), static_cast<double>(total("alloc-sample").samples)});
        expect(R"(jdk\.Compilation)", {static_cast<double>(total("compile").samples)});
        expect("(?: sum|samples?/count)", {cpu, wall});
        expect("(?:cpu|cpu-time)/nanoseconds", {total("cpu").weight * 1e9});
        expect("alloc_space/bytes", {total("alloc").weight});
        expect("inuse_space/bytes", {total("live").weight});
    }
    EXPECT_GT(checked, 60);
}

}  // namespace perfgap::profile
