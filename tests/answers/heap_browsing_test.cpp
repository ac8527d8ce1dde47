#include <gmock/gmock.h>

#include <random>

#include "answers/heap/paging.h"
#include "heap/hprof_writer.h"
#include "support/paths.h"

namespace perfgap::answers {
namespace {

using heap::HprofWriter;
using testing::ElementsAre;

constexpr uint64_t shop_class = 0x2000, item_class = 0x2100, link_class = 0x2200, tag_class = 0x2300,
                   map_class = 0x2400, entry_class = 0x2500;
// The alignment of objects is inferred from their addresses.
constexpr uint64_t shop = 0x10000, loader = 0x10108, popular = 0x10200, item_map = 0x10300, item_array = 0x20000,
                   map_table = 0x30000;
constexpr uint64_t item_count = 60, link_count = 20;

constexpr uint64_t item_at(uint64_t n) { return 0x100000 + n * 0x1000; }
constexpr uint64_t link_at(uint64_t n) { return 0x200000 + n * 0x1000; }

// A shop holds an array of items of random sizes, a map, and a chain in which only links 3 and 7 have a load.
std::string shop_dump(unsigned seed) {
    std::mt19937 random(seed);
    HprofWriter writer;
    constexpr uint64_t object = HprofWriter::object_class;
    writer.add_class(shop_class, "a/Shop", object, {{"items"}, {"chain"}, {"map"}});
    writer.add_class(item_class, "a/Item", object, {{"data"}, {"tag"}}, {}, loader);
    writer.add_class(link_class, "a/b/Link", object, {{"next"}, {"load"}}, {}, loader);
    writer.add_class(tag_class, "a/Item", object, {});
    writer.add_class(map_class, "java/util/HashMap", object, {{"table"}, {"size", heap::Type::int32}});
    writer.add_class(entry_class, "java/util/HashMap$Node", object, {{"key"}, {"value"}, {"next"}});
    writer.add_instance(shop, shop_class, {item_array, link_at(0), item_map});
    writer.add_instance(loader, object, {});
    writer.add_instance(popular, tag_class, {});
    std::vector<uint64_t> items, entries;
    for (uint64_t n = 0; n < item_count; ++n) {
        const uint64_t item = item_at(n);
        writer.add_instance(item, item_class, {item + 0x100, popular});
        writer.add_primitive_array(item + 0x100, heap::Type::int8, std::string(random() % 12 * 8, 'x'));
        writer.add_instance(entries.emplace_back(item + 0x800), entry_class, {popular, loader, 0});
        items.push_back(n % 10 == 9 ? popular : item);
    }
    for (uint64_t n = 0; n < link_count; ++n) {
        const uint64_t load = n == 3 || n == 7 ? link_at(n) + 0x100 : 0;
        writer.add_instance(link_at(n), link_class, {n + 1 == link_count ? 0 : link_at(n + 1), load});
        if (load != 0) writer.add_primitive_array(load, heap::Type::int32, std::string(n * 8, 'y'));
    }
    writer.add_object_array(item_array, items);
    writer.add_object_array(map_table, entries);
    writer.add_instance(item_map, map_class, {map_table, item_count});
    writer.add_root(shop);
    return writer.finish();
}

class HeapBrowsing : public testing::Test {
protected:
    using Rows = std::vector<std::vector<report::Value>>;

    HeapBrowsing() {
        setenv("XDG_CACHE_HOME", (folder_ / "cache").c_str(), 1);
        open(0);
    }

    void open(unsigned seed) {
        dump = std::make_shared<HeapDump>(
            folder_.write(fmt::format("{}-{}.hprof", seed, ++opened_), shop_dump(seed)),
            [] { return [](std::string_view, double) {}; }, nullptr);
    }

    template <typename Request>
    report::Table table(report::Document (*answer)(HeapDump&, const Request&), Request request, const std::string& key,
                        size_t skip = 0, size_t limit = 0) {
        request.skip = skip;
        request.presentation = {report::Format::json, {.limit = limit, .table = key}};
        const report::Document document = answer(*dump, request);
        const auto found = std::ranges::find(document.tables, key, &report::Table::key);
        if (found == document.tables.end()) throw Error("no table {}", key);
        return *found;
    }

    static Rows values_of(const report::Table& table) {
        Rows rows(table.rows.size());
        for (size_t i = 0; i < rows.size(); ++i) {
            for (const report::Cell& cell : table.rows[i]) rows[i].push_back(cell.value);
        }
        return rows;
    }

