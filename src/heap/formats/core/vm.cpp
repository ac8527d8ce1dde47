#include "heap/formats/core/vm.h"

#include <algorithm>
#include <bit>

namespace perfgap::heap::core {
namespace {

// The start of J9RAS never changes, since every tool must find the blob before it knows any layout.
constexpr std::string_view eyecatcher("J9VMRAS\0\x55\xaa\x55\xaa\x55\xaa\x55\xaa", 16);
constexpr uint64_t blob_pointer_offset = 24;

[[noreturn]] void throw_other_program(const Memory& memory) {
    if (memory.had_mapped("/libjvm.so").value_or(false)) {
        throw Error(
            "{0} is a core of a HotSpot JVM, and perfgap reads only those of OpenJ9. This makes a heap dump of it: "
            "jhsdb jmap --binaryheap --exe JAVA --core {0}",
            memory.file().name.string());
    }
    throw Error("{} is a core of a program other than OpenJ9", memory.file().name.string());
}

// The address of J9RAS, and the blob. The VM moves that structure as it starts, so there may be an old copy.
std::pair<uint64_t, std::unique_ptr<Structures>> find_service_record(const Memory& memory) {
    if (!memory.had_mapped("/libj9vm").value_or(true)) throw_other_program(memory);
    std::unique_ptr<Structures> types;
    std::string problem = "it has no J9VMRAS record, which every running OpenJ9 has";
    const uint64_t address = memory.find(eyecatcher, [&](uint64_t candidate) {
        try {
            const uint64_t blob = memory.word(candidate + blob_pointer_offset);
            if (blob == 0) throw Unreadable("its JVM was built without DDR data (j9ddr.dat), or had not yet loaded it");
            types = std::make_unique<Structures>(memory, blob);
            return types->at(candidate, "J9RAS").to("vm", "J9JavaVM")["j9ras"] == candidate;
        } catch (const Unreadable& error) {
            problem = error.what();
            return false;
        }
    });
    if (address == 0) throw Unreadable("{}", problem);
    return {address, std::move(types)};
}

std::vector<Record> list_threads(const Record& java) {
    std::vector<Record> threads;
    for_each_linked(java.to("mainThread", "J9VMThread"), "linkNext",
                    [&](const Record& one) { threads.push_back(one); });
    return threads;
}

// Only a VM that was built for both widths notes which it has chosen.
bool compresses_references(const Structures& types, const Record& java) {
    return types.find_constant("OMR_GC_FULL_POINTERS") == 0 ||
           java.is_set("extendedRuntimeFlags2", "J9_EXTENDED_RUNTIME2_COMPRESS_OBJECT_REFERENCES");
}

ObjectLayout object_layout(const Structures& types, const Record& java) {
    const uint32_t word = compresses_references(types, java) ? 4 : 8;
    const uint64_t alignment = java["objectAlignmentInBytes"];
    if (alignment < 8 || alignment > 256 || !std::has_single_bit(alignment))
        throw Unreadable("its objects have an alignment of {}", alignment);
    return {.header_bytes = word, .reference_bytes = word, .alignment = static_cast<uint32_t>(alignment)};
}

}  // namespace

Vm::Vm(const Memory& process) : Vm(process, find_service_record(process)) {}

Vm::Vm(const Memory& process, std::pair<uint64_t, std::unique_ptr<Structures>> found)
    : owned_types_(std::move(found.second)),
      memory(process),
      types(*owned_types_),
      service(types.at(found.first, "J9RAS")),
      java(service.to("vm", "J9JavaVM")),
      collector(java.to("gcExtensions", "MM_GCExtensions")),
      threads(list_threads(java)),
      layout(object_layout(types, java)),
      reference_shift(layout.reference_bytes == 4 ? java["compressedPointersShift"] % 32 : 0),
      smallest_object(types.constant("J9_GC_MINIMUM_OBJECT_SIZE") % 256) {}

bool Vm::is_paused() const { return java["exclusiveAccessState"] == types.constant("J9_XACCESS_EXCLUSIVE"); }

bool Vm::is_collecting() const {
    // A thread is named here from when it asks to collect. If another has stopped the world, it waits without access.
    // Under balanced it hands that access on to the collector's own thread.
    const uint64_t requester = collector["gcExclusiveAccessThreadId"];
    const auto collects = [&](const Record& thread) {
        return (thread["omrVMThread"] == requester ||
                thread.is_set("privateFlags", "J9_PRIVATE_FLAGS_GC_MAIN_THREAD")) &&
               thread.is_set("publicFlags", "J9_PUBLIC_FLAGS_VM_ACCESS");
    };
    if (is_paused() && std::ranges::any_of(threads, collects)) return true;
    // With -Xgc:concurrentScavenge, objects move while the program runs.
    if (collector.if_any("concurrentScavenger") == 0) return false;
    return collector.to("scavenger", "MM_Scavenger")["_concurrentPhase"] != types.constant("concurrent_phase_idle");
}

bool Vm::is_built_in_loader(uint64_t loader) const {
    return loader == java["systemClassLoader"] || loader == java["extensionClassLoader"] ||
           loader == java["applicationClassLoader"];
}

std::string_view Vm::text_at(uint64_t utf8) const {
    const Record text = types.at(utf8, "J9UTF8");
    return memory.bytes(text.address_of("data"), text["length"]);
}

std::string_view Vm::text_of(const Record& member, std::string_view which) const {
    return text_at(member.part("nameAndSignature", "J9ROMNameAndSignature").relative(which));
}

// A pool is a list of puddles. Bits follow each, from the highest of every 32, and are set for its free elements.
std::vector<uint64_t> Vm::pool_elements(uint64_t pool) const {
    std::vector<uint64_t> elements;
    if (pool == 0) return elements;
    const Record header = types.at(pool, "J9Pool");
    const uint64_t element_bytes = header["elementSize"],
                   per_puddle = header["elementsPerPuddle"] % (uint64_t{1} << 32);
    const uint64_t first = types.at(header.relative("puddleList"), "J9PoolPuddleList").relative("nextPuddle");
    follow_links(first, [&](uint64_t address) {
        const Record puddle = types.at(address, "J9PoolPuddle");
        const uint64_t start = puddle.relative("firstElementAddress");
        const char* free = memory.bytes(puddle.end(), round_up(per_puddle, 32) / 8).data();
        memory.bytes(start, per_puddle * std::clamp<uint64_t>(element_bytes, 8, 1 << 20));
        for (uint64_t i = 0; i < per_puddle; ++i) {
            if ((little_endian(free + i / 32 * 4, 4) >> (31 - i % 32) & 1) == 0)
                elements.push_back(start + i * element_bytes);
        }
        return puddle.relative("nextPuddle");
    });
    return elements;
}

// A small table keeps its entries in its buckets, and a larger one in nodes of lists and trees.
std::vector<uint64_t> Vm::table_entries(uint64_t table) const {
    std::vector<uint64_t> entries;
    if (table == 0) return entries;
    const Record header = types.at(table, "J9HashTable");
    const uint64_t buckets = header["nodes"], list_nodes = header["listNodePool"];
    for (uint64_t i = 0, count = list_nodes == 0 ? header["tableSize"] : 0; i < count; ++i)
        entries.push_back(memory.word(buckets + 8 * i));
    for (const uint64_t node : pool_elements(list_nodes)) entries.push_back(memory.word(node));
    for (const uint64_t node : pool_elements(header["treeNodePool"]))
        entries.push_back(memory.word(node + types.size_of("J9AVLTreeNode")));
    std::erase(entries, 0);
    return entries;
}

void Vm::try_reading(std::string_view what, const std::function<void()>& read) const {
    try {
        read();
    } catch (const Unreadable&) {
        ++losses_[what];
    }
}

}  // namespace perfgap::heap::core
