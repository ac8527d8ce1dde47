#include "heap/index/columns.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/parallel.h"
#include "os/waiting.h"

namespace perfgap::heap {

ColumnWriter::ColumnWriter(Path path)
    : path_(std::move(path)), file_(open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)) {
    if (!file_) throw_errno("cannot write {}", path_.string());
}

void ColumnWriter::write_bytes(uint64_t offset, std::string_view bytes) const {
    while (!bytes.empty()) {
        const ssize_t count = TEMP_FAILURE_RETRY(pwrite(file_.get(), bytes.data(), bytes.size(), offset));
        if (count < 0)
            throw_errno("cannot write the index in {} (XDG_CACHE_HOME chooses the place)",
                        path_.parent_path().string());
        bytes.remove_prefix(count);
        offset += count;
    }
}

uint64_t WideColumn::earlier_high(size_t i) const {
    const auto runs = runs_.values();
    const auto after = std::ranges::upper_bound(runs, i, {}, &HighRun::first);
    return after == runs.begin() ? 0 : after[-1].high;
}

void WideColumnWriter::finish() {
    std::ranges::sort(runs_, {}, &HighRun::first);
    uint64_t high = 0;
    std::erase_if(runs_, [&](const HighRun& run) { return std::exchange(high, run.high) == run.high; });
    runs_file_.write(0, runs_);
}

void for_ranges(uint64_t count, const std::function<void(uint64_t, uint64_t)>& body, uint64_t range) {
    parallel_for((count + range - 1) / range, [&](size_t i) {
        os::throw_if_interrupted();
        body(i * range, std::min(count, (i + 1) * range));
    });
}

}  // namespace perfgap::heap
