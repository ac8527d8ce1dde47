#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <span>

#include "base/file.h"
#include "heap/model.h"
#include "heap/traced.h"

namespace perfgap::heap {

// Says what is being done and how much of it is done, from 0 to 1. It may be called from any thread.
using Progress = std::function<void(std::string_view stage, double done)>;

// Collects a reader's objects and references, and hands them on in batches that fit the CPU's cache.
class ObjectSink {
public:
    struct Object {
        uint64_t address = 0;
        uint64_t bytes = 0;
        uint64_t values = 0;  // where its values lie in the dump, or 0; see Graph::fields and Graph::elements
        ClassId type = 0;
        uint64_t first_reference = 0;  // how many references came before it in this part
    };
    using Consumer = std::function<void(std::span<const Object>, std::span<const uint64_t> references)>;

    explicit ObjectSink(Consumer consume) : consume_(std::move(consume)) {}

    [[gnu::always_inline]] void add_object(uint64_t address, ClassId type, uint64_t bytes, uint64_t values) {
        if (objects_ == object_batch_.size()) flush();
        object_batch_[objects_++] = {address, bytes, values, type, flushed_references_ + references_};
    }
    // From the latest object. Null is dropped.
    [[gnu::always_inline]] void add_reference(uint64_t address) {
        add_referent(address);
        references_ -= address == 0 ? 1 : 0;
    }
    // The same, but null is kept. See Class::referent_strength.
    [[gnu::always_inline]] void add_referent(uint64_t address) {
        if (references_ == reference_batch_.size()) flush();
        reference_batch_[references_++] = address;
    }
    [[gnu::noinline]] void flush() {
        consume_(std::span(object_batch_).first(objects_), std::span(reference_batch_).first(references_));
        flushed_references_ += references_;
        objects_ = references_ = 0;
    }

private:
    Consumer consume_;
    std::vector<Object> object_batch_ = std::vector<Object>(1 << 13);
    std::vector<uint64_t> reference_batch_ = std::vector<uint64_t>(1 << 14);
    size_t objects_ = 0, references_ = 0;
    uint64_t flushed_references_ = 0;
};

// One dump, after a first pass that has counted each class's objects and bytes.
class Reader {
public:
    virtual ~Reader() = default;

    virtual const Description& description() const = 0;

    // The objects fall into parts that can be read at the same time. This is the number of objects in each.
    virtual std::vector<uint64_t> part_sizes() const = 0;

    // Gives the same each time. Class objects are objects too, and an instance refers to its class's unless that is
    // a root anyway.
    virtual void read_part(size_t part, ObjectSink& sink) const = 0;

    // Once references have been resolved, a reader may conclude from those that led nowhere that the dump is partial.
    virtual void note_missing_objects(Description& /*description*/, uint64_t /*dangling_references*/) const {}

    // Empty if only an index can tell. It can be called only once.
    virtual std::optional<Traced> trace(const TraceQuery& /*query*/) { return std::nullopt; }
};

struct DumpFile {
    Path name;         // as the user gave it: for messages, and to find files that belong with it
    Descriptor plain;  // its content, which is a private copy if the dump is compressed
    uint64_t size = 0;
};

// Heaps shrink 4 to 20 times, and ones full of empty arrays far more.
constexpr uint64_t largest_plain_dump(uint64_t compressed) {
    return std::max<uint64_t>(compressed * 200, uint64_t{2} << 30);
}

// Other files that reading this dump would use.
std::vector<Path> companion_files(const Path& dump);

// A text dump may have other output before it, so this many bytes are looked at.
inline constexpr size_t format_bytes_needed = 4096;

// Whether the content is that of a known format, plain or compressed.
bool is_dump(std::string_view content);

// Throws unless these first bytes are those of a known format.
void check_format(std::string_view start, const Path& name);

// Recognises the format by content and makes the first pass. The file must outlive the reader.
std::unique_ptr<Reader> open_reader(const DumpFile& file, const Progress& progress);

}  // namespace perfgap::heap
