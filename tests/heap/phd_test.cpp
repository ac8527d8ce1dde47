#include <gmock/gmock.h>

#include <random>

#include "base/text.h"
#include "heap/class_names.h"
#include "heap/formats/openj9/javacore.h"
#include "heap/open.h"
#include "heap/queries/stacks.h"
#include "indexed_dump.h"

namespace perfgap::heap {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

struct PhdFlavour {
    uint32_t version = 6;
    size_t word = 8;
    bool short_hashes = false, is_j9 = true;
};

// Writes each object in the smallest record that holds it, as the VM does.
class PhdWriter {
public:
    explicit PhdWriter(PhdFlavour flavour) : flavour_(flavour) {
        text("portable heap dump");
        number(flavour.version, 4);
        number((flavour.word == 8 ? 1 : 0) | (flavour.short_hashes ? 2 : 0) | (flavour.is_j9 ? 4 : 0), 4);
        number(0x0104, 2);
        text("JRE");
        number(0x0202, 2);
    }

    void instance(uint64_t address, uint64_t type, const std::vector<uint64_t>& references, bool hashed = false) {
        const unsigned gap = code({address}, previous_), width = code(references, address);
        const size_t cached = std::ranges::find(cache_, type) - cache_.begin(), count = references.size();
        const bool is_long = hashed || gap > 1 || count > 7, is_short = !is_long && cached < 4 && count <= 3;
        if (is_long) {
            number(0x0400 | gap << 6 | width << 4 | (hashed ? 2 : 0), 2);
        } else {
            number((is_short ? 0x80 | cached << 5 : 0x40) | count << 3 | gap << 2 | width, 1);
        }
        move_to(address, 1 << gap);
        if (!is_short) number(cache_[next_cached_++ % 4] = type, flavour_.word);
        hash(hashed);
        if (is_long) number(count, 4);
        distances(references, width);
    }

    void bytes(uint64_t address, uint32_t length, bool hashed = false) {
        number(hashed ? 0x0792 : 0x32, hashed ? 2 : 1);
        move_to(address, hashed ? flavour_.word : 4);
        number(length, hashed ? flavour_.word : 4);
        hash(hashed);
        size(length);
    }

    void array(uint64_t address, uint64_t element_type, const std::vector<uint64_t>& references, uint32_t length) {
        number(flavour_.version == 4 ? 0x05A0 : 0x08A0, 2);
        move_to(address, 4);
        number(element_type, flavour_.word);
        hash(false);
        number(references.size(), 4);
        distances(references, 2);
        if (flavour_.version > 4) number(length, 4);
        size(length * 4);
    }

    void type(uint64_t address, std::string_view name, uint64_t super, uint32_t instance_bytes,
              const std::vector<uint64_t>& references) {
        number(0x06A8, 2);
        move_to(address, 4);
        number(instance_bytes, 4);
        hash(true);
        number(super, flavour_.word);
        text(name);
        number(references.size(), 4);
        distances(references, 2);
    }

    std::string finish() const { return out_ + '\3'; }

private:
    int64_t units(uint64_t to, uint64_t from) const {
        return static_cast<int64_t>(to - from) / (flavour_.is_j9 ? 4 : 8);
    }
    unsigned code(const std::vector<uint64_t>& targets, uint64_t from) const {
        int64_t farthest = 0;
        for (const uint64_t target : targets) farthest = std::max(farthest, std::abs(units(target, from)));
        return farthest < 128 ? 0 : farthest < 32768 ? 1 : 2;
    }
    void number(uint64_t value, size_t width) {
        while (width-- > 0) out_ += static_cast<char>(value >> 8 * width);
    }
    void text(std::string_view value) {
        number(value.size(), 2);
        out_ += value;
    }
    void move_to(uint64_t address, size_t width) { number(units(address, std::exchange(previous_, address)), width); }
    void distances(const std::vector<uint64_t>& targets, unsigned width) {
        for (const uint64_t target : targets) number(units(target, previous_), 1 << width);
    }
    void hash(bool hashed) { number(0x1234, flavour_.short_hashes ? 2 : hashed ? 4 : 0); }
    void size(uint32_t content) { number((16 + (content + 7) / 8 * 8) / 4, flavour_.version >= 6 ? 4 : 0); }