    template <typename Part>
    static auto column(const report::Table& table, const std::string& key, Part report::Cell::* part) {
        const size_t place = std::ranges::find(table.columns, key, &report::Column::key) - table.columns.begin();
        std::vector<Part> parts;
        parts.reserve(table.rows.size());
        for (const auto& row : table.rows) parts.push_back(row.at(place).*part);
        return parts;
    }
    static auto values(const report::Table& table, const std::string& key) {
        return column(table, key, &report::Cell::value);
    }
    static auto links(const report::Table& table, const std::string& key) {
        return column(table, key, &report::Cell::object);
    }

    // Returns the whole table.
    template <typename Request>
    Rows expect_pages_add_up(report::Document (*answer)(HeapDump&, const Request&), const Request& request,
                             const std::string& key, size_t limit) {
        SCOPED_TRACE(key);
        Rows whole = values_of(table(answer, request, key)), joined;
        EXPECT_GT(whole.size(), 1);
        for (size_t skip = 0; skip <= whole.size() + limit; skip += limit) {
            const report::Table page = table(answer, request, key, skip, limit);
            EXPECT_EQ(page.rows_skipped, std::min(skip, whole.size()));
            EXPECT_EQ(page.rows_skipped + page.rows.size() + page.rows_not_built, whole.size());
            std::ranges::copy(heap::Window{.limit = limit}.of<const Rows::value_type>(values_of(page)),
                              std::back_inserter(joined));
        }
        EXPECT_EQ(joined, whole);
        return whole;
    }

    static ShowRequest show(uint64_t address) { return {{}, heap::format_address(address)}; }
    static DominatorsRequest below(uint64_t address, bool fold_chains = false) {
        return {.address = address == 0 ? "" : heap::format_address(address), .fold_chains = fold_chains};
    }

