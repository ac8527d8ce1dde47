#include <gmock/gmock.h>

#include <random>

#include "base/input.h"
#include "base/text.h"
#include "heap/class_names.h"
#include "heap/queries/class_set.h"
#include "heap/values.h"
#include "indexed_dump.h"

namespace perfgap::heap {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

// Records start with a line feed, and a list of references ends in a space.
constexpr std::string_view small_classic_dump =
    "// Version: JRE 21 Linux amd64-64"
    "\n0x00000000E0001000 [24] OBJ java/lang/ClassLoader\n\t0x00000000E0001018 "
    "\n0x00000000E0001018 [32] OBJ shop/Loader\n\t"
    "\n0x00000000E0001038 [16] OBJ shop/Cart\n\t0x00000000E0001048 0x00000000E0001060 "
    "\n0x00000000E0001048 [24] OBJ [[I\n\t"
    "\n0x00000000E0001060 [32] OBJ java/lang/ref/WeakReference\n\t0x00000000E0001080 "
    "\n0x00000000E0001080 [4000] OBJ [B\n\t"
    "\n0x00000000E0003000 [16] OBJ shop/Twin\n\t"
    "\n0x00000000E0000100 [120] CLS java/lang/Object\n\t0x00000000E0001000 "
    "\n0x00000000E0000200 [120] CLS java/lang/Class\n\t0x00000000E0001000 "
    "\n0x00000000E0000300 [120] CLS shop/Cart\n\t0x00000000E0001018 0x00000000E0001038 "
    "\n0x00000000E0000400 [120] CLS shop/Twin\n\t0x00000000E0001018 "
    "\n0x00000000E0000500 [120] CLS shop/Twin\n\t0x00000000E0001000 "
    "\n// Breakdown - Classes: 5, Objects: 5, ObjectArrays: 0, PrimitiveArrays: 2"
    "\n// EOF:  Total 'Objects',Refs(null) : 12,20(10)\n";

TEST(ClassicDump, GivesClassesLoadersAndReferences) {
    std::string from_windows;
    for (const char c : small_classic_dump) from_windows += c == '\n' ? "\r\n" : std::string(1, c);
    for (const std::string_view text : {small_classic_dump, std::string_view(from_windows)}) {
        const IndexedDump dump(text);
        const Values values(*dump);
        const auto at = [&](uint64_t offset) { return dump->by_address.find(0xE0000000 + offset); };
        EXPECT_EQ(dump->size(), 12);
        EXPECT_FALSE(dump->description().partial);
        EXPECT_EQ(values.label(at(0x1048)), "int[][]");
        EXPECT_EQ(values.label(at(0x300)), "class shop.Cart");
        EXPECT_EQ(dump->class_of(at(0x1038)).loader, 0xE0001018);
        EXPECT_EQ(dump->class_of(at(0x1080)).element, Type::int8);
        EXPECT_EQ(dump->states[at(0x1048)], State::strong);
        EXPECT_EQ(dump->states[at(0x1080)], State::unknown);
        EXPECT_EQ(dump->dominators[at(0x1038)], at(0x300));
        EXPECT_THAT(dump->description().warnings, Contains(HasSubstr("several loaders")));
        EXPECT_THROW(select_classes(dump->classes(), "Cart", true), Error);
    }
}

TEST(ClassicDump, ACutInventsNoNameAndNoAddress) {
    const IndexedDump whole(small_classic_dump);
    for (size_t size = small_classic_dump.find("\n\t") + 1; size < small_classic_dump.size() - 1; size += 7) {
        const IndexedDump dump(small_classic_dump.substr(0, size));
        EXPECT_TRUE(dump->description().partial) << size;
        for (ObjectId id = 0; id < dump->size(); ++id) EXPECT_EQ(dump->class_of(id).name, whole->class_of(id).name);
    }
}

TEST(ClassicDump, DamageGivesAWarningOrAnError) {
    const std::string whole(small_classic_dump);
    const size_t line = whole.find("\n0x00000000E0003000");
    const IndexedDump shorter(std::string(whole).erase(line, whole.find("\n0x", line + 1) - line));
    EXPECT_THAT(shorter->description().warnings, Contains(HasSubstr("11 objects, but its last line counts 12")));
    EXPECT_THAT([&] { IndexedDump{std::string(whole).erase(line + 20, 1)}; },
                ::testing::ThrowsMessage<Error>(HasSubstr("line 14 is not a record")));
    std::mt19937 random(8);
    for (int round = 0; round < 100; ++round) {
        std::string mutant = whole;
        for (int i = 0; i < 3; ++i) mutant[random() % mutant.size()] = whole[random() % whole.size()];
        try {
            EXPECT_LE(IndexedDump(mutant)->size(), 12);
        } catch (const Error& error) {
            EXPECT_THAT(error.what(), HasSubstr("dump"));
        }
    }
}

using CountsAndBytes = std::map<std::string, std::pair<uint64_t, uint64_t>>;

CountsAndBytes counts_and_bytes_of(const Graph& graph) {
    CountsAndBytes amounts;
    for (const Class& type : graph.classes()) {
        if (type.objects == 0) continue;
        amounts[type.name].first += type.objects;
        amounts[type.name].second += type.bytes;
    }
    return amounts;
}

// The histogram is from OpenJ9's own reader, on a core of the same process.
TEST(ClassicDump, AgreesWithThePhdAndWithOpenJ9) {
    const auto corpus = test::corpus_dir();
    if (!corpus) GTEST_SKIP() << "PERFGAP_CORPUS is not set";
    CountsAndBytes expected;
    const std::string histogram = read_file(*corpus / "openj9/shape.histogram.tsv");
    for (const std::string_view line : split_lines(histogram)) {
        const auto cells = split(line, '\t');
        if (cells.size() != 3 || cells[2].starts_with("Total")) continue;
        expected[source_name(cells[2])].first += std::stoull(std::string(cells[0]));
        expected[source_name(cells[2])].second += std::stoull(std::string(cells[1]));
    }
    const test::TempDir folder, phd_index, classic_index;
    const std::string text(Input(*corpus / "openj9/shape.classic.txt.gz", 1 << 30).bytes());
    folder.write("shape.javacore.txt", read_file(*corpus / "openj9/shape.javacore.txt"));
    const Graph classic = index_beside(folder.write("shape.classic.txt", text), classic_index);
    const Graph phd = index_beside(*corpus / "openj9/shape.phd", phd_index);
    EXPECT_EQ(counts_and_bytes_of(phd), expected);

    // The text dump alone counts the word that the VM adds to an object for its hash code.
    expected["java.lang.Class"].second += 8 * expected["java.lang.Class"].first;
    expected["java.lang.Thread"].second += 8 * expected["java.lang.Thread"].first;
    expected["java.lang.invoke.MethodHandleImpl$AsVarargsCollector"].second += 16;
    EXPECT_EQ(counts_and_bytes_of(classic), expected);

    size_t other_states = 0;
    for (ObjectId id = 0; id < phd.size(); ++id)
        other_states += phd.states[id] == classic.states[classic.by_address.find(phd.addresses[id])] ? 0 : 1;
    EXPECT_EQ(other_states, 0);
    for (const Graph* graph : {&phd, &classic}) {
        // Dead objects refer to others that have been freed.
        EXPECT_EQ(graph->facts.irregularities.dangling_references, 571);
        EXPECT_THAT(graph->description().threads, Contains(::testing::Field(&Thread::name, "main")));
        EXPECT_EQ(totals_of(*graph, select_classes(graph->classes(), "HeapShape$*Customer", false)).live().objects,
                  4000);
    }
}

}  // namespace
}  // namespace perfgap::heap