    PhdFlavour flavour_;
    std::string out_;
    uint64_t previous_ = 0;
    std::array<uint64_t, 4> cache_{};
    size_t next_cached_ = 0;
};

constexpr uint64_t phd_base = 0x80000000, phd_items = phd_base + 0x100000;
constexpr uint64_t phd_boot = phd_base, phd_loader = phd_base + 0x20, phd_thread = phd_base + 0x40,
                   phd_weak = phd_base + 0x60, phd_referent = phd_base + 0x80, phd_locked = phd_base + 0xA0,
                   phd_data = phd_base + 0x100, phd_array = phd_base + 0x1000;
constexpr auto phd_flavours =
    std::to_array<PhdFlavour>({{6, 8}, {6, 4}, {5, 4, true}, {5, 8, true}, {4, 4, false, false}});

// A static field holds an array of items, of which the first holds 100 bytes. A weak reference holds another item.
std::string sample_phd(PhdFlavour flavour, uint32_t items) {
    const auto type = [](uint64_t number) { return phd_base + 0x400 + number * 0x40; };
    PhdWriter writer(flavour);
    writer.instance(phd_boot, type(2), {});
    writer.instance(phd_loader, type(2), {});
    writer.instance(phd_thread, type(3), {}, true);
    writer.instance(phd_weak, type(4), {phd_referent});
    writer.instance(phd_referent, type(5), {});
    writer.instance(phd_locked, type(5), {});
    writer.bytes(phd_data, 100);
    writer.bytes(phd_data + 0x80, 8, true);
    std::vector<uint64_t> elements(items);
    for (uint32_t i = 0; i < items; ++i) {
        elements[i] = phd_items + uint64_t{i} * 24;
        writer.instance(elements[i], type(5), i == 0 ? std::vector{phd_data} : std::vector<uint64_t>{});
    }
    writer.array(phd_array, type(5), elements, items);
    writer.type(type(0), "java/lang/Object", 0, 12, {phd_boot, phd_loader});
    writer.type(type(1), "java/lang/Class", type(0), 60, {phd_boot});
    writer.type(type(2), "java/lang/ClassLoader", type(0), 32, {phd_boot});
    writer.type(type(3), "java/lang/Thread", type(0), 32, {phd_boot});
    writer.type(type(4), "java/lang/ref/WeakReference", type(0), 24, {phd_boot});
    writer.type(type(5), "shop/Item", type(0), 20, {phd_loader, phd_array, phd_weak});
    return writer.finish();
}

constexpr std::string_view sample_javacore =
    "1TIDATETIMEUTC Date: 2026/01/02 at 03:04:05:006 (UTC)\r\n"
    "3XMTHREADINFO      \"caf\xe9 \"1\"\" J9VMThread:0x14E00, omrthread_t:0x7F, java/lang/Thread:0x0000000080000040, "
    "state:R\r\n"
    "4XESTACKTRACE                at shop/Item$$Lambda/0x0000b4.run(Bytecode PC:4(Compiled Code))\r\n"
    "4XESTACKTRACE                at shop/Item.pack(Item.java:7)\r\n"
    "5XESTACKTRACE                   (entered lock: shop/Item@0x00000000800000A0, entry count: 1)\r\n"
    "3XMTHREADINFO      Anonymous native thread\r\n"
    "3XMTHREADINFO      \"again\" J9VMThread:0x14E00, omrthread_t:0x7F, java/lang/Thread:0x0000000080000040, "
    "state:R\r\n"
    "4XESTACKTRACE                at shop/Item.pack(Item.java:7)\r\n"
    "3XMTHREADINFO      \"moved\" J9VMThread:0x15000, omrthread_t:0x8F, java/lang/Thread:0x0000000080000080, "
    "state:R\r\n";

TEST(Phd, EveryVersionGivesTheSameGraph) {
    constexpr uint32_t items = 300'000;
    for (const PhdFlavour& flavour : phd_flavours) {
        SCOPED_TRACE(fmt::format("version {}, {}-byte words", flavour.version, flavour.word));
        const IndexedDump dump(sample_phd(flavour, items));
        const auto at = [&](uint64_t address) { return dump->by_address.find(address); };
        ASSERT_EQ(dump->size(), items + 15);
        EXPECT_FALSE(dump->description().partial || dump->description().has_values ||
                     dump->description().has_all_roots);
        EXPECT_EQ(dump->facts.irregularities.dangling_references, 0);
        EXPECT_EQ(dump->class_of(at(phd_array)).name, "shop.Item[]");
        EXPECT_EQ(dump->class_of(at(phd_items)).loader, phd_loader);
        EXPECT_EQ(dump->class_of(at(phd_items)).objects, items + 2);
        EXPECT_EQ(dump->class_of(at(phd_data)).bytes, 120 + 24);
        EXPECT_EQ(dump->retained[at(phd_array)], 16 + items * (4 + 24) + 120);
        EXPECT_EQ(dump->states[at(phd_data)], State::strong);
        EXPECT_EQ(dump->states[at(phd_referent)], State::unknown);
        EXPECT_EQ(dump->states[at(phd_locked)], State::unknown);
    }
}

TEST(Phd, AJavacoreSaysWhichThreadRanOutOfMemory) {
    const std::string threads = R"(1XMCURTHDINFO  Current thread
3XMTHREADINFO      "exporter" J9VMThread:0x10, j9thread_t:0x20, java/lang/Thread:0x30, state:R, prio=5
1XMTHDINFO     Thread Details
3XMTHREADINFO      "main" J9VMThread:0x11, j9thread_t:0x21, java/lang/Thread:0x31, state:R, prio=5
)";
    const Javacore failed = parse_javacore(
        "1TISIGINFO     Dump Event \"systhrow\" (00040000) Detail \"java/lang/OutOfMemoryError\" received\n" + threads);
    EXPECT_TRUE(failed.threads.at(0).ran_out_of_memory);
    EXPECT_FALSE(failed.threads.at(1).ran_out_of_memory);
    EXPECT_FALSE(
        parse_javacore("1TISIGINFO     Dump Event \"user\" received\n" + threads).threads[0].ran_out_of_memory);
}

