#include <gmock/gmock.h>

#include <random>

#include "profile/formats/recording.h"
#include "profile/matching.h"
#include "profile/views/call_tree.h"
#include "profile/views/flat.h"
#include "recording/ruby_files.h"
#include "recording/writer.h"

namespace perfgap::profile {
namespace {

using Kind = recording::FrameKind;

Profile read_ruby_chunk(recording::Writer& writer) {
    writer.status(0, true);
    const recording::FileHeader file_header{.interval_ns = 1'000'000};
    return read_recording(std::string(recording::bytes_of(file_header)) + writer.take_chunk(1), "ruby.pgr",
                          RecordingParts::all);
}

TEST(RubyFrames, AreGroupedByRubysOwnRules) {
    recording::Writer writer(1);
    const uint32_t thread = writer.thread(1, "ruby", recording::ThreadRole::application);
    uint64_t weight = 100;
    for (const recording::Frame& frame :
         std::initializer_list<recording::Frame>{{"Shop::Cart#total", "cart.rb", Kind::ruby},
                                                 {"Shop::Cart.build", "cart.rb", Kind::ruby, 1},
                                                 {"block in <main> (app.rb)", "app.rb", Kind::ruby},
                                                 {"#<Class>#call", "box.rb", Kind::ruby},
                                                 {"String#gsub", "", Kind::ruby_vm},
                                                 {"[GC]", "", Kind::ruby_vm},
                                                 {"[JIT compiler]", "", Kind::ruby_vm}}) {
        writer.sample("cpu", {.thread = thread, .node = writer.node(0, writer.frame(frame)), .weight = weight--});
    }
    const Profile profile = read_ruby_chunk(writer);
    const auto groups = [&](Grouping grouping) {
        std::vector<std::string> names;
        for (const FlatRow& row : flat_table(profile, profile.samples.at("cpu"), grouping)) names.push_back(row.name);
        return names;
    };
    using testing::UnorderedElementsAre;
    EXPECT_THAT(groups(Grouping::type),
                UnorderedElementsAre("Shop::Cart", "[app.rb]", "#<Class> (box.rb)", "String", "[Ruby VM]"));
    EXPECT_THAT(groups(Grouping::package),
                UnorderedElementsAre("Shop", "[app.rb]", "#<Class> (box.rb)", "String", "[Ruby VM]"));
    EXPECT_THAT(groups(Grouping::module),
                UnorderedElementsAre("Ruby code", "YJIT code", "Ruby VM", "GC", "JIT compiler"));
}

TEST(RubyFiles, KeepEnoughOfTheirPathToTellTheirGem) {
    for (const auto& [path, gem, name] : std::initializer_list<std::array<std::string_view, 3>>{
             {"/srv/shop/app/models/cart.rb", "(program)", "cart.rb"},
             {"/srv/gems/our-billing/lib/bill.rb", "(program)", "bill.rb"},
             {"/usr/lib/ruby/3.1.0/net/http.rb", "(ruby)", "ruby/3.1.0/net/http.rb"},
             {"vendor/ruby/3.1.0/gems/net-http-0.4.1/lib/a.rb", "net-http-0.4.1", "gems/net-http-0.4.1/lib/a.rb"},
             {"/gems/ruby-3.3.0/bundler/gems/x-ab12cd34ef56/x.rb", "x-ab12cd34ef56", "gems/x-ab12cd34ef56/x.rb"}}) {
        EXPECT_EQ(recording::ruby_file_at(path).gem, gem);
        EXPECT_EQ(recording::ruby_file_at(path).name, name);
        EXPECT_EQ(recording::ruby_file_at(name).gem, gem);
    }
}

// One stack, with a sample of 1 ns at its root, of 2 ns in the next frame, of 4 ns in the third, and so on.
Profile ruby_stack_through_a_gem() {
    recording::Writer writer(1);
    const uint32_t thread = writer.thread(1, "ruby", recording::ThreadRole::application);
    uint32_t node = 0;
    uint64_t weight = 1;
    for (const recording::Frame& frame :
         std::initializer_list<recording::Frame>{{"<main> (app.rb)", "app.rb", Kind::ruby, 0, 3},
                                                 {"Mail.read", "gems/mail-2.8/lib/mail.rb", Kind::ruby, 0, 7},
                                                 {"Array#each", "", Kind::ruby_vm},
                                                 {"Inbox#add", "inbox.rb", Kind::ruby, 0, 12},
                                                 {"Set#add", "ruby/3.1.0/set.rb", Kind::ruby, 0, 5},
                                                 {"memcmp", "libc.so.6", Kind::native}}) {
        node = writer.node(node, writer.frame(frame));
        writer.sample("cpu", {.thread = thread, .node = node, .weight = std::exchange(weight, 2 * weight)});
    }
    return read_ruby_chunk(writer);
}

using RubyRows = std::map<std::string, long>;

RubyRows ruby_self_times(const Profile& profile, Grouping grouping) {
    RubyRows rows;
    for (const FlatRow& row : flat_table(profile, profile.samples.at("cpu"), grouping))
        rows[row.name] = std::lround(row.self.weight * 1e9);
    return rows;
}

TEST(RubyFrames, TellTheProgramFromItsGems) {
    const Profile profile = ruby_stack_through_a_gem();
    EXPECT_EQ(ruby_self_times(profile, Grouping::own), (RubyRows{{"<main> (app.rb)", 7}, {"Inbox#add", 56}}));
    EXPECT_EQ(ruby_self_times(profile, Grouping::gem), (RubyRows{{"(program)", 9}, {"mail-2.8", 6}, {"(ruby)", 48}}));
    EXPECT_THAT(
        ruby_self_times(profile, Grouping::line),
        testing::IsSupersetOf(RubyRows{{"<main> (app.rb:3)", 1}, {"Mail.read (gems/mail-2.8/lib/mail.rb:7)", 2}}));
}

TEST(RubyFrames, FoldIntoStacksOfOwnMethodsOrOfGems) {
    const auto folded = [](Grouping grouping) {
        Profile profile = ruby_stack_through_a_gem();
        fold_stacks(profile, grouping);
        const CallTree tree = call_tree(profile, profile.samples.at("cpu"));
        std::string names;
        for (size_t node = 1; node < tree.nodes.size(); ++node) names += tree.names[tree.nodes[node].name] + ';';
        return std::pair(names, ruby_self_times(profile, Grouping::symbol));
    };
    EXPECT_THAT(folded(Grouping::own),
                testing::Pair("<main> (app.rb);Inbox#add;", RubyRows{{"<main> (app.rb)", 7}, {"Inbox#add", 56}}));
    EXPECT_THAT(folded(Grouping::gem), testing::Pair("(program);mail;(program);(ruby);",
                                                     RubyRows{{"(program)", 9}, {"mail", 6}, {"(ruby)", 48}}));
}

TEST(RubyFrames, MatchWithoutTheNumbersOfTemplates) {
    EXPECT_EQ(stable_ruby_symbol("#<Class>#_app_views_cart_html_erb___2817263541_1240"),
              "#<Class>#_app_views_cart_html_erb");
    EXPECT_EQ(stable_ruby_symbol("Tilt::CompiledTemplates#__tilt_1180"), "Tilt::CompiledTemplates#__tilt");
    for (const char* name : {"Colour#mask_0xffffff", "Maths.so", "Parser#_reduce_12"})
        EXPECT_EQ(stable_ruby_symbol(name), name);
}

// Each of 60 strata has 16 blocks, of which `blocks_of_site` are wholly the site's. One block is the window.
WeightEstimate estimate_from_windows(int blocks_of_site, std::mt19937& random) {
    recording::Writer writer(1);
    const uint32_t thread = writer.thread(1, "ruby", recording::ThreadRole::application);
    const uint32_t node = writer.node(0, writer.frame({"Site#make", "site.rb", Kind::ruby}));
    for (uint32_t stratum = 1; stratum <= 60; ++stratum) {
        if (static_cast<int>(random() % 16) >= blocks_of_site) continue;
        for (int picks = std::poisson_distribution(16)(random); picks > 0; --picks) {
            writer.pick(recording::Event::alloc,
                        {.thread = thread, .node = node, .amount = 1, .chance = 1.0 / 4096, .stratum = stratum});
        }
    }
    return amount_of(tally_of(read_ruby_chunk(writer).samples["alloc"]), 1.96);
}

TEST(Strata, WidenIntervalsOnlyAsFarAsTheProgramChangesWithinThem) {
    std::mt19937 random(1);
    for (const int blocks : {4, 16}) {
        const double truth = 60.0 * blocks * 4096;
        int covered = 0;
        double reach = 0;
        for (int trial = 0; trial < 100; ++trial) {
            const WeightEstimate amount = estimate_from_windows(blocks, random);
            covered += amount.low <= truth && truth <= amount.high ? 1 : 0;
            reach += (amount.high - amount.low) / 2 / truth / 100;
        }
        EXPECT_GE(covered, 90) << blocks;
        // Independent samples would give 0.127 and 0.063.
        EXPECT_NEAR(reach, blocks == 4 ? 0.47 : 0.07, blocks == 4 ? 0.07 : 0.01);
    }
}

}  // namespace
}  // namespace perfgap::profile
