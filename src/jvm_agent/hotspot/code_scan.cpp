#include "jvm_agent/hotspot/code_scan.h"

#include <algorithm>
#include <array>
#include <utility>

#include "sampler/host/signals.h"
#include "sampler/system.h"

namespace perfgap::jvm {

using sampler::AddressRange;
using sampler::load;

namespace {

// Later releases can move a method's code.
constexpr int first_scanned_release = 21, last_scanned_release = 25;
constexpr uint32_t highest_compile_id = 1 << 28;

void add_joining(std::vector<AddressRange>& ranges, AddressRange range) {
    if (ranges.empty() || ranges.back().high < range.low) return ranges.push_back(range);
    ranges.back().high = std::max(ranges.back().high, range.high);
}

}  // namespace

CodeScan::CodeScan(const VmStructs& structs, const CodeCache& cache, const CodeFacts& facts, int jdk_release)
    : cache_(cache), facts_(facts) {
    if (jdk_release < first_scanned_release || jdk_release > last_scanned_release) return;
    code_end_is_pointer_ = structs.field("CodeBlob", "_code_end").has_value();
    RequiredFields layout(structs);
    at_ = {
        .method = layout(layout.either("nmethod", "CompiledMethod", "_method"), "_method"),
        .code_end = layout("CodeBlob", code_end_is_pointer_ ? "_code_end" : "_data_offset"),
        .const_method = layout("Method", "_constMethod"),
        .constants = layout("ConstMethod", "_constants"),
        .constants_size = layout.size_of("ConstantPool"),
        .holder = layout("ConstantPool", "_pool_holder"),
        .class_name = layout("Klass", "_name"),
        .name_index = layout("ConstMethod", "_name_index"),
        .signature_index = layout("ConstMethod", "_signature_index"),
        .symbol_length = layout("Symbol", "_length"),
        .symbol_body = layout("Symbol", "_body"),
    };
    usable_ = layout.complete() && facts.are_known();
}

void CodeScan::begin(const volatile int64_t& compilations) {
    compilations_ = &compilations;
    counted_at_look_ = accounted_for_ = 0;
    for (const AddressRange place : facts_.heaps_of_methods()) heaps_.push_back({place, {place}});
}

void CodeScan::end() {
    heaps_.clear();
    known_.clear();
    seen_ = {};
}

std::vector<CodeScan::Change> CodeScan::look() {
    counted_at_look_ = *compilations_;
    std::vector<Change> changes;
    for (Heap& heap : heaps_) look_through(heap, changes);
    // The rest has taken the place of code that has been freed, or was itself freed before the first look.
    if (accounted_for_ < counted_at_look_) {
        for (auto next = known_.begin(); next != known_.end();) {
            const auto block = next++;
            if (!facts_.is_in_cache(block->second.header, block->second.compile_id)) changes.push_back(forget(block));
        }
        for (Heap& heap : heaps_) look_through(heap, changes);
        accounted_for_ = std::max(accounted_for_, counted_at_look_);
    }
    std::ranges::sort(changes, {}, [](const Change& change) { return change.code.compile_id; });
    return changes;
}

void CodeScan::look_through(Heap& heap, std::vector<Change>& changes) {
    std::vector<AddressRange> gaps = std::exchange(heap.gaps, {}), left;
    if (!std::ranges::is_sorted(gaps, {}, &AddressRange::low)) std::ranges::sort(gaps, {}, &AddressRange::low);
    left.reserve(gaps.size());
    for (const AddressRange gap : gaps) {
        for (uintptr_t at = gap.low; at < gap.high;) {
            const AddressRange block = facts_.block_at(at);
            const bool is_block = block.high > at && block.high <= heap.place.high;
            const uintptr_t next = is_block ? std::min(block.high, gap.high) : gap.high;
            if (!is_block || !take_method(block, changes)) add_joining(left, {at, next});
            at = next;
        }
    }
    left.insert(left.end(), heap.gaps.begin(), heap.gaps.end());  // of code that new code was found to overlap
    heap.gaps = std::move(left);
}

// False unless the block holds a method, which is then known.
bool CodeScan::take_method(AddressRange block, std::vector<Change>& changes) {
    const uintptr_t header = facts_.installed_method_in(block.low);
    const Blob blob = header != 0 ? cache_.find(block.high - 1) : Blob{};
    if (blob.kind != Blob::Kind::method || blob.header != header) return false;
    const uintptr_t code_end =
        code_end_is_pointer_ ? load<uintptr_t>(header + at_.code_end) : header + load<int32_t>(header + at_.code_end);
    if (code_end <= blob.code || code_end > block.high) return false;
    recording::Code code{.address = blob.code, .size = static_cast<uint32_t>(code_end - blob.code)};
    const bool is_whole = facts_.describe(code) == header && code.block_address + code.block_size == block.high;
    if (!is_whole || code.compile_id == 0 || code.compile_id >= highest_compile_id) return false;
    if (code.compile_id < seen_.size() && seen_[code.compile_id]) {
        const auto known = known_.find(block.low);
        return known != known_.end() && known->second.compile_id == code.compile_id;
    }
    std::optional<MethodPlace> name = name_of(load<uintptr_t>(header + at_.method));
    if (!name || !facts_.is_in_cache(header, code.compile_id)) return false;

    auto overlapped = known_.lower_bound(block.low);
    if (overlapped != known_.begin() && std::prev(overlapped)->second.end > block.low) --overlapped;
    while (overlapped != known_.end() && overlapped->first < block.high) changes.push_back(forget(overlapped++));
    known_.emplace_hint(overlapped, block.low, Known{block.high, header, code.address, code.compile_id});
    if (code.compile_id >= seen_.size()) seen_.resize(code.compile_id + 1);
    seen_[code.compile_id] = true;
    if (code.tier > 0) ++accounted_for_;  // the JVM does not count the wrappers of native methods
    changes.push_back({code, std::move(*name), header});
    return true;
}

// JVMTI cannot be asked in a pause.
std::optional<MethodPlace> CodeScan::name_of(uintptr_t method) const {
    std::array<std::string_view, 3> symbols;
    const auto find_symbols = [&] {
        const auto text_of = [&](uintptr_t field) {
            const auto symbol = load<uintptr_t>(field);
            return std::string_view(reinterpret_cast<const char*>(symbol + at_.symbol_body),
                                    load<uint16_t>(symbol + at_.symbol_length));
        };
        const auto const_method = load<uintptr_t>(method + at_.const_method);
        const auto constants = load<uintptr_t>(const_method + at_.constants);
        const auto constant = [&](uintptr_t index_at) {
            return text_of(constants + at_.constants_size +
                           sizeof(uintptr_t) * load<uint16_t>(const_method + index_at));
        };
        symbols = {text_of(load<uintptr_t>(constants + at_.holder) + at_.class_name), constant(at_.name_index),
                   constant(at_.signature_index)};
    };
    if (method == 0 || !sampler::run_guarded(find_symbols)) return std::nullopt;
    const size_t name_from = symbols[0].size(), signature_from = name_from + symbols[1].size();
    std::string copy(signature_from + symbols[2].size(), 0);
    const auto copy_symbols = [&] {
        char* next = copy.data();
        for (const std::string_view symbol : symbols) next = std::ranges::copy(symbol, next).out;
    };
    if (!sampler::run_guarded(copy_symbols) || copy[signature_from] != '(') return std::nullopt;
    const std::string_view all = copy;
    return describe_by_symbols(all.substr(0, name_from), all.substr(name_from, signature_from - name_from),
                               all.substr(signature_from));
}

std::optional<CodeScan::Change> CodeScan::forget(uintptr_t header, uint32_t compile_id) {
    const auto after = known_.upper_bound(header);
    if (after == known_.begin() || std::prev(after)->second.compile_id != compile_id) return std::nullopt;
    return forget(std::prev(after));
}

CodeScan::Change CodeScan::forget(KnownBlocks::iterator block) {
    const auto [begin, known] = *block;
    known_.erase(block);
    for (Heap& heap : heaps_) {
        if (begin >= heap.place.low && begin < heap.place.high) heap.gaps.push_back({begin, known.end});
    }
    return {{.address = known.code}};
}

}  // namespace perfgap::jvm
