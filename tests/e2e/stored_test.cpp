// Files that earlier releases wrote, with the answers that those releases gave. Never record them again.

#include <gtest/gtest.h>

#include "support/shell.h"

namespace perfgap::test {
namespace {

TEST(Stored, Version1OpensWhole) {
    const Shell shell;
    ASSERT_EQ(shell.run("tar -xf '" + (source_dir() / "tests/stored/version-1.tar.zst").string() + "'").exit_code, 0);

    const auto cpu = shell.run("perfgap top recording.pgr --format json").json();
    EXPECT_EQ(cpu["summary"]["samples"], 22);
    EXPECT_EQ(find_row(cpu, "rows", "name", "Fixture.compute")["self"], 14);
    EXPECT_TRUE(cpu["warnings"].empty());
    const auto live = shell.run("perfgap top -e live recording.pgr --format json").json();
    EXPECT_EQ(find_row(live, "rows", "name", "Fixture.keep")["bytes"], 16881164);

    const auto report = shell.run("perfgap report runs --format json").json();
    EXPECT_NEAR(find_row(report, "metrics", "metric", "wall")["change_pct"].get<double>(), 21.745,
                0.001);  // of the means
    EXPECT_EQ(find_row(report, "symbols", "name", "Fixture.compute")["caller"], "Fixture.main");
}

TEST(Stored, Version2OpensWhole) {
    const Shell shell;
    ASSERT_EQ(shell.run("tar -xf '" + (source_dir() / "tests/stored/version-2.tar.zst").string() + "'").exit_code, 0);
    const auto read = [&](const std::string& words) { return shell.run("perfgap " + words + " --format json").json(); };

    const auto cpu = read("top jvm.pgr");
    EXPECT_EQ(cpu["summary"]["samples"], 83);
    EXPECT_EQ(find_row(cpu, "rows", "name", "Fixture.compute")["self"], 22);
    EXPECT_TRUE(cpu["warnings"].empty());
    EXPECT_EQ(find_row(read("top -e live jvm.pgr"), "rows", "name", "Fixture.keep")["bytes"], 18514825);
    EXPECT_EQ(read("jit jvm.pgr")["summary"]["compilations"], 17);

    EXPECT_EQ(find_row(read("top ruby.pgr"), "rows", "name", "[GC]")["self"], 8);
    EXPECT_EQ(find_row(read("top -e live ruby.pgr"), "rows", "name", "Object#keep")["bytes"], 8519680);
}

TEST(Stored, RunDirectoryVersion2OpensWhole) {
    const Shell shell;
    ASSERT_EQ(shell.run("tar -xf '" + (source_dir() / "tests/stored/runs-2.tar.zst").string() + "'").exit_code, 0);
    const auto report = shell.run("perfgap report runs --format json").json();
    EXPECT_EQ(find_row(report, "metrics", "metric", "wall")["n_b"], 2);
    EXPECT_EQ(find_row(report, "variants", "name", "B")["command"], "java -cp new Fixture ***1");
    EXPECT_EQ(find_row(report, "symbols", "name", "Fixture.compute")["caller"], "Fixture.main");
    EXPECT_TRUE(report["warnings"].empty());
}

// Its recording has the kinds of record that were added within version 2.
TEST(Stored, RunDirectoryVersion3OpensWhole) {
    const Shell shell;
    ASSERT_EQ(shell.run("tar -xf '" + (source_dir() / "tests/stored/runs-3.tar.zst").string() + "'").exit_code, 0);
    const auto read = [&](const std::string& words) { return shell.run("perfgap " + words + " --format json").json(); };

    const auto report = read("report runs");
    const auto score = find_row(report, "metrics", "benchmark", "shop.Till.pack");
    EXPECT_NEAR(score["change_pct"].get<double>(), 99.989, 0.001);
    EXPECT_NEAR(score["low_pct"].get<double>(), 99.535, 0.001);
    EXPECT_EQ(report["tables"]["causes"][0]["name"], "org.openjdk.jmh.runner.ForkedMain.measure");
    EXPECT_TRUE(report["warnings"].empty());

    const auto leaks = read("leaks memory.pgr");
    EXPECT_EQ(find_row(leaks, "sites", "kind", "direct")["bytes"], 33554432);
    EXPECT_EQ(find_row(leaks, "sites", "kind", "malloc")["bytes"], 12742216);
    EXPECT_NEAR(read("top -e wall memory.pgr")["summary"]["seconds"].get<double>(), 3.9645, 0.0001);
    EXPECT_EQ(find_row(read("memory memory.pgr"), "memory", "name", "mapped")["peak"], 35954688);
}

TEST(Stored, RunDirectoryVersion4OpensWhole) {
    const Shell shell;
    ASSERT_EQ(shell.run("tar -xf '" + (source_dir() / "tests/stored/runs-4.tar.zst").string() + "'").exit_code, 0);
    const auto report = shell.run("perfgap report runs --format json").json();
    const auto wall = find_row(report, "metrics", "metric", "wall");
    EXPECT_NEAR(wall["change_pct"].get<double>(), 25.653, 0.001);
    EXPECT_NEAR(wall["low_pct"].get<double>(), -27.250, 0.001);
    EXPECT_EQ(report["tables"]["launches"].size(), 10);
    EXPECT_FALSE(report["tables"]["modules"].empty());
}

}  // namespace
}  // namespace perfgap::test
