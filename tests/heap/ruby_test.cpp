#include <gmock/gmock.h>

#include <random>

#include "heap/queries/duplicates.h"
#include "heap/queries/slack.h"
#include "indexed_dump.h"

namespace perfgap::heap {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

constexpr std::string_view small_ruby_dump =
    R"dump({"type":"ROOT", "root":"vm", "references":["0x1000", "0x1028", "0x1050", "0x1000"]}
{"type":"ROOT", "root":"global_tbl", "references":["0x2000"]}
{"address":"0x9000", "type":"SHAPE", "id":1, "shape_type":"IVAR","edge_name":"@a", "memsize":32}
{"address":"0x2000", "type":"ARRAY", "slot_size":40, "class":"0x1118", "length":4, "references":["0x2028", "0x2050", "0x2078", "0x20a0"], "memsize":840}
{"address":"0x2028", "type":"OBJECT", "class":"0x1078", "ivars":3, "references":["0x3000", "0x3028", "0x3050"], "file":"/x/gems/shop-1.2/lib/a.rb", "line":3, "method":"new", "generation":7, "memsize":40, "flags":{"old":true, "age":3}}
{"address":"0x2050", "type":"OBJECT", "class":"0x10a0", "references":["0x3078", "0x30a0", "0x30c8", "0x30f0"], "file":"C:\new "x"
.rb", "line":30, "generation":9, "memsize":40}
{"address":"0x2078", "type":"OBJECT", "class":"0x10f0", "generation":9, "memsize":40}
{"address":"0x20a0", "type":"IMEMO", "class":"0x8", "imemo_type":"cref", "references":["(nil)"], "memsize":40}
{"address":"0x20c8", "type":"NONE"}
{"address":"0x20f0", "type":"DATA", "struct":"VM/cc_table", "memsize":100}
{"address":"0x2118", "type":"ZOMBIE"}
{"address":"0x3000", "type":"STRING", "class":"0x1028", "bytesize":9, "value":"\", \"a\":\u0001\\", "memsize":40}
{"address":"0x3028", "type":"STRING", "class":"0x1028", "bytesize":9, "value":"\", \"a\":\u0001\\", "encoding":"UTF-8", "memsize":80}
{"address":"0x3050", "type":"STRING", "class":"0x1028", "shared":true, "references":["0x3028"], "memsize":40}
{"address":"0x3078", "type":"STRING", "class":"0x1028", "bytesize":0, "memsize":40}
{"address":"0x30a0", "type":"STRING", "class":"0x1028", "bytesize":0, "value":"", "memsize":40}
{"address":"0x30c8", "type":"STRING", "class":"0x1028", "bytesize":2, "encoding":"UTF-8", "memsize":40}
{"address":"0x30f0", "type":"STRING", "class":"0x1028", "bytesize":2, "encoding":"UTF-8", "memsize":40}
{"address":"0x1000", "type":"CLASS", "name":"BasicObject", "memsize":160}
{"address":"0x1028", "type":"CLASS", "superclass":"0x1000", "name":"String", "memsize":160}
{"address":"0x1050", "type":"MODULE", "name":"Shop", "memsize":160}
{"address":"0x1078", "type":"CLASS", "superclass":"0x1000", "name":"Shop::Ca"rt", "memsize":160}
{"address":"0x10a0", "type":"CLASS", "superclass":"0x10c8", "real_class_name":"Shop::Ca"rt", "singleton":true, "memsize":160}
{"address":"0x10c8", "type":"ICLASS", "class":"0x1050", "superclass":"0x1078", "memsize":160}
{"address":"0x10f0", "type":"CLASS", "superclass":"0x10c8", "memsize":160}
{"address":"0x1118", "type":"CLASS", "superclass":"0x1000", "name":"Array", "memsize":160}
)dump";

ClassSet all_ruby_classes(const Graph& graph) {
    return classes_where(graph.classes().size(), [](ClassId) { return true; });
}

TEST(RubyDump, NamesClassesAndInternalObjects) {
    const IndexedDump dump(small_ruby_dump);
    const Values values(*dump);
    const auto at = [&](uint64_t address) { return dump->by_address.find(address); };
    const std::map<uint64_t, std::string> labels{
        {0x9000, "<SHAPE>"},      {0x2000, "Array[4]"},       {0x2028, "Shop::Ca\"rt"},
        {0x2050, "Shop::Ca\"rt"}, {0x20a0, "<IMEMO cref>"},   {0x2078, "#<Class:0x10f0 < Shop::Ca\"rt>"},
        {0x2118, "<ZOMBIE>"},     {0x1028, "class String"},   {0x20f0, "<DATA VM/cc_table>"},
        {0x10c8, "<ICLASS>"},     {0x10a0, "singleton class"}};
    for (const auto& [address, label] : labels) EXPECT_EQ(values.label(at(address)), label);
    EXPECT_EQ(totals_of(*dump, select_classes(dump->classes(), "Ca\"rt", false)).live().objects, 2);
    EXPECT_EQ(select_classes(dump->classes(), "<DATA VM/cc_table>", false).ids.size(), 1);
    EXPECT_EQ(dump->states[at(0x9000)], State::strong);
    EXPECT_EQ(dump->states[at(0x10a0)], State::strong);
    EXPECT_EQ(dump->states[at(0x20f0)], State::unreachable);
    EXPECT_EQ(values.reference_name(at(0x2000), at(0x2078)), "[2]");
    EXPECT_EQ(dump->ruby_record(at(0x2050)).site(), "C:\\new \"x\"\n.rb:30");
    EXPECT_EQ(dump->description().empty_slots, 1);
    EXPECT_EQ(dump->description().traced_objects, 3);
    EXPECT_EQ(dump->facts.irregularities.dangling_references, 0);
    EXPECT_THAT(dump->description().warnings, IsEmpty());
}

TEST(RubyDump, ComparesOnlyStringsWhoseContentIsKnown) {
    const IndexedDump dump(small_ruby_dump);
    const Values values(*dump);
    EXPECT_EQ(values.string(dump->by_address.find(0x3000)), "\", \"a\":\x01\\");
    const Duplicates found = find_duplicates(values, {.classes = value_classes(values)});
    EXPECT_EQ(found.total, 4);
    EXPECT_EQ(found.unique, 2);
    EXPECT_EQ(found.unreadable, 3);
    EXPECT_EQ(found.wasted_bytes, 120);
    const FieldFilter differs(values, value_classes(values), "this!=x");
    EXPECT_TRUE(differs.passes(dump->by_address.find(0x3000)));
    EXPECT_FALSE(differs.passes(dump->by_address.find(0x3050)));
    EXPECT_EQ(find_slack(values, 0.33, 1).worst.at(0).wasted_bytes, 96 * 8);
}

TEST(RubyDump, GroupsAndFiltersByOrigin) {
    const IndexedDump dump(small_ruby_dump);
    const auto census = [&](CensusBy by, const OriginFilter& filter) {
        std::map<std::string, uint64_t> retained;
        for (const CensusRow& row : take_origin_census(*dump, {all_ruby_classes(*dump), by, filter, true}))
            retained[row.name] = row.retained;
        return retained;
    };
    using Retained = std::map<std::string, uint64_t>;
    EXPECT_EQ(census(CensusBy::gem, {"", "0-"}),
              (Retained{{"shop-1.2", 360}, {"(program)", 360}, {"(no Ruby code)", 200}}));
    EXPECT_EQ(census(CensusBy::generation, {".rb:3", ""}), (Retained{{"7", 360}}));
    EXPECT_EQ(census(CensusBy::generation, {"", "8-9"}), (Retained{{"9", 560}}));
    EXPECT_EQ(gem_of("/usr/lib/ruby/3.1.0/set.rb"), "(ruby)");
    EXPECT_EQ(gem_of("/a/gems/ruby-3.3.0/bundler/gems/rails-ab12cd34ef56/x.rb"), "rails-ab12cd34ef56");
    for (const char* range : {"x", "-", "9-3", "1-2-3"}) EXPECT_THROW(OriginFilter("", range), UsageError) << range;
}

TEST(RubyDump, ManyPiecesMakeOneGraph) {
    constexpr uint64_t links = 40'000, first = 0x7f0000000000;
    std::string text = fmt::format(R"({{"type":"ROOT", "root":"vm", "references":["0x{:x}"]}})"
                                   "\n",
                                   first);
    for (uint64_t i = 0; i < links; ++i) {
        text += fmt::format(R"({{"address":"0x{:x}", "type":"OBJECT", "class":"0x1000", "references":["0x{:x}"], )"
                            R"("file":"a{}.rb", "line":{}, "generation":1, "memsize":40}})"
                            "\r\n",
                            first + 40 * i, first + 40 * ((i + 1) % links), '\n', i % 4);
    }
    const IndexedDump dump("\xEF\xBB\xBFstarting\n" + text + "done\n\n" +
                           R"({"address":"0x1000","type":"CLASS","name":"BasicObject"})");
    EXPECT_EQ(dump->retained[0], links * 40);
    EXPECT_FALSE(dump->description().partial);
    EXPECT_THAT(dump->description().warnings, Contains(HasSubstr("no part of a dump: 2")));
    const auto rows = take_origin_census(*dump, {all_ruby_classes(*dump), CensusBy::site, {"a", ""}});
    ASSERT_EQ(rows.size(), 4);
    for (const CensusRow& row : rows) EXPECT_EQ(row.live.objects, links / 4);
}

TEST(RubyDump, ACutAnywhereKeepsWhatCameBefore) {
    for (size_t size = small_ruby_dump.find("0x2028\", \"type"); size < small_ruby_dump.size() - 1; size += 23) {
        const std::string_view text = small_ruby_dump.substr(0, size);
        if (text.ends_with("160}") || text.ends_with("160}\n")) continue;
        const IndexedDump dump(text);
        EXPECT_TRUE(dump->description().partial) << size;
        EXPECT_EQ(dump->states[dump->by_address.find(0x2000)], State::strong) << size;
        EXPECT_EQ(std::ranges::count(dump->states.values(), State::unreachable), 0) << size;
    }
}

TEST(RubyDump, KeepsObjectsWhoseMethodRubyGarbled) {
    using namespace std::string_literals;
    const IndexedDump plain(small_ruby_dump);
    // The stale bytes are any five of a dump, and also the last of a name.
    std::string text(small_ruby_dump);
    const std::string_view stale = "\"]}\n{\"address\":\"0x1\", \"a\":1, \"value\":\"x\"}\n{\"type\":\"ROOT\"}}\n{\"a";
    const size_t added = stale.size() - 4;
    for (size_t i = 0; i < added; ++i) {
        const std::string garbled = "\\u00ff\0"s.append(stale.substr(i, 5));
        text += fmt::format(R"({{"address":"{:#x}", "type":"OBJECT", "file":"a.rb", "line":3, "method":"gr{}e{}", )"
                            R"("generation":9, "memsize":80}})"
                            "\n",
                            0x100000 + i * 80, garbled, garbled);
    }
    const IndexedDump dump(text);
    EXPECT_EQ(dump->size(), plain->size() + added);
    EXPECT_EQ(dump->description().traced_objects, plain->description().traced_objects + added);
    EXPECT_FALSE(dump->description().partial);
    EXPECT_THAT(dump->description().warnings, Contains(HasSubstr(fmt::format("not ASCII: {}.", added))));
}

TEST(RubyDump, LeavesOutAFewLinesThatAreNoRecords) {
    std::string text(small_ruby_dump);
    text.insert(text.find('\n') + 1, "{\"address\":\"0x7 GET /health\n{ oops\n");
    const IndexedDump dump(text);
    EXPECT_EQ(dump->size(), IndexedDump(small_ruby_dump)->size());
    EXPECT_EQ(std::ranges::count(dump->states.values(), State::unreachable), 0);
    EXPECT_THAT(dump->description().warnings, Contains(HasSubstr("left out: 2, from line 2 on")));
}

TEST(RubyDump, SaysWhatIsWrong) {
    const std::string whole(small_ruby_dump);
    const auto expect_error = [](const std::string& text, const std::string& message) {
        EXPECT_THAT([&] { IndexedDump{text}; }, ThrowsMessage<Error>(HasSubstr(message)));
    };
    expect_error(whole + whole, "several dumps");
    expect_error(whole.substr(0, 100), "holds no heap");
    std::string damaged = whole;
    for (int i = 0; i < 20; ++i) damaged += "{\"address\":\"0x7\n";
    expect_error(damaged, "line 28 is not a record");
    expect_error(whole + R"({"address":"0x8000", "type":"CLASS", "superclass":"0x8000"})", "superclasses have no end");
    expect_error(R"({"address":"1 High Street"})", "not a heap dump");

    std::mt19937 random(7);
    for (int round = 0; round < 100; ++round) {
        std::string mutant = whole;
        for (int i = 0; i < 3; ++i) mutant[random() % mutant.size()] = whole[random() % whole.size()];
        try {
            const IndexedDump dump(mutant);
            const Values values(*dump);
            for (ObjectId id = 0; id < dump->size(); ++id) EXPECT_LE(values.string(id).size(), whole.size());
        } catch (const Error& error) {
            EXPECT_THAT(error.what(), HasSubstr("dump"));
        }
    }
}

TEST(RubyDump, SizesOfOtherToolsDumpsAreTheSumsOfMemsize) {
    const auto corpus = test::corpus_dir();
    if (!corpus) GTEST_SKIP() << "PERFGAP_CORPUS is not set";
    for (const auto& [name, objects, bytes, partial] :
         {std::tuple("heap-profiler__diffed-heap-retained.heap", 516, 54'296, true),
          std::tuple("heap-profiler__empty-heap-retained.heap", 492, 52'960, true),
          std::tuple("heapy__my_dump_1.json", 14'401, 3'468'270, false)}) {
        const IndexedDump dump(read_file(*corpus / "ruby-heap" / name));
        const ObjectTotal all = total_of(totals_of(*dump, all_ruby_classes(*dump)));
        EXPECT_EQ(all.objects, objects) << name;
        EXPECT_EQ(all.bytes, bytes) << name;
        EXPECT_EQ(dump->description().partial, partial) << name;
    }
}

}  // namespace
}  // namespace perfgap::heap
