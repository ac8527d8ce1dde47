#include <gmock/gmock.h>

#include <random>
#include <set>

#include "heap/hprof_writer.h"
#include "heap/indexed_dump.h"
#include "heap/queries/containers.h"
#include "heap/queries/duplicates.h"
#include "heap/queries/instances.h"
#include "heap/queries/slack.h"

namespace perfgap::heap {
namespace {

using namespace std::string_view_literals;

constexpr uint64_t string_type = 0x2000, list_type = 0x2100, node_type = 0x2200;

// The address of the nth object.
constexpr uint64_t nth(uint64_t n) { return 0x100000 + n * 0x1000; }

HprofWriter with_strings(const std::vector<Field>& fields) {
    HprofWriter writer;
    writer.add_class(string_type, "java/lang/String", HprofWriter::object_class, fields);
    return writer;
}

HprofWriter with_compact_strings() { return with_strings({{"value"}, {"coder", Type::int8}}); }

TEST(Contents, StringsAreEqualWhateverTheirCoderAndByteOrder) {
    for (const bool is_big_endian : {false, true}) {
        HprofWriter writer = with_compact_strings();
        writer.add_class(0x2300, "java/lang/StringUTF16", HprofWriter::object_class, {},
                         {{"HI_BYTE_SHIFT", Type::int32, is_big_endian ? 8U : 0U}});
        writer.add_primitive_array(nth(0), Type::int8, "\xe9t");
        writer.add_primitive_array(nth(1), Type::int8, is_big_endian ? "\0\xe9\0t"sv : "\xe9\0t\0"sv);
        writer.add_instance(nth(2), string_type, {nth(0), 0});
        writer.add_instance(nth(3), string_type, {nth(1), 1});
        writer.add_instance(nth(4), string_type, {nth(0), 1});
        for (const int n : {2, 3, 4}) writer.add_root(nth(n));
        const IndexedDump graph(writer.finish());
        const Values values(*graph);
        for (const int n : {2, 3}) EXPECT_EQ(values.string(graph->by_address.find(nth(n))), "ét");
        const Duplicates found = find_duplicates(values, {value_classes(values)});
        EXPECT_EQ(found.total, 3);
        EXPECT_EQ(found.unique, 2);
    }
}

TEST(Contents, OldStringsArePartsOfArraysAndBrokenOnesHaveNoText) {
    HprofWriter writer = with_strings({{"value"}, {"offset", Type::int32}, {"count", Type::int32}});
    writer.add_primitive_array(nth(0), Type::character, "\0a\0b\0c\0d"sv);
    const std::vector<std::vector<uint64_t>> strings{{nth(0), 1, 2}, {nth(0), 3, 2},  {nth(0), 0xFFFFFFFF, 1},
                                                     {nth(4), 0, 1}, {nth(99), 0, 1}, {0, 0, 0}};
    for (size_t i = 0; i < strings.size(); ++i) {
        writer.add_instance(nth(i + 1), string_type, strings[i]);
        writer.add_root(nth(i + 1));
    }
    const IndexedDump graph(writer.finish());
    const Values values(*graph);
    EXPECT_EQ(values.string(graph->by_address.find(nth(1))), "bc");
    EXPECT_EQ(find_duplicates(values, {value_classes(values)}).unreadable, strings.size() - 1);
}

// The saving that is reported is checked by interning: the dump is written again without the strings that would go.
TEST(Contents, InterningSavesWhatIsReported) {
    for (uint32_t seed = 0; seed < 40; ++seed) {
        std::mt19937 random(seed);
        constexpr uint64_t arrays = 12, strings = 20;
        HprofWriter writer = with_compact_strings();
        std::vector<uint64_t> other_uses;
        std::map<uint64_t, std::string> text_of;
        for (uint64_t i = 0; i < arrays; ++i) {
            writer.add_primitive_array(nth(i), Type::int8, text_of[nth(i)] = std::string(random() % 4 * 20, 'x'));
            if (random() % 6 == 0) other_uses.push_back(nth(i));
            if (random() % 12 == 0) writer.add_root(nth(i));
        }
        for (uint64_t i = arrays; i < arrays + strings; ++i) {
            const uint64_t array = nth(random() % arrays);
            writer.add_instance(nth(i), string_type, {array, 0});
            if (random() % 5 != 0) text_of[nth(i)] = text_of[array];
        }
        std::erase_if(text_of, [](const auto& entry) { return entry.first < nth(arrays); });
        writer.add_object_array(nth(100), other_uses);
        writer.add_root(nth(100));
        const auto dump_without = [&](const std::function<bool(uint64_t)>& is_dropped) {
            HprofWriter copy = writer;
            for (const auto& entry : text_of) {
                if (!is_dropped(entry.first)) copy.add_root(entry.first);
            }
            return copy.finish();
        };
        const IndexedDump before(dump_without([](uint64_t) { return false; }));
        const Duplicates found = find_duplicates(Values(*before), {select_classes(before->classes(), "String", false)});
        std::map<std::string, uint64_t> kept;
        for (const auto& [address, text] : text_of) kept[text] = address;
        for (const DuplicateGroup& group : found.groups)
            kept[text_of.at(before->addresses[group.kept])] = before->addresses[group.kept];
        const IndexedDump after(dump_without([&](uint64_t address) { return kept[text_of[address]] != address; }));

        const auto live_bytes = [](const Graph& graph) {
            return totals_of(graph, select_classes(graph.classes(), "*", false)).live().bytes;
        };
        EXPECT_EQ(found.unique, kept.size()) << seed;
        EXPECT_EQ(found.wasted_bytes, live_bytes(*before) - live_bytes(*after)) << seed;
    }
}

TEST(Contents, BrokenCollectionsEnd) {
    HprofWriter writer;
    writer.add_class(list_type, "java/util/LinkedList", HprofWriter::object_class, {{"first"}, {"size", Type::int32}});
    writer.add_class(node_type, "java/util/LinkedList$Node", HprofWriter::object_class, {{"item"}, {"next"}});
    writer.add_class(0x2300, "java/util/HashSet", HprofWriter::object_class, {{"map"}});
    writer.add_class(0x2400, "java/util/ArrayList", HprofWriter::object_class,
                     {{"elementData"}, {"size", Type::int32}});
    writer.add_instance(nth(0), list_type, {nth(1), 1'000'000});
    writer.add_instance(nth(1), node_type, {0, nth(2)});
    writer.add_instance(nth(2), node_type, {nth(0), nth(1)});
    writer.add_instance(nth(3), 0x2300, {nth(3)});
    writer.add_instance(nth(4), 0x2400, {nth(1), 5});
    writer.add_instance(nth(5), 0x2400, {nth(7), 0x7FFFFFFF});
    writer.add_instance(nth(6), 0x2400, {nth(7), 0xFFFFFFFF});
    writer.add_object_array(nth(7), {nth(0), nth(3), nth(4), nth(5), nth(6)});
    writer.add_root(nth(7));
    const IndexedDump graph(writer.finish());
    const Values values(*graph);
    const Containers containers(values);
    for (const auto& [n, entries] : {std::pair{0, 2}, {3, 0}, {4, 0}, {5, 5}, {6, 0}})
        EXPECT_EQ(containers.entries(graph->by_address.find(nth(n)), SIZE_MAX).size(), entries) << n;
    EXPECT_EQ(find_slack(values, 0.33, SIZE_MAX).worst.size(), 1);
}

TEST(Contents, ScansSpanRangesAndKeepTheOrderOfTheDump) {
    constexpr uint64_t count = 300'000, step = 1000;
    const auto address = [](uint64_t n) { return nth(0) + n * 16; };
    HprofWriter writer;
    writer.add_class(node_type, "Node", HprofWriter::object_class, {{"next"}});
    writer.add_class(list_type, "Rare", HprofWriter::object_class, {{"next"}});
    for (uint64_t n = 0; n < count; ++n)
        writer.add_instance(address(n), n % step == 7 ? list_type : node_type, {n % step == 7 ? address(0) : 0});
    const IndexedDump graph(writer.finish());
    const InstanceQuery query{.classes = select_classes(graph->classes(), "Rare", false), .window = {.limit = 290}};
    const std::vector<ObjectId> listed = find_instances(*graph, query).listed;
    ASSERT_EQ(listed.size(), query.window.limit);
    for (size_t i = 0; i < listed.size(); ++i) EXPECT_EQ(graph->addresses[listed[i]], address(i * step + 7));
    const DirectReferrers referrers = find_direct_referrers(*graph, graph->by_address.find(address(0)), query.window);
    EXPECT_EQ(referrers.count, count / step);
    EXPECT_EQ(referrers.listed, listed);
}

}  // namespace
}  // namespace perfgap::heap
