#include "heap/memo.h"

namespace perfgap::heap {

std::shared_ptr<const void> Memo::find(std::type_index type, const std::string& key) {
    const std::lock_guard guard(lock_);
    for (auto result = results_.begin(); result != results_.end(); ++result) {
        if (result->type != type || result->key != key) continue;
        results_.splice(results_.begin(), results_, result);
        return result->value;
    }
    return nullptr;
}

void Memo::keep(Result result) {
    constexpr size_t most_results = 256, most_bytes = 256 << 20;
    const std::lock_guard guard(lock_);
    std::erase_if(results_, [&](const Result& old) { return old.type == result.type && old.key == result.key; });
    results_.push_front(std::move(result));
    size_t bytes = 0;
    for (const Result& kept : results_) bytes += kept.bytes;
    while (results_.size() > most_results || (bytes > most_bytes && results_.size() > 1)) {
        bytes -= results_.back().bytes;
        results_.pop_back();
    }
}

}  // namespace perfgap::heap
