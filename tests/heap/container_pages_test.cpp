#include <gmock/gmock.h>

#include <random>

#include "heap/hprof_writer.h"
#include "heap/indexed_dump.h"
#include "heap/queries/containers.h"

namespace perfgap::heap {
namespace {

// Collections that are long enough for several bookmarks. The nth entry of each has the value `item(n)`.
class LongCollections {
public:
    static constexpr uint64_t entries = 13'000;

    static uint64_t item(uint64_t n) { return 0x7000'0000 + n * 16; }

    LongCollections() {
        add_class(node_, "Node", {"key", "value", "item", "next", "after", "left", "right"});
        const uint64_t hash_map = sized("HashMap", "table", buckets(0, entries, 3));
        const uint64_t chain = run_of_nodes(0);
        sized("LinkedList", "first", chain);
        add("concurrent/ConcurrentLinkedQueue", {{"head"}}, {chain});
        sized("concurrent/LinkedBlockingDeque", "first", run_of_nodes(entries / 2), "count");
        sized("TreeMap", "root", tree(0, entries));
        add("Collections$UnmodifiableMap", {{"m"}}, {hash_map});
        std::vector<uint64_t> items, pairs;
        for (uint64_t n = 0; n < entries; ++n) {
            items.push_back(item((n + entries - 5000) % entries));
            pairs.insert(pairs.end(), {item(n), item(n), 0, 0});
        }
        add("concurrent/ArrayBlockingQueue", {{"items"}, {"count", Type::int32}, {"takeIndex", Type::int32}},
            {array(items), entries, 5000});
        sized("IdentityHashMap", "table", array(pairs));
        const uint64_t linked = next_class();
        writer_.add_class(linked, "java/util/LinkedHashMap", 0x2100, {{"head"}});
        writer_.add_instance(all.emplace_back(next_address()), linked, {chain, 0, entries});
        const uint64_t segment = next_class();
        writer_.add_class(segment, "Segment", HprofWriter::object_class, {{"table"}, {"count", Type::int32}});
        std::vector<uint64_t> segments;
        for (const uint64_t first : {uint64_t{0}, entries / 2}) {
            writer_.add_instance(segments.emplace_back(next_address()), segment,
                                 {buckets(first, first + entries / 2, 2), entries / 2});
        }
        add("concurrent/ConcurrentHashMap", {{"segments"}}, {array(segments)});
    }

    std::string finish() {
        for (const uint64_t address : all) writer_.add_root(address);
        return writer_.finish();
    }

    std::vector<uint64_t> all;

private:
    uint64_t next_class() { return latest_class_ += 0x100; }
    uint64_t next_address() { return latest_address_ += 64; }

    void add_class(uint64_t address, const std::string& name, const std::vector<std::string>& references) {
        std::vector<Field> fields;
        fields.reserve(references.size());
        for (const std::string& field : references) fields.push_back({field});
        writer_.add_class(address, name, HprofWriter::object_class, fields);
    }
    uint64_t add(const std::string& name, const std::vector<Field>& fields, const std::vector<uint64_t>& values) {
        const uint64_t type = next_class();
        writer_.add_class(type, "java/util/" + name, HprofWriter::object_class, fields);
        writer_.add_instance(all.emplace_back(next_address()), type, values);
        return all.back();
    }
    uint64_t sized(const std::string& name, const std::string& data, uint64_t start, const std::string& size = "size") {
        return add(name, {{data}, {size, Type::int32}}, {start, entries});
    }
    uint64_t array(const std::vector<uint64_t>& elements) {
        writer_.add_object_array(next_address(), elements);
        return std::exchange(latest_address_, latest_address_ + 64 * elements.size());
    }
    uint64_t node(uint64_t n, uint64_t next, uint64_t left = 0, uint64_t right = 0) {
        writer_.add_instance(next_address(), node_, {item(n), item(n), item(n), next, next, left, right});
        return latest_address_;
    }
    // Unless `loop_to` is 0, the last node leads back to that one.
    uint64_t run_of_nodes(uint64_t loop_to) {
        uint64_t next = loop_to == 0 ? 0 : latest_address_ + 64 * (entries - loop_to);
        for (uint64_t n = entries; n-- > 0;) next = node(n, next);
        return next;
    }
    uint64_t buckets(uint64_t begin, uint64_t end, uint64_t each) {
        std::vector<uint64_t> table;
        for (; begin < end; begin += each) {
            uint64_t next = 0;
            for (uint64_t n = std::min(end, begin + each); n-- > begin;) next = node(n, next);
            table.insert(table.end(), {0, next});
        }
        return array(table);
    }
    uint64_t tree(uint64_t begin, uint64_t end) {
        const uint64_t middle = (begin + end) / 2;
        return begin == end ? 0 : node(middle, 0, tree(begin, middle), tree(middle + 1, end));
    }

    HprofWriter writer_;
    uint64_t node_ = 0x2000, latest_class_ = node_, latest_address_ = 0x100000;
};

void expect_pages_in_place(const Graph& graph, const std::vector<uint64_t>& collections) {
    constexpr uint64_t entries = LongCollections::entries;
    const Values values(graph);
    const Containers containers(values);
    std::mt19937 random(1);
    for (const uint64_t address : collections) {
        const ObjectId id = graph.by_address.find(address);
        SCOPED_TRACE(graph.class_of(id).name);
        std::vector<Window> windows{{4096, 2}, {4095, 2}, {8190, 10}, {entries - 3, 10}, {entries, 5}, {entries * 9}};
        for (int i = 0; i < 6; ++i) windows.push_back({random() % entries, random() % 5000});
        for (const Window& window : windows) {
            const Containers::Page page = containers.page(id, window);
            ASSERT_EQ(page.entries.size(), std::min(window.end(), entries) - std::min(window.skip, entries));
            for (size_t i = 0; i < page.entries.size(); ++i)
                ASSERT_EQ(page.entries[i].value.bits, LongCollections::item(window.skip + i)) << window.skip;
            EXPECT_EQ(page.total.value_or(window.end() <= entries ? entries : 0), entries);
        }
        EXPECT_EQ(containers.size(id), entries);
    }
}

TEST(ContainerPages, EachHasTheEntriesOfItsPlaceWhateverWasAskedBefore) {
    LongCollections written;
    expect_pages_in_place(*IndexedDump(written.finish()), written.all);
}

TEST(ContainerPages, BookmarksInTheIndexLeadToTheSame) {
    LongCollections written;
    const IndexedDump graph(written.finish());
    Containers(Values(*graph)).store_bookmarks(LongCollections::entries);
    const ObjectId map = graph->by_address.find(written.all.front());
    ASSERT_TRUE(exists(graph->index / "bookmarks" / std::to_string(map)));
    expect_pages_in_place(Graph(graph->index, MappedFile(graph->index / "dump")), written.all);
}

}  // namespace
}  // namespace perfgap::heap