    std::shared_ptr<HeapDump> dump;

private:
    test::TempDir folder_;
    int opened_ = 0;
};

report::Document duplicates_of(HeapDump& dump, const DuplicatesRequest& request) {
    return heap_duplicates({std::shared_ptr<HeapDump>(std::shared_ptr<void>(), &dump)}, request);
}

report::Document duplicates_of_two(HeapDump& dump, const DuplicatesRequest& request) {
    return heap_duplicates({2, std::shared_ptr<HeapDump>(std::shared_ptr<void>(), &dump)}, request);
}

TEST_F(HeapBrowsing, PagesAddUpToTheWholeTableWithAndWithoutTheCompleteIndex) {
    for (unsigned seed = 0; seed < 4; ++seed) {
        open(seed);
        const size_t limit = 2 + seed * 5;
        const auto all_tables = [&] {
            return std::vector{
                expect_pages_add_up(heap_show, show(item_array), "elements", limit),
                expect_pages_add_up(heap_show, show(item_map), "elements", limit),
                expect_pages_add_up(heap_show, show(popular), "referrers", limit),
                expect_pages_add_up(heap_show, show(shop), "fields", limit),
                expect_pages_add_up(heap_instances, {.classes = {"byte[]"}}, "instances", limit),
                expect_pages_add_up(heap_instances, {.classes = {"a.*"}, .states = 1}, "instances", limit),
                expect_pages_add_up(heap_instances, {.classes = {"a.*"}}, "classes", limit),
                expect_pages_add_up(heap_instances, {.classes = {"a.Item"}, .order = HeapOrder::retained}, "instances",
                                    limit),
                expect_pages_add_up(heap_instances,
                                    {.classes = {"byte[]", false, {"length>8"}}, .order = HeapOrder::bytes},
                                    "instances", limit),
                expect_pages_add_up(heap_dominators, below(0), "objects", limit),
                expect_pages_add_up(heap_dominators, below(item_array), "objects", limit),
                expect_pages_add_up(heap_dominators, {.depth = 5}, "tree", limit),
                expect_pages_add_up(heap_dominators, {.by_class = true}, "classes", limit),
                expect_pages_add_up(heap_histogram, {}, "classes", limit),
                expect_pages_add_up(heap_histogram, {.by = heap::CensusBy::package, .live = true}, "packages", limit),
                expect_pages_add_up(duplicates_of, {}, "groups", limit),
                expect_pages_add_up(duplicates_of_two, {}, "groups", limit),
                expect_pages_add_up(heap_sql, {{}, "SELECT address, class FROM objects"}, "rows", limit)};
        };
        const std::vector<Rows> searched = all_tables();
        heap_index(*dump, {});
        EXPECT_EQ(all_tables(), searched);
    }
}

TEST_F(HeapBrowsing, WithoutATableOnlyTheLongOnesAreSkipped) {
    ShowRequest request = show(item_map);
    request.skip = item_count - 1;
    std::map<std::string, std::pair<size_t, size_t>> skipped_and_shown;
    for (const report::Table& one : heap_show(*dump, request).tables)
        skipped_and_shown[one.key] = {one.rows_skipped, one.rows.size()};
    EXPECT_EQ(skipped_and_shown, (decltype(skipped_and_shown){
                                     {"fields", {0, 2}}, {"elements", {item_count - 1, 1}}, {"referrers", {1, 0}}}));
}

TEST_F(HeapBrowsing, CellsLinkToTheirObjects) {
    EXPECT_THAT(links(table(heap_show, show(shop), "fields"), "value"), ElementsAre(item_array, link_at(0), item_map));
    EXPECT_THAT(links(table(heap_show, show(link_at(0)), "fields"), "value"), ElementsAre(link_at(1), 0));
    EXPECT_THAT(links(table(heap_show, show(item_array), "elements", 8, 2), "value"), ElementsAre(item_at(8), popular));
    const report::Table entry = table(heap_show, show(item_map), "elements", 5, 1);
    EXPECT_THAT(links(entry, "key"), ElementsAre(popular));
    EXPECT_THAT(links(entry, "value"), ElementsAre(loader));
    EXPECT_THAT(links(table(heap_histogram, {.by = heap::CensusBy::loader}, "loaders"), "loader"),
                testing::UnorderedElementsAre(0, loader));
    const std::string query =
        "SELECT address AS a FROM objects WHERE class = 'a.Shop' UNION ALL VALUES ('0x8'), ('10000')";
    EXPECT_THAT(links(table(heap_sql, {{}, query}, "rows"), "a"), ElementsAre(shop, 0, 0));
}

TEST_F(HeapBrowsing, TheDominatorTreeOpensLevelByLevelAndAChainAtOnce) {
    using report::Value;
    const report::Table items = table(heap_dominators, below(item_array), "objects");
    // Only the items refer to their class.
    ASSERT_EQ(items.rows.size(), item_count / 10 * 9 + 1);
    for (size_t i = 0; i < items.rows.size(); ++i) {
        const uint64_t address = links(items, "address")[i];
        EXPECT_EQ(values(items, "via")[i],
                  Value(address == item_class ? "" : fmt::format("[{}]", (address - item_at(0)) / 0x1000)));
    }

    const report::Table parts = table(heap_dominators, below(shop, true), "objects", 1);
    EXPECT_THAT(links(parts, "address"), ElementsAre(item_map, link_at(0), loader, popular));
    EXPECT_THAT(values(parts, "via"), ElementsAre(Value("map"), Value("chain"), Value(""), Value("")));
    EXPECT_THAT(values(parts, "dominated"), ElementsAre(Value(true), Value(true), Value(false), Value(false)));
    EXPECT_EQ(values(parts, "objects").at(1), Value(int64_t{link_count}));

    const report::Table loads = table(heap_dominators, below(link_at(0), true), "objects");
    EXPECT_THAT(links(loads, "address"), ElementsAre(link_at(7) + 0x100, link_at(3) + 0x100, link_class));
    EXPECT_THAT(values(loads, "via"), ElementsAre(Value("load"), Value("load"), Value("<class>")));
    EXPECT_THAT(links(table(heap_dominators, below(link_at(0)), "objects"), "address"),
                ElementsAre(link_at(1), link_class));
}

TEST_F(HeapBrowsing, PackagesAndLoadersLeadToTheirClassesAndInstances) {
    using report::Value;
    const std::string own = heap::format_address(loader);
    const auto classes_of = [&](const ClassChoice& choice) {
        return values(table(heap_histogram, {.classes = choice}, "classes"), "class");
    };
    EXPECT_THAT(classes_of({.package = "a.b"}), ElementsAre(Value("a.b.Link")));
    EXPECT_THAT(classes_of({.package = "(primitive arrays)"}), ElementsAre(Value("byte[]"), Value("int[]")));
    EXPECT_THAT(classes_of({.loader = own}), ElementsAre(Value("a.Item"), Value("a.b.Link")));
    EXPECT_THAT(classes_of({.package = "a", .loader = "boot"}), ElementsAre(Value("a.Shop"), Value("a.Item")));
    EXPECT_EQ(table(heap_instances, {.classes = {.name = "a.Item", .loader = own}}, "instances").rows.size(),
              item_count);
    EXPECT_THAT(links(table(heap_instances, {.classes = {.name = "a.Item", .loader = "boot"}}, "instances"), "address"),
                ElementsAre(popular));
    EXPECT_THROW(classes_of({.name = "a.Shop", .loader = own}), Error);
    EXPECT_THROW(classes_of({.loader = "mine"}), UsageError);
}

}  // namespace
}  // namespace perfgap::answers