TEST(Phd, TakesThreadsFromItsOwnJavacore) {
    const test::TempDir folder, index;
    const Path dump = folder.write("heapdump.20260102.030405.77.0002.phd", sample_phd({}, 10));
    folder.write("javacore.20260102.030405.78.0003.txt", "");
    folder.write("javacore.20260101.030405.77.0003.txt", "");
    EXPECT_THAT(companion_files(dump), ElementsAre());
    folder.write("javacore.20260102.030405.77.0007.txt", "");
    const Path javacore = folder.write("javacore.20260102.030405.77.0003.txt", sample_javacore);
    EXPECT_THAT(companion_files(dump.string() + ".gz"), ElementsAre(javacore));

    const Graph graph = index_beside(dump, index);
    const std::vector<ThreadStack> stacks = thread_stacks(graph);
    ASSERT_EQ(stacks.size(), 2);
    EXPECT_EQ(stacks[0].thread->name, "caf\xe9 \"1\"");
    EXPECT_THAT(stacks[0].thread->frames,
                ElementsAre("shop.Item$$Lambda/0x0000b4.run(Bytecode PC:4)", "shop.Item.pack(Item.java:7)"));
    EXPECT_EQ(stacks[0].retained, 32 + 24);
    ASSERT_EQ(stacks[0].references.size(), 1);
    EXPECT_EQ(stacks[0].references[0].frame, 1);
    EXPECT_EQ(stacks[1].object, none);
    EXPECT_THAT(graph.description().warnings, Contains(HasSubstr("1 threads of")));
    EXPECT_EQ(graph.description().taken_at_ms, 1767323045000);
}

TEST(Phd, CutShortAtAnyByteIsPartial) {
    for (const PhdFlavour& flavour : {phd_flavours[0], phd_flavours[2]}) {
        const std::string whole = sample_phd(flavour, 5);
        size_t objects = 0;
        for (size_t size = 20; size < whole.size(); ++size) {
            try {
                const IndexedDump dump(whole.substr(0, size));
                EXPECT_TRUE(dump->description().partial) << size;
                EXPECT_LE(std::exchange(objects, dump->size()), dump->size());
                EXPECT_THAT(dump->states.values(), ::testing::Not(Contains(State::unreachable)));
            } catch (const Error& error) {
                EXPECT_EQ(objects, 0) << size;
                EXPECT_THAT(error.what(), HasSubstr("holds no heap"));
            }
        }
        EXPECT_EQ(objects, 20);
    }
}

void expect_mutants_open_or_name_an_offset(const std::string& whole, unsigned mutants) {
    for (unsigned seed = 0; seed < mutants; ++seed) {
        std::mt19937 random(seed);
        std::string mutant = whole;
        for (unsigned changes = 1 + seed % 3; changes > 0; --changes)
            mutant[20 + random() % (mutant.size() - 20)] = static_cast<char>(seed % 4 == 0 ? 0xFF : random());
        try {
            const IndexedDump dump(mutant);
            uint64_t objects = 0;
            for (const Class& type : dump->classes()) objects += type.objects;
            EXPECT_EQ(objects, dump->size()) << "seed " << seed;
        } catch (const Error& error) {
            EXPECT_THAT(error.what(), HasSubstr("offset")) << "seed " << seed;
        }
    }
}

TEST(Phd, CorruptionGivesAnErrorWithTheOffset) {
    for (const PhdFlavour& flavour : phd_flavours) expect_mutants_open_or_name_an_offset(sample_phd(flavour, 20), 200);
}

TEST(Phd, CorruptionOfARealDumpGivesAnErrorWithTheOffset) {
    const auto corpus = test::corpus_dir();
    if (!corpus) GTEST_SKIP() << "PERFGAP_CORPUS is not set";
    expect_mutants_open_or_name_an_offset(read_file(*corpus / "heap/heapdump.20100112.141124.11580.0002.phd"), 100);
}

}  // namespace
}  // namespace perfgap::heap
