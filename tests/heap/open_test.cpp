#include "heap/open.h"

#include <gmock/gmock.h>
#include <re2/re2.h>

#include <cstdlib>
#include <fstream>
#include <thread>

#include "base/text.h"
#include "heap/class_names.h"
#include "heap/hprof_writer.h"
#include "heap/index/cache.h"
#include "support/shell.h"

namespace perfgap::heap {

class Opening : public testing::Test {
protected:
    Opening() { setenv("XDG_CACHE_HOME", (shell / "cache").c_str(), 1); }

    std::string write_dump(const std::string& name, uint64_t arrays) const {
        HprofWriter writer;
        for (uint64_t i = 1; i <= arrays; ++i)
            writer.add_primitive_array(0x100000 + i * 128, Type::int8, fmt::format("{:100}", i * i));
        return shell.write(name, writer.finish());
    }

    // Keeps its size and its date.
    static void zero_eight_bytes(const Path& file, size_t offset) {
        const auto date = last_write_time(file);
        std::fstream(file, std::ios::in | std::ios::out).seekp(offset).write("\0\0\0\0\0\0\0", 8);
        last_write_time(file, date);
    }

    test::Shell shell;
    std::vector<std::string> notices;
    Notice notice = [this](const std::string& line) { notices.push_back(line); };
    std::atomic<int> builds = 0;
    Progress progress = [this](std::string_view stage, double) { builds += stage == "finding dominators" ? 1 : 0; };
};

TEST_F(Opening, AnIndexIsBuiltOnceAndAgainWhenTheDumpOrTheIndexChanges) {
    const Path dump = write_dump("a.hprof", 5);
    {
        const std::jthread other([&] { open_graph(dump, progress); });
        EXPECT_EQ(open_graph(dump, progress).size(), 11U);
    }
    EXPECT_EQ(builds, 1);
    std::filesystem::resize_file(index_folder_for(dump) / columns::dominator, 4);
    EXPECT_EQ(open_graph(dump, progress).dominators.size(), 11U);
    write_dump("a.hprof", 6);
    EXPECT_EQ(open_graph(dump, progress).size(), 12U);
    EXPECT_EQ(builds, 3);
    EXPECT_EQ(list_indexes().size(), 1U);
    EXPECT_EQ(shell.run("find cache/perfgap/heap -perm /077").out, "");
}

TEST_F(Opening, AnIndexOutlivesChmodAndMvButNotAChangeOfContent) {
    const Path first = write_dump("a.hprof", 5), dump = shell / "b.hprof";
    open_graph(first, progress);
    shell.run("chmod 600 a.hprof; mv a.hprof b.hprof");
    EXPECT_EQ(trim({open_graph(dump, progress, notice).elements(10).data, 100}), "25");
    EXPECT_EQ(builds, 1);
    EXPECT_THAT(notices, testing::IsEmpty());
    zero_eight_bytes(dump, read_file(dump).find("      25"));
    open_graph(dump, progress);
    EXPECT_EQ(builds, 2);
}

TEST_F(Opening, ATornFileOfAnIndexIsNoticed) {
    write_dump("a", 50);
    shell.run("gzip a");
    const Path dump = shell / "a.gz";
    open_graph(dump, progress);
    for (const char* name : {"address", "bytes", "dominator", "facts", "plain", "seal"}) {
        const Path file = index_folder_for(dump) / name;
        const int before = builds;
        zero_eight_bytes(file, std::min<size_t>(read_file(file).find_first_not_of('\0'), file_size(file) - 8));
        EXPECT_EQ(open_graph(dump, progress, notice).size(), 56U);
        EXPECT_EQ(builds, before + 1) << name;
    }
    EXPECT_THAT(notices, testing::AllOf(testing::SizeIs(6), testing::Each(testing::HasSubstr("damaged"))));
}

TEST_F(Opening, AnyQueryRemovesTheIndexOfADeletedDump) {
    const Path kept = write_dump("kept", 5), deleted = write_dump("deleted", 5);
    open_graph(kept, progress);
    open_graph(deleted, progress);
    remove(deleted);
    describe(kept, progress, notice);
    EXPECT_THAT(notices, testing::ElementsAre(testing::ContainsRegex("Removed the index of .*deleted .*is gone")));
    EXPECT_EQ(list_indexes().size(), 1U);
}

TEST_F(Opening, CompressedDumpsGiveTheSameOrAPartialHeap) {
    write_dump("a", 30'000);
    shell.run(
        "gzip -k a; split -b 300k --filter gzip a >members.gz; zstd -q a; head -c -2000 members.gz >cut.gz; head -c "
        "-2000 a.zst >cut.zst;"
        "cp a.gz bad.gz; printf 'damage' | dd of=bad.gz bs=1 seek=5000 conv=notrunc; seq 1000 | gzip >other.gz");
    for (const char* name : {"a.gz", "members.gz", "a.zst"}) {
        const Graph graph = open_graph(shell / name, progress);
        EXPECT_EQ(graph.size(), 30'006U) << name;
        EXPECT_EQ(trim({graph.elements(30'005).data, 100}), "900000000") << name;
    }
    for (const char* name : {"cut.gz", "cut.zst"}) {
        EXPECT_TRUE(describe(shell / name, progress).partial) << name;
        EXPECT_GT(open_graph(shell / name, progress).size(), 20'000U) << name;
    }
    using testing::HasSubstr;
    EXPECT_THAT([&] { open_graph(shell / "bad.gz", progress); },
                testing::ThrowsMessage<Error>(HasSubstr("corrupt at offset")));
    EXPECT_THAT([&] { open_graph(shell / "other.gz", progress); },
                testing::ThrowsMessage<Error>(HasSubstr("not a heap dump")));
    EXPECT_EQ(list_indexes().size(), 5U);
}

TEST_F(Opening, EveryCorpusDumpOpensAndItsInstanceSizesAreThoseOfJmap) {
    const auto corpus = test::corpus_dir();
    if (!corpus) GTEST_SKIP() << "PERFGAP_CORPUS is not set";
    for (const auto& file : std::filesystem::directory_iterator(*corpus / "heap")) {
        if (file.path().string().find(".hprof") == std::string::npos) continue;
        EXPECT_FALSE(open_graph(file.path(), progress).description().partial) << file.path();
    }
    for (const auto& [dump, histogram] : std::map<std::string, std::string>{
             {"sun_jdk5_13_x32.hprof", "histogram_sun_jdk5_13_x32.txt"},
             {"sun_jdk6_18_x32.hprof", "histogram_sun_jdk6_18_x32.txt"},
             {"sun_jdk6_30_x64_compressedOops.hprof", "sun_jdk6_30_x64_compressedOops.notes.txt"},
             {"sun_jdk6_30_x64_nocompressedOops.hprof", "sun_jdk6_30_x64_nocompressedOops.notes.txt"}}) {
        const Description description = describe(*corpus / "heap" / dump, progress);
        const std::string text = read_file(*corpus / "heap" / histogram);
        const RE2 row(R"(\s*(?:\d+:)?\s+?(\d+)\s+(\d+)\s+(\S+)\s*)"), old_row(R"((\d+)\s+(\d+)\s+(\S+)\s*)");
        int compared = 0;
        for (const std::string_view line : split_lines(text)) {
            uint64_t objects = 0, bytes = 0;
            std::string name;
            if (!RE2::FullMatch(std::string(line), row, &objects, &bytes, &name) &&
                !RE2::FullMatch(std::string(line), old_row, &bytes, &objects, &name))
                continue;
            const auto type = std::ranges::find(description.classes, source_name(name), &Class::name);
            if (type == description.classes.end() || type->kind != ClassKind::instance) continue;
            EXPECT_EQ(type->instance_bytes, bytes / objects) << dump << " " << name;
            ++compared;
        }
        EXPECT_GT(compared, 50) << dump;
    }
}

TEST(ClassNames, AnySpellingBecomesTheOneInSource) {
    EXPECT_EQ(source_name("java/util/HashMap$Node"), "java.util.HashMap$Node");
    EXPECT_EQ(source_name("[[B"), "byte[][]");
    EXPECT_EQ(source_name("[Ljava.lang.Object;"), "java.lang.Object[]");
    EXPECT_EQ(source_name("a/B$$Lambda+0x0800"), "a.B$$Lambda/0x0800");
    EXPECT_EQ(source_name("B"), "B");
}

}  // namespace perfgap::heap
