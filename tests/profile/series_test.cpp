#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "profile/formats/recording.h"
#include "profile/load.h"
#include "recording/glossary.h"

namespace perfgap::profile {
namespace {

class Series : public testing::Test {
protected:
    Series() { writer.begin_series(1); }

    void end_chunk(int64_t time) { parts.back() += writer.take_chunk(time); }
    void rotate(int64_t time, std::span<recording::Pick> followed = {}) {
        writer.status(2, true);
        end_chunk(time);
        recording::Glossary glossary(writer.forget());
        writer.begin_part(writer.part() + 1, time);
        for (recording::Pick& pick : followed) glossary.carry(pick, writer);
        parts.push_back(file_header);
        end_chunk(time);
    }
    Profile read_parts(const std::vector<size_t>& which) const {
        std::vector<RecordingFile> files;
        files.reserve(which.size());
        for (const size_t i : which) files.push_back({parts[i], "part"});
        return read_recordings(files);
    }

    const std::string file_header{recording::bytes_of(recording::FileHeader{})};
    recording::Writer writer{7};
    std::vector<std::string> parts{file_header};
};

TEST_F(Series, EachPartRepeatsTheContextAndCountsFromItsStart) {
    writer.property("name", "App");
    writer.flag("UseG1GC", "true");
    writer.warning("no exceptions");
    writer.code({.time = 1, .address = 0x100, .size = 16, .symbol = "A.stays", .compile_id = 1, .signature = "()V"});
    writer.code({.time = 2, .address = 0x200, .size = 16, .symbol = "A.goes", .compile_id = 2});
    writer.retirements(5, {1});
    writer.counter("collections", 3);
    rotate(10);
    writer.code({.time = 15, .address = 0x200});
    writer.counter("collections", 8);
    rotate(20);
    writer.counter("collections", 15);
    rotate(30);

    const Profile third = read_parts({2});
    EXPECT_EQ(third.processes.at(0).name, "App");
    EXPECT_EQ(third.processes.at(0).runtime.flags.at("UseG1GC"), "true");
    EXPECT_THAT(third.warnings, testing::Contains(testing::HasSubstr("no exceptions")));
    EXPECT_EQ(counters_within(third, {}).at("collections"), 7);
    ASSERT_EQ(third.code.size(), 1);
    EXPECT_EQ(std::tuple(third.names[third.code[0].signature], third.code[0].loaded, third.code[0].retired),
              std::tuple("()V", 1, 20));

    const Profile all = read_parts({2, 0, 1});
    ASSERT_EQ(all.processes.size(), 1);
    EXPECT_EQ(all.processes[0].lost_samples, 6);
    EXPECT_EQ(all.warnings.size(), 2);
    EXPECT_EQ(counters_within(all, {}).at("collections"), 15);
    ASSERT_EQ(all.code.size(), 2);
    EXPECT_EQ(std::tuple(all.code[0].retired, all.code[0].unloaded, all.code[1].unloaded),
              std::tuple(5, CodeRange().unloaded, 15));

    const Profile with_gap = read_parts({0, 2});
    EXPECT_EQ(counters_within(with_gap, {}).at("collections"), 10);
    EXPECT_EQ(with_gap.code.at(1).unloaded, 10);
    EXPECT_THAT(with_gap.warnings, testing::Contains(testing::HasSubstr("not among those given")));
}

TEST_F(Series, FollowedObjectsKeepTheirStacksThroughManyParts) {
    std::mt19937 random(11);
    std::vector<recording::Pick> followed;
    std::vector<std::string> expected;
    for (int part = 0; part < 6; ++part) {
        for (int i = 0; i < 50; ++i) {
            const std::string thread = "t" + std::to_string(random() % 5), type = "T" + std::to_string(random() % 9);
            recording::Pick& pick = followed.emplace_back(recording::Pick{
                .thread = writer.thread(1, thread, recording::ThreadRole::application), .type = writer.string(type)});
            std::string& text = expected.emplace_back(thread + type);
            for (size_t depth = random() % 8; depth > 0; --depth) {
                const std::string symbol = "m" + std::to_string(random() % 3);
                const auto line = static_cast<uint32_t>(random() % 2);
                pick.node = writer.node(pick.node, writer.frame({.symbol = symbol, .line = line}));
                text.insert(0, symbol + std::to_string(line));
            }
        }
        rotate(part, followed);
    }
    writer.snapshot({.time = 9});
    for (const recording::Pick& pick : followed) writer.pick(recording::Event::live, pick);
    end_chunk(9);

    const Profile last = read_parts({6});
    std::vector<std::string> found;
    for (const Sample& sample : last.samples.at("live")) {
        std::string& text = found.emplace_back();
        for (StackId at = sample.stack; at != StackId::empty; at = last.node(at).caller) {
            const Frame& frame = last.frame(last.node(at).frame);
            text += last.names[frame.symbol] + std::to_string(frame.line);
        }
        text += last.names[last.thread(sample.thread).name] + last.names[sample.type];
    }
    EXPECT_EQ(found, expected);
    EXPECT_EQ(read_parts({0, 1, 2, 3, 4, 5, 6}).threads.size(), 5);
}

}  // namespace
}  // namespace perfgap::profile
