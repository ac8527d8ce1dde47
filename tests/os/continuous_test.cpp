#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <random>

#include "base/error.h"
#include "os/agent.h"
#include "os/continuous/continuous_recording.h"
#include "recording/encoding.h"
#include "support/paths.h"

namespace perfgap::os {
namespace {

namespace fs = std::filesystem;

class Rotating : public testing::Test {
protected:
    void start(const Rotation& rules) {
        recording.emplace(folder / "app.pgr", rules);
        recording->take_from(create_recording(elsewhere / "spool", header));
        agent = Descriptor(open((elsewhere / "spool").c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    }
    void write(std::string_view bytes) const { write_all(agent.get(), bytes, "spool"); }
    static std::string chunk(uint64_t process, uint32_t part, uint32_t sequence, size_t size = 10) {
        return recording::seal_chunk(process, sequence, std::string(size, 'x'), part);
    }
    std::string content(size_t file) const {
        return read_file(recording->files().paths().at(file)).substr(header.size());
    }

    const std::string header = recording_header({.series = 1});
    test::TempDir folder, elsewhere;
    std::optional<ContinuousRecording> recording;
    Descriptor agent;
};

TEST_F(Rotating, FinishesAFileOnceItsWritersHaveMovedOnAndKeepsLateChunks) {
    start({.seconds = 60});
    const auto first_is_finished = [&] { return recording->files().paths().at(0).extension() == ".pgr"; };
    write(chunk(1, 1, 0) + chunk(2, 1, 0));
    recording->collect(0);
    recording->collect(60);
    write(chunk(1, 1, 1) + chunk(1, 2, 0));
    recording->collect(65);
    EXPECT_FALSE(first_is_finished());
    recording->collect(75);
    EXPECT_TRUE(first_is_finished());
    write(chunk(2, 1, 1) + chunk(2, 2, 0));
    recording->collect(76);
    EXPECT_EQ(content(0), chunk(1, 1, 0) + chunk(2, 1, 0) + chunk(1, 1, 1) + chunk(2, 1, 1));
    EXPECT_EQ(content(1), chunk(1, 2, 0) + chunk(2, 2, 0));
}

TEST_F(Rotating, LosesNoByteHoweverTheWritesAreCutAndEmptiesTheSpool) {
    start({});
    std::mt19937 random(4);
    std::string all;
    for (uint32_t i = 0; i < 200; ++i) all += chunk(1, 1, i, random() % 20'000).substr(0, i == 50 ? 40 : SIZE_MAX);
    for (size_t at = 0, size = 0; at < all.size(); at += size) {
        write(all.substr(at, size = random() % 30'000));
        recording->collect(0);
    }
    EXPECT_TRUE(content(0) == all);
    struct stat spool{};
    fstat(agent.get(), &spool);
    EXPECT_LT(spool.st_blocks * 512, all.size() / 4);
}

TEST_F(Rotating, DeletesOnlyItsOwnOldestFiles) {
    RotatedFiles files(folder / "app.pgr", 1000);
    for (uint32_t part = 1; part <= 5; ++part) {
        files.create(part, std::string(200, 'x'));
        files.finish(part);
    }
    const std::vector<Path> paths = files.paths();
    fs::remove(paths[0]);
    write_file(paths[0], "someone else's");
    fs::rename(paths[3], elsewhere / "shipped");
    files.create(6, std::string(400, 'x'));
    EXPECT_EQ(files.deleted(), 0);
    files.append(6, "x");
    EXPECT_EQ(read_file(paths[0]), "someone else's");
    EXPECT_THAT(files.paths(), testing::ElementsAre(paths[2], paths[4], testing::_));
    EXPECT_EQ(files.bytes(), 801);
    EXPECT_THROW(files.append(6, std::string(600, 'x')), Error);
    EXPECT_EQ(fs::file_size(files.paths().back()), 401);
    EXPECT_EQ(files.paths().size(), 3) << "nothing is deleted in vain";
}

TEST_F(Rotating, BeginsAnotherFileIfTheCurrentOneIsTakenAway) {
    start({});
    write(chunk(1, 1, 0));
    recording->collect(0);
    fs::remove(recording->files().paths().at(0));
    write(chunk(1, 1, 1));
    recording->collect(1);
    write(chunk(1, 2, 0));
    recording->collect(2);
    EXPECT_EQ(content(0), chunk(1, 2, 0));
}

}  // namespace
}  // namespace perfgap::os
