#include "heap/formats/core/core_reader.h"

#include <fmt/format.h>

#include "base/units.h"
#include "heap/formats/core/references.h"
#include "heap/formats/core/tracer.h"

namespace perfgap::heap::core {
namespace {

class CoreReader final : public Reader {
public:
    CoreReader(std::unique_ptr<Memory> memory, const Progress& progress)
        : memory_(std::move(memory)),
          vm_(*memory_),
          table_(read_classes(vm_)),
          heap_(vm_, table_),
          census_(take_census(heap_, table_.classes.size(), progress)) {
        Roots found = find_roots(table_, heap_, census_);
        holdings_ = std::move(found.holdings);
        description_ = {.format = "OpenJ9 core",
                        .runtime = RuntimeId::openj9,
                        .taken_at_ms = static_cast<int64_t>(vm_.service.if_any("dumpTimeMillis")),
                        .layout = vm_.layout,
                        .classes = table_.classes,
                        .threads = std::move(found.threads),
                        .roots = std::move(found.roots),
                        .id_bytes = vm_.layout.reference_bytes,
                        .core = heap_.storage(),
                        .undecoded_bytes = census_.undecoded_bytes};
        description_.core->detached_arrays = census_.detached_arrays;
        for (ClassId id = 0; id < table_.classes.size(); ++id) {
            description_.classes[id].objects = census_.by_class[id].objects;
            description_.classes[id].bytes = census_.by_class[id].bytes;
        }
        add_warnings(found.inexact_stacks);
    }

    const Description& description() const override { return description_; }

    std::vector<uint64_t> part_sizes() const override {
        std::vector<uint64_t> sizes(census_.parts.size());
        std::ranges::transform(census_.parts, sizes.begin(), &Census::Part::objects);
        return sizes;
    }

    void read_part(size_t index, ObjectSink& sink) const override {
        const Census::Part& part = census_.parts[index];
        heap_.walk(*part.stretch, part.begin, part.end, [&](const HeapObject& object) {
            sink.add_object(object.address, object.recipe->id, object.bytes,
                            memory_->offset_of({object.start, object.extent}));
            add_references(heap_, holdings_, object, sink);
        });
        memory_->release(part.begin, part.end);
    }

    std::optional<Traced> trace(const TraceQuery& query) override {
        if (!description_.has_all_roots) return std::nullopt;
        return trace_objects(heap_, census_, description_, holdings_, query);
    }

private:
    void add_warnings(uint64_t inexact_stacks) {
        std::vector<std::string> gaps;
        if (vm_.is_collecting())
            gaps.emplace_back("it was taken during a collection, while objects may have been moving");
        if (description_.undecoded_bytes > 0)
            gaps.push_back(
                fmt::format("{} of the heap could not be decoded", format_bytes(description_.undecoded_bytes)));
        for (const auto& [what, count] : vm_.losses())
            gaps.push_back(fmt::format("{} that could not be read: {}", what, count));
        if (census_.lacks_references) gaps.emplace_back("arrays of references lack their elements");
        description_.partial = !gaps.empty();
        description_.has_all_roots = gaps.empty();
        std::vector<std::string>& warnings = description_.warnings;
        if (memory_->lost_bytes() > 0)
            warnings.push_back(
                fmt::format("the core is cut short: its last {} are missing", format_bytes(memory_->lost_bytes())));
        if (description_.partial) {
            warnings.push_back(
                fmt::format("the core is partial: {}. Counts may be off, and objects with no path from a root are "
                            "'unknown', not 'unreachable'",
                            fmt::join(gaps, "; ")));
        }
        if (census_.arrays_without_elements > 0)
            warnings.push_back(
                fmt::format("large arrays whose elements are not in the core: {}", census_.arrays_without_elements));
        if (table_.with_unknown_fields > 0) {
            warnings.push_back(
                fmt::format("classes whose own fields are left out, as they are not laid out as expected: {}. Their "
                            "references still count",
                            table_.with_unknown_fields));
        }
        if (inexact_stacks > 0) {
            warnings.push_back(
                fmt::format("stacks that were running or could not be walked to their end: {}. They lack frames, and "
                            "whatever looks like an "
                            "address in them counts as a root, so some dead objects may pass for live. A core that is "
                            "requested with `exclusive` has no running threads",
                            inexact_stacks));
        }
    }

    const std::unique_ptr<Memory> memory_;
    const Vm vm_;
    const ClassTable table_;
    const Heap heap_;
    const Census census_;
    Holdings holdings_;
    Description description_;
};

}  // namespace
}  // namespace perfgap::heap::core

namespace perfgap::heap {

bool is_core(std::string_view start) { return start.starts_with("\177ELF"); }

std::unique_ptr<Reader> open_core(const DumpFile& file, const Progress& progress) {
    auto memory = std::make_unique<core::Memory>(file);
    const uint64_t lost_bytes = memory->lost_bytes();
    try {
        return std::make_unique<core::CoreReader>(std::move(memory), progress);
    } catch (const core::Unreadable& error) {
        if (lost_bytes == 0) throw Error("cannot read the core {}: {}", file.name.string(), error.what());
        throw Error(
            "{} is cut short: its last {} are missing, and with them the JVM's own structures. Check `ulimit -c`, "
            "the space on the disk, and the limits of whatever collects cores",
            file.name.string(), format_bytes(lost_bytes));
    }
}

}  // namespace perfgap::heap
