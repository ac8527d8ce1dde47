#include "heap/queries/outside_memory.h"

#include "heap/class_names.h"
#include "heap/queries/inverse.h"

namespace perfgap::heap {
namespace {

struct OutsideBlock {
    OutsideKind kind = OutsideKind::direct;
    uint64_t address = 0, bytes = 0;
    ObjectId owner = none;
    bool is_whole = true;  // it cannot be a part of another
};

class OutsideSurvey {
public:
    explicit OutsideSurvey(const Holders& holders)
        : holders_(holders), values_(holders.values()), graph_(values_.graph()) {}

    std::vector<OutsideBlock> run() {
        // zlib's state at the JDK's settings, with the window that an Inflater gets when it is first used.
        constexpr uint64_t deflater_bytes = 262 << 10, inflater_bytes = 39 << 10;
        for_each("java.nio.DirectByteBuffer", [&](ObjectId id) { add_buffer(id); });
        for_each("jdk.internal.foreign.NativeMemorySegmentImpl", [&](ObjectId id) { add_segment(id); });
        for_each("java.util.zip.Deflater", [&](ObjectId id) { add_zlib_stream(id, deflater_bytes); });
        for_each("java.util.zip.Inflater", [&](ObjectId id) { add_zlib_stream(id, inflater_bytes); });
        drop_slices();
        return std::move(blocks_);
    }

private:
    void for_each(std::string_view ancestor, const std::function<void(ObjectId)>& visit) const {
        const std::vector<Class>& classes = graph_.classes();
        const ClassSet set = classes_where(
            classes.size(), [&](ClassId id) { return classes[id].objects > 0 && extends(classes, id, ancestor); });
        // Subclasses lie far apart in the table, and a search for one class is quick.
        for (const ClassId type : set.ids) {
            uint64_t id = 0;
            for (uint64_t i = 0; i < classes[type].objects; ++i, ++id) {
                id = by_class_ && i < by_class_->to(type).size()
                         ? by_class_->to(type)[i]
                         : find_between(graph_.types.data(), id, graph_.size(), type, type);
                if (id == graph_.size()) break;
                if (graph_.states[id] != State::unreachable) visit(id);
            }
        }
    }

    uint64_t bits_of(ObjectId id, std::string_view field) const {
        return values_.field(id, field).value_or(Value{}).bits;
    }

    void add_buffer(ObjectId id) {
        if (bits_of(id, "att") != 0 || bits_of(id, "segment") != 0) return;
        const ObjectId cleaner = values_.follow(id, "cleaner");
        if (cleaner == none) {
            // It only wraps an address. The JDK does that with its own files, and Netty with what it has allocated.
            const Holder& holder = holders_[holders_.nearest(id).holder];
            if (holder.kind >= Holder::Kind::cleanup || is_of_jdk(holder.owner)) return;
        } else if (values_.follow(cleaner, "next") == cleaner) {
            return;  // it has been freed
        }
        blocks_.push_back({bits_of(id, "fd") == 0 ? OutsideKind::direct : OutsideKind::mapped, bits_of(id, "address"),
                           bits_of(id, "capacity"), id, cleaner != none});
    }

    // A segment that is never freed may stand for any address, and one may be given any length.
    void add_segment(ObjectId id) {
        constexpr uint64_t longest = uint64_t{1} << 40;
        const ObjectId scope = values_.follow(id, "scope");
        if (scope == none || graph_.class_of(scope).name.find("Global") != std::string::npos) return;
        const auto state = values_.field(scope, "state");
        if (!state || state->integer() < 0 || bits_of(id, "length") > longest) return;
        blocks_.push_back({values_.field(id, "unmapper") ? OutsideKind::mapped : OutsideKind::segment,
                           bits_of(id, "min"), bits_of(id, "length"), id, false});
    }

    void add_zlib_stream(ObjectId id, uint64_t bytes) {
        if (bits_of(values_.follow(id, "zsRef"), "address") != 0) blocks_.push_back({OutsideKind::zlib, 0, bytes, id});
    }

    void drop_slices() {
        std::ranges::sort(blocks_, [](const OutsideBlock& a, const OutsideBlock& b) {
            return std::tie(a.address, b.is_whole, b.bytes, a.owner) <
                   std::tie(b.address, a.is_whole, a.bytes, b.owner);
        });
        uint64_t covered = 0;
        for (OutsideBlock& block : blocks_) {
            if (block.address == 0) continue;
            const uint64_t end = block.address + block.bytes;
            if (!block.is_whole) block.bytes = end - std::clamp(covered, std::min(block.address, end), end);
            covered = std::max(covered, end);
        }
        std::erase_if(blocks_, [](const OutsideBlock& block) { return block.bytes == 0; });
    }

    const Holders& holders_;
    const Values& values_;
    const Graph& graph_;
    std::optional<Inverse> by_class_ = Inverse::if_made(graph_, Inverse::Of::classes);
    std::vector<OutsideBlock> blocks_;
};

}  // namespace

std::vector<OutsideHolding> find_outside_memory(const Holders& holders) {
    if (!holders.values().graph().description().has_values) return {};
    std::map<OutsideKind, std::vector<WeighedObject>> owners;
    for (const OutsideBlock& block : OutsideSurvey(holders).run())
        owners[block.kind].push_back({block.owner, block.bytes});
    std::vector<OutsideHolding> holdings;
    for (const auto& [kind, objects] : owners) {
        for (HolderTotal& total : total_by_holder(merge_paths(holders, objects)))
            holdings.push_back({std::move(total), kind});
    }
    std::ranges::stable_sort(holdings, std::greater{}, [](const OutsideHolding& one) { return one.amount.bytes; });
    return holdings;
}

}  // namespace perfgap::heap
