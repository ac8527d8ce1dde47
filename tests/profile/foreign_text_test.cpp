#include <gmock/gmock.h>

#include <protozero/pbf_writer.hpp>
#include <random>

#include "base/error.h"
#include "profile/formats/pprof/pprof_schema.h"
#include "profile/matching.h"
#include "profile/profile_bytes.h"
#include "profile/views/flat.h"
#include "profile/views/neighbours.h"

namespace perfgap::profile::foreign_text_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

SampleTally cpu_of(const Profile& profile) { return tally_of(profile.samples.at("cpu")); }

// Those with weight of their own, in the table's order.
std::vector<std::string> rows_of(std::string_view text, Grouping grouping = Grouping::symbol) {
    const Profile profile = load_bytes(text);
    std::vector<std::string> rows;
    for (const FlatRow& row : flat_table(profile, profile.samples.at("cpu"), grouping)) {
        if (!row.self.empty()) rows.push_back(fmt::format("{} {:.0f}", row.name, row.self.weight));
    }
    return rows;
}

// 300 stacks, of which most have few samples. Returns how many there are in all.
template <typename Weigh>
int64_t write_stacks(std::string& text, std::mt19937& random, Weigh weight_of_sample) {
    int64_t all = 0;
    for (int stack = 1; stack <= 300; ++stack) {
        int64_t weight = 0;
        for (int samples = 1 + std::poisson_distribution(3000.0 / stack / stack)(random); samples > 0; --samples, ++all)
            weight += weight_of_sample();
        text += fmt::format("main;f{} {}\n", stack, weight);
    }
    return all;
}

TEST(Order, IsByWeightWhereSamplesWeighUnequally) {
    const std::string light = "app 7 1.0: 10 cycles:\n\t1 warm_up (/app)\n\t2 main (/app)\n\n",
                      text = light + light + "app 7 2.0: 3000000 cycles:\n\t3 price (/app)\n\t2 main (/app)\n";
    EXPECT_THAT(rows_of(text), ElementsAre("price 3000000", "warm_up 20"));
    const Profile profile = load_bytes(text);
    EXPECT_EQ(neighbours_of(profile, profile.samples.at("cpu"), *profile.names.find("main")).callees.at(0).name,
              "price");
    std::vector<std::string> warnings;
    EXPECT_THAT(rows_of(write_jfr(profile, warnings)), ElementsAre("price 3"));
}

TEST(PerfReport, WeighsByPeriodAndCountsBySamples) {
    const std::string head = "# Samples: 10 of event 'cycles:P'\n# Overhead ";
    for (const auto& [table, first] :
         {std::pair("Samples Command Shared Object Symbol\n 90.00% 2 app app [.] f\n 10.00% 8 app app [.] g\n", "f 9"),
          {"Period Command Shared Object Symbol\n 90.00% 9000 app app [.] f\n 10.00% 1000 app app [.] g\n", "f 9000"},
          {"Samples Period Command Shared Object Symbol\n 90.00% 2 9000 app app [.] f\n 10.00% 8 1000 app app [.] g\n",
           "f 9000"}}) {
        EXPECT_EQ(rows_of(head + table).at(0), first);
        EXPECT_EQ(cpu_of(load_bytes(head + table)).samples, 10);
        EXPECT_THAT(rows_of(head + table, Grouping::thread), ElementsAre(testing::StartsWith("app ")));
    }
}

