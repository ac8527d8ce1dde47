// Any input may come in an archive, and files from real tools give those tools' own totals.

#include <gmock/gmock.h>

#include "support/shell.h"

namespace perfgap::test {
namespace {

using testing::HasSubstr;

// `pack FILE` writes it in each of the ways that `$packed` names.
constexpr const char* packing = R"sh(set -e
    packed='p.zip p.tar p.tgz p.tar.xz p.tar.zst p.xz p.bz2 p.zst nested.zip'
    pack() {
        echo notes >README; gzip -c $1 >inner.gz
        zip -q p.zip $1 README; zip -q nested.zip inner.gz
        for name in p.tar p.tgz p.tar.xz p.tar.zst; do tar -caf $name ./$1; done
        xz -c $1 >p.xz; bzip2 -c $1 >p.bz2; pzstd -q -c $1 >p.zst
    }
)sh";

TEST(Archives, HoldAProfileOrADump) {
    const Shell profile, dump;
    profile.write("stacks", "main;work 30\nmain;rest 12\n");
    const Outcome samples = profile.run(std::string(packing) + R"(pack stacks
        for name in $packed; do perfgap top $name --format json | jq .summary.samples; done | uniq -c)");
    EXPECT_THAT(samples.out, testing::MatchesRegex(" *9 42\n")) << samples.err;
    const Outcome objects = dump.run(std::string(packing) + R"(
        ruby -robjspace -e 'File.open("heap.json", "w") { |file| ObjectSpace.dump_all(output: file) }'
        head -n 2000 heap.json >small.json; pack small.json; seq 5000 >app.log; zip -q p.zip app.log
        for name in small.json $packed; do perfgap heap histogram $name --format csv | md5sum; done | uniq -c)");
    EXPECT_THAT(objects.out, testing::MatchesRegex(" *10 [0-9a-f]+ +-\n")) << objects.err;
}

TEST(Archives, OfSeveralFilesAreSeveralFiles) {
    const Shell shell;
    shell.run(R"(mkdir a b; for i in 1 2 3; do echo 10$i >a/$i.csv; echo 20$i >b/$i.csv
        echo "main;work 30$i" >a/$i.folded; echo "main;work 90$i" >b/$i.folded; done
        tar czf a.tgz a/*.csv; zip -q b.zip b/*.csv; tar cf a.tar a/*.folded; zip -q folded.zip b/*.folded)");
    const auto metric = shell.run("perfgap stats a.tgz b.zip --format json").json()["tables"]["metrics"][0];
    EXPECT_EQ(metric["n_a"], 3);
    EXPECT_EQ(metric["b"], 202);
    const auto diff = shell.run("perfgap diff a.tar folded.zip --work-a 1 --work-b 1 --format json").json();
    EXPECT_NEAR(find_row(diff, "symbols", "name", "work")["delta"].get<double>(), 600, 1);
    EXPECT_EQ(shell.run("perfgap top a.tar/a/2.folded --format json").json()["summary"]["samples"], 302);
    EXPECT_THAT(shell.run("tar c a/*.csv | head -c 2200 >cut.tar; perfgap stats cut.tar b.zip").err,
                HasSubstr("cut short"));
}

TEST(Archives, WhatIsNoProfileIsNamed) {
    const Shell shell;
    shell.write("gc.log", "[0.004s][info][gc] Using G1\n");
    for (const std::string command : {"top", "jit", "heap summary"})
        EXPECT_THAT(shell.run("perfgap " + command + " gc.log").err, HasSubstr("is a GC log"));
    EXPECT_THAT(shell.run(R"(printf 'JAVA PROFILE 1.0.2\0\0\0\0\10' >dump; perfgap top dump)").err,
                HasSubstr("is a heap dump"));
    EXPECT_THAT(shell.run("yes words | head -c 300000 >late; echo 'a;b 1' >>late; perfgap top late").err,
                HasSubstr("256 KiB"));
}

TEST(RealTools, RubysHarnessesGiveTheirOwnFigures) {
    const Shell shell;
    shell.write("both.rb", R"(require 'benchmark'; require 'benchmark/ips'; require 'json'
        $stdout.reopen('ips.txt')
        Benchmark.ips { |x| x.config(time: 0.1, warmup: 0.05); x.report('add') { 1 + 1 }; x.json!('ips.json') }
        $stdout.reopen('bm.txt')
        File.write('real', Benchmark.bmbm { |x| x.report('nap') { sleep 0.01 } }[0].real))");
    ASSERT_EQ(shell.run("ruby both.rb").exit_code, 0);
    const auto ips = shell.run("perfgap stats ips.txt ips.json --format json").json()["tables"]["metrics"][0];
    EXPECT_EQ(ips["benchmark"], "add");
    EXPECT_NEAR(ips["b"].get<double>() / shell.run("cat ips.json").json()[0]["ips"].get<double>(), 1, 1e-6);
    EXPECT_NEAR(ips["change_pct"].get<double>(), 0, 0.06);
    const auto wall = shell.run("perfgap stats bm.txt bm.txt --format json").json()["tables"]["metrics"][0];
    EXPECT_NEAR(wall["a"].get<double>(), shell.run("cat real").json().get<double>(), 1e-6);
}

}  // namespace
}  // namespace perfgap::test
