#include "sampler/stacks/kernel_symbols.h"

#include <algorithm>
#include <utility>

#include "sampler/system.h"

namespace perfgap::sampler {

using recording::IndexedFunction;
using recording::KernelIndexHeader;

KernelSymbols::KernelSymbols(const std::string& index, const char* list) : unread_list_(list), index_(map_file(index)) {
    if (index_.size() <= sizeof(KernelIndexHeader) || index_.back() != 0) return;
    const auto header = load<KernelIndexHeader>(reinterpret_cast<uintptr_t>(index_.data()));
    const size_t first_name = sizeof header + header.functions * sizeof(IndexedFunction);
    if (header.magic != KernelIndexHeader().magic || first_name >= index_.size()) return;
    indexed_ = {reinterpret_cast<const IndexedFunction*>(index_.data() + sizeof header), header.functions};
    indexed_names_ = index_.substr(first_name);
    indexed_start_ = recording::start_of_kernel_code(list);
    indexed_size_ = indexed_start_ != 0 ? header.code_size : 0;
}

KernelSymbols::~KernelSymbols() {
    if (!index_.empty()) munmap(const_cast<char*>(index_.data()), index_.size());
}

std::string_view KernelSymbols::find(uintptr_t address) {
    if (const std::string_view name = find_in_index(address - indexed_start_); !name.empty()) return name;
    if (!unread_list_.empty()) read_list();
    const auto after = std::ranges::upper_bound(functions_, address, {}, &Function::address);
    return after == functions_.begin() ? "" : names_.data() + std::prev(after)->name;
}

std::string_view KernelSymbols::find_in_index(uintptr_t offset) const {
    if (offset >= indexed_size_) return {};
    const auto after = std::ranges::upper_bound(indexed_, offset, {}, &IndexedFunction::offset);
    if (after == indexed_.begin() || std::prev(after)->name >= indexed_names_.size()) return {};
    return indexed_names_.data() + std::prev(after)->name;
}

void KernelSymbols::read_list() {
    const auto add = [&](uintptr_t address, std::string_view name) {
        if (address == 0) return true;
        functions_.push_back({address, static_cast<uint32_t>(names_.size())});
        names_.insert(names_.end(), name.begin(), name.end());
        names_.push_back(0);
        return true;
    };
    recording::visit_kernel_functions(std::exchange(unread_list_, {}).c_str(), add);
    std::ranges::stable_sort(functions_, {}, &Function::address);
}

}  // namespace perfgap::sampler
