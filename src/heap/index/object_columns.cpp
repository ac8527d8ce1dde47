#include "heap/index/object_columns.h"

#include <atomic>
#include <numeric>

#include "base/parallel.h"
#include "heap/index/address_map.h"
#include "os/waiting.h"

namespace perfgap::heap {
namespace {

using Objects = std::span<const ObjectSink::Object>;
using References = std::span<const uint64_t>;

// Where each part starts, and at the end where the last one ends.
std::vector<uint64_t> starts_of(std::vector<uint64_t> sizes) {
    sizes.push_back(0);
    std::exclusive_scan(sizes.begin(), sizes.end(), sizes.begin(), uint64_t{0});
    return sizes;
}

// Calls `consume(part, first_object, objects, references)` for every batch, and for a part's batches in order.
template <typename Consume>
void read_all(const Reader& reader, std::string_view stage, const Progress& progress, Consume consume) {
    const std::vector<uint64_t> first_objects = starts_of(reader.part_sizes());
    parallel_for(first_objects.size() - 1, [&](size_t part) {
        uint64_t next = first_objects[part];
        ObjectSink sink([&](Objects objects, References references) {
            consume(part, std::exchange(next, next + objects.size()), objects, references);
        });
        reader.read_part(part, sink);
        sink.flush();
        if (next != first_objects[part + 1]) throw Error("the dump changed while it was read");
        os::throw_if_interrupted();
        progress(stage, static_cast<double>(part) / static_cast<double>(first_objects.size()));
    });
}

struct FirstPass {
    std::vector<uint64_t> references;  // by part
    uint64_t address_bits = 0;
};

FirstPass write_objects(const Reader& reader, const Path& index, const Progress& progress) {
    WideColumnWriter addresses(index / columns::address), bytes(index / columns::bytes),
        values(index / columns::values);
    const ColumnWriter types(index / columns::type);
    FirstPass found{std::vector<uint64_t>(reader.part_sizes().size())};
    read_all(reader, "reading objects", progress,
             [&](size_t part, uint64_t first, Objects objects, References references) {
                 uint64_t address_bits = 0;
                 std::vector<ClassId> batch_types(objects.size());
                 for (size_t i = 0; i < objects.size(); ++i) {
                     batch_types[i] = objects[i].type;
                     address_bits |= objects[i].address;
                 }
                 types.write(first, batch_types);
                 addresses.write(first, objects.size(), [&](size_t i) { return objects[i].address; });
                 bytes.write(first, objects.size(), [&](size_t i) { return objects[i].bytes; });
                 values.write(first, objects.size(), [&](size_t i) { return objects[i].values; });
                 found.references[part] += references.size();
                 std::atomic_ref(found.address_bits) |= address_bits;
             });
    for (WideColumnWriter* column : {&addresses, &bytes, &values}) column->finish();
    return found;
}

// Returns the number of references to addresses at which the dump has no object.
uint64_t write_references(const Reader& reader, const Path& index, const std::vector<uint64_t>& counts,
                          const Progress& progress) {
    const AddressMap map(index);
    WideColumnWriter first_references(index / columns::first_reference);
    const ColumnWriter targets(index / columns::references);
    const std::vector<uint64_t> starts = starts_of(counts);
    std::vector<uint64_t> next = starts;
    std::atomic<uint64_t> dangling = 0;
    read_all(reader, "resolving references", progress,
             [&](size_t part, uint64_t first, Objects objects, References references) {
                 first_references.write(first, objects.size(),
                                        [&](size_t i) { return starts[part] + objects[i].first_reference; });
                 std::vector<ObjectId> ids;
                 map.find_all(references, ids);
                 dangling += std::ranges::count(ids, none) - std::ranges::count(references, 0);
                 targets.write(std::exchange(next[part], next[part] + ids.size()), ids);
             });
    if (!std::equal(starts.begin() + 1, starts.end(), next.begin())) throw Error("the dump changed while it was read");
    first_references.write(starts_of(reader.part_sizes()).back(), 1, [&](size_t) { return starts.back(); });
    first_references.finish();
    return dangling;
}

}  // namespace

void write_object_columns(const Reader& reader, const Path& index, const ScratchSpace& space, const Progress& progress,
                          Irregularities& irregularities) {
    const FirstPass found = write_objects(reader, index, progress);
    irregularities.shared_addresses = build_address_map(index, found.address_bits, space);
    irregularities.dangling_references = write_references(reader, index, found.references, progress);
}

}  // namespace perfgap::heap
