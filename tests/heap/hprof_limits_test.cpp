// Dumps that the JVM could not write whole.
#include <gmock/gmock.h>

#include <cstdlib>
#include <fstream>

#include "base/compression.h"
#include "heap/hprof_writer.h"
#include "heap/open.h"
#include "support/paths.h"

namespace perfgap::heap {

class UnfinishedHprof : public testing::Test {
protected:
    UnfinishedHprof() {
        setenv("XDG_CACHE_HOME", (folder / "cache").c_str(), 1);
        HprofWriter writer;
        for (uint64_t i = 0; i < 40; ++i) {
            if (i % 10 == 0) writer.end_segment();
            writer.add_primitive_array(0x100000 + i * 128, Type::int8, std::string(100, 'x'));
        }
        whole = writer.finish();
        size_t at = 31;
        for (; whole[at] != '\x2C'; at += record_at(at).size())
            (whole[at] == '\x1C' ? segments.emplace_back() : names) += record_at(at);
        names.insert(0, whole.substr(0, 31));
    }

    std::string record_at(size_t at) const {
        size_t length = 0;
        for (const char byte : whole.substr(at + 5, 4)) length = length << 8 | static_cast<uint8_t>(byte);
        return whole.substr(at, 9 + length);
    }

    static uint64_t byte_arrays(const Description& description) {
        const auto type = std::ranges::find(description.classes, "byte[]", &Class::name);
        return type == description.classes.end() ? 0 : type->objects;
    }

    const test::TempDir folder;
    const Progress silent = [](std::string_view, double) {};
    std::string whole, names;
    std::vector<std::string> segments;  // the classes, and then ten arrays in each
};

TEST_F(UnfinishedHprof, ThePiecesOfAKilledJvmAreOnePartialDump) {
    for (const bool compressed : {false, true}) {
        const auto write = [&](const std::string& name, const std::string& content) {
            return folder.write((compressed ? "z" : "a") + name, compressed ? gzip(content) : content);
        };
        const std::vector<std::string> files{write(".hprof", names + names.substr(31, 12)),
                                             write(".hprof.p0", segments[0] + segments[1] + segments[2].substr(0, 300)),
                                             write(".hprof.p2", segments[3]),
                                             write(".hprof.p10", segments[4].substr(0, 300))};
        write(".hprof.p1", "");
        for (const std::string& file : files) {
            const Description description = describe(file, silent);
            EXPECT_TRUE(description.partial);
            EXPECT_EQ(byte_arrays(description), 22U) << file;
        }
        EXPECT_EQ(byte_arrays(open_graph(files[0], silent).description()), 22U);
        write(".hprof.p10", segments[4]);
        EXPECT_EQ(byte_arrays(open_graph(files[0], silent).description()), 30U);
    }
}

TEST_F(UnfinishedHprof, WhatWasAlreadyJoinedCountsOnce) {
    folder.write("a.hprof.p1", segments[2] + segments[3]);
    const std::string dump =
        folder.write("a.hprof", names + segments[0] + segments[1] + segments[2] + segments[3].substr(0, 20));
    EXPECT_EQ(byte_arrays(describe(dump, silent)), 30U);
}

TEST_F(UnfinishedHprof, APieceAloneHasClassesWithoutNames) {
    const Description description = describe(folder.write("a.hprof.p0", segments[0] + segments[1]), silent);
    EXPECT_EQ(byte_arrays(description), 10U);
    EXPECT_THAT(description.warnings, testing::Contains(testing::HasSubstr("6 classes go by their addresses")));
}

TEST_F(UnfinishedHprof, AWholeDumpIgnoresPiecesThatAreLeftOver) {
    folder.write("a.hprof.p0", segments[1]);
    const Description description = describe(folder.write("a.hprof", whole), silent);
    EXPECT_FALSE(description.partial);
    EXPECT_EQ(byte_arrays(description), 40U);
}

TEST_F(UnfinishedHprof, AnArrayThatWasCutOffIsNamed) {
    const auto warnings_with = [&](uint32_t longs) {
        const auto bytes = [](uint32_t number) {
            return std::string{static_cast<char>(number >> 24), static_cast<char>(number >> 16),
                               static_cast<char>(number >> 8), static_cast<char>(number)};
        };
        const std::string dump =
            folder.write("a.hprof", names + segments[0] + '\x1C' + bytes(0) + bytes(18 + longs * 8) + '\x23' +
                                        bytes(1) + bytes(0) + bytes(0) + bytes(longs) + '\x0B');
        std::filesystem::resize_file(dump, std::filesystem::file_size(dump) + uint64_t{longs} * 8);  // a hole
        std::ofstream(dump, std::ios::app) << whole.substr(whole.size() - 9);
        return describe(dump, silent).warnings;
    };
    const auto says_so = testing::Contains(testing::HasSubstr("cut off at the 4 GiB that HPROF can hold: 1"));
    EXPECT_THAT(warnings_with((UINT32_MAX - 18) / 8), says_so);
    EXPECT_THAT(warnings_with(500'000'000), testing::Not(says_so));
}

}  // namespace perfgap::heap