TEST(Counts, OfAFewStacksShowThePeriodOfTheirClock) {
    for (const char* text : {"a;b 505050500\na;c 303030300\na;d 202020200\n", "a;b 484848480\na;c 525252520\n"}) {
        const Profile profile = load_bytes(text);
        EXPECT_EQ(cpu_of(profile).samples, 100);
        EXPECT_EQ(cpu_of(profile).weight, 1'010'101'000);
        EXPECT_THAT(profile.warnings, ElementsAre(HasSubstr("multiples of 10,101,010")));
    }
}

TEST(Counts, GiveTheNumberOfSamplesWhateverTheFixedPeriod) {
    std::mt19937 random(1);
    for (const int64_t period : {1, 10, 10'007, 250'000, 524'288, 1'001'001, 10'000'000}) {
        std::string text;
        const int64_t samples = write_stacks(text, random, [&] { return period; });
        const Profile profile = load_bytes(text);
        EXPECT_EQ(cpu_of(profile).samples, samples) << period;
        EXPECT_EQ(profile.warnings.empty(), period == 1);
    }
}

TEST(Counts, OfCyclesOrBytesGiveAboutTheNumberOfSamples) {
    std::mt19937 random(2);
    for (const auto& [mean, step] : {std::pair(2'000'000, 1), {65'536, 8}, {20'000, 1}}) {
        std::string text = "main;first_period 8\n";
        const auto samples = static_cast<double>(write_stacks(text, random, [&] {
            return std::uniform_int_distribution<int64_t>(mean * 3 / 4, mean * 5 / 4)(random) * step;
        }));
        const Profile profile = load_bytes(text);
        EXPECT_NEAR(static_cast<double>(cpu_of(profile).samples), samples, samples / 4) << mean;
        EXPECT_THAT(profile.warnings, ElementsAre(HasSubstr("not like numbers of samples")));
    }
}

TEST(Counts, ThatAreRoundAreStillSamples) {
    const Profile profile = load_bytes("a;b 30000\na;c 90000\n");
    EXPECT_EQ(cpu_of(profile).samples, 120'000);
    EXPECT_THAT(profile.warnings, IsEmpty());
}

TEST(Counts, OfCyclesInPprofAreNoSamples) {
    const auto samples_in = [](std::initializer_list<std::pair<const char*, int64_t>> columns, int64_t period) {
        using namespace pprof;
        std::string bytes;
        protozero::pbf_writer out(bytes);
        for (const char* text : {"", "count"}) out.add_string(in_profile::string, text);
        std::vector<int64_t> values;
        const auto add_type = [&](uint32_t field) {
            protozero::pbf_writer type(out, field);
            type.add_uint64(in_value_type::type, 1 + values.size());
            type.add_uint64(in_value_type::unit, 1);
        };
        for (const auto& [name, value] : columns) {
            values.push_back(value);
            out.add_string(in_profile::string, name);
            add_type(in_profile::sample_type);
        }
        add_type(in_profile::period_type);
        out.add_int64(in_profile::period, period);
        protozero::pbf_writer(out, in_profile::sample).add_packed_int64(in_sample::value, values.begin(), values.end());
        const Profile profile = load_bytes(bytes);
        EXPECT_EQ(profile.samples.size(), 1U);
        return tally_of(profile.samples.begin()->second).samples;
    };
    EXPECT_EQ(samples_in({{"cycles_sample", 7}, {"cycles_event", 23'456'789}}, 0), 7);
    EXPECT_EQ(samples_in({{"cycles", 7000}}, 1000), 7);
    EXPECT_EQ(samples_in({{"cycles", 23'456'789}}, 0), 1);
    EXPECT_EQ(samples_in({{"goroutine", 70}}, 1), 70);
}

TEST(Counts, TwoOnALineAreRefused) {
    EXPECT_THAT([] { load_bytes("main;parse 100 100\nmain;gone 70 0\n"); },
                testing::ThrowsMessage<Error>(HasSubstr("two counts")));
    EXPECT_THAT(rows_of("main line 3;parse line 9 4\n"), ElementsAre("parse line 9 4"));
    EXPECT_THAT(rows_of("main;worker 1 5\nmain;parse 4\n"), ElementsAre("worker 1 5", "parse 4"));
}

TEST(PerfScript, IsReadWithBlanksForTabs) {
    for (const char* header : {"java 41 cpu-clock:", "java 41/42 [001] cpu-clock:", "    java 41 cpu-clock:"}) {
        const std::string sample = fmt::format(
            "{}\n        7f01 Lshop/Cart;::total (/tmp/perf-41.map)\n        7f02 start (/lib/libc.so.6)\n\n", header);
        EXPECT_EQ(as_collapsed(load_bytes(sample + sample)), "start;shop.Cart.total 2") << header;
    }
}

TEST(FrameNames, HaveNoLineNumbers) {
    const char* rbspy =
        "<main> - /srv/app.rb:9;total - /srv/app.rb:3 5\n<main> - /srv/app.rb:10;total - /srv/app.rb:4 4\n"
        "<main> - /srv/app.rb;total - /srv/tax.rb 2\n<main> - /srv/app.rb:9;sleep [c function] - (unknown):0 1\n";
    EXPECT_THAT(rows_of(rbspy), ElementsAre("total (app.rb) 9", "total (tax.rb) 2", "sleep 1"));
    EXPECT_THAT(rows_of(rbspy, Grouping::module), ElementsAre("Ruby code 11", "Ruby VM 1"));
    EXPECT_EQ(rows_of(rbspy, Grouping::line).at(0), "total (app.rb:3) 5");
    EXPECT_THAT(rows_of("a/B.c:12_[j] 3\na/B.c:13_[i] 4\nrun (app.py:3) 1\nrun (app.py:4) 1\nlistener:80 1\n"),
                ElementsAre("a.B.c 7", "run (app.py) 2", "listener:80 1"));
}

TEST(FrameNames, OfEveryJvmLanguageHaveTheirPackage) {
    for (const char* mark : {"", "_[j]"}) {
        for (const auto& [name, package] : {std::pair("shop/core$total.invokeStatic", "shop"),
                                            {"scala/math/package$.max", "scala.math"},
                                            {"jdk/proxy2/$Proxy31.find", "jdk.proxy2"},
                                            {"a/b/c.a", "a.b"},
                                            {"shop/Größe.Maß", "shop"},
                                            {"shop/CartTest.adds two items", "shop"},
                                            {"java/lang/invoke/LambdaForm$MH.0x00007f01.invoke", "java.lang.invoke"},
                                            {"Lshop/Cart:::total", "shop"},
                                            {"shop/Cart:::total", "shop"}}) {
            EXPECT_THAT(rows_of(fmt::format("java/lang/Thread.run;{}{} 1\n", name, mark), Grouping::package),
                        ElementsAre(fmt::format("{} 1", package)))
                << name << mark;
        }
    }
    for (const char* name : {"/usr/lib/libz.so", "inflate.part.0", "JavaCalls::call", "G1Task::work.cold"}) {
        EXPECT_THAT(rows_of(fmt::format("java/lang/Thread.run;{} 1\n", name), Grouping::package),
                    ElementsAre("[native] 1"))
            << name;
    }
}

TEST(FrameNames, OfGeneratedCodeMatchAcrossLaunches) {
    for (const auto& [name, stable] :
         {std::pair("a.B$$Lambda$lambda$wrap$2$1111111111.0x00000000000100dd.call", "a.B$$Lambda.call"),
          {"a.B$$Lambda$3f9ac0d17be2.call", "a.B$$Lambda.call"},
          {"a.B$$Lambda_.call", "a.B$$Lambda.call"},
          {"a.BKt.total$lambda$3", "a.BKt.total$lambda"},
          {"shop.core$eval412$fn__413$fn__4170.invoke", "shop.core$eval$fn__$fn__.invoke"}}) {
        EXPECT_EQ(stable_symbol(name), stable);
    }
}

}  // namespace
}  // namespace perfgap::profile::foreign_text_test
