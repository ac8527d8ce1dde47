#pragma once

#include <algorithm>
#include <functional>
#include <mutex>
#include <span>
#include <vector>

#include "base/error.h"
#include "base/file.h"

// An index is a folder of columns: plain arrays in files, written with pwrite and read through a mapping.
namespace perfgap::heap {

template <typename T>
class Column {
public:
    explicit Column(const Path& path) : file_(path) {}

    size_t size() const { return file_.bytes().size() / sizeof(T); }
    const T* data() const { return reinterpret_cast<const T*>(file_.bytes().data()); }
    std::span<const T> values() const { return {data(), size()}; }
    const T& operator[](size_t i) const { return data()[i]; }

    // A long pass calls this behind itself, so that the column does not count as this process's memory.
    void release(size_t begin, size_t end) const { file_.release(begin * sizeof(T), end * sizeof(T)); }
    void release() const { file_.release(); }

private:
    MappedFile file_;
};

// Threads may write different ranges at the same time.
class ColumnWriter {
public:
    explicit ColumnWriter(Path path);

    template <typename T>
    void write(uint64_t first, std::span<const T> values) const {
        write_bytes(first * sizeof(T), {reinterpret_cast<const char*>(values.data()), values.size_bytes()});
    }
    template <typename T>
    void write(uint64_t first, const std::vector<T>& values) const {
        write(first, std::span<const T>(values));
    }

private:
    void write_bytes(uint64_t offset, std::string_view bytes) const;

    Path path_;
    Descriptor file_;
};

// Where the upper half of a wide column's values changes. Before the first run it is zero.
struct HighRun {
    uint64_t first = 0;
    uint64_t high = 0;  // in place, with its lower half zero
};

// 64-bit values in 4 bytes each. Offsets, addresses and sizes all have upper halves that seldom change.
class WideColumn {
public:
    explicit WideColumn(const Path& path) : low_(path), runs_(path.string() + ".high") {
        if (runs_.size() > 0) last_run_ = runs_.values().back();
    }

    size_t size() const { return low_.size(); }
    [[gnu::always_inline]] uint64_t operator[](size_t i) const {
        if (i >= last_run_.first) [[likely]]
            return last_run_.high | low_[i];
        return earlier_high(i) | low_[i];
    }
    [[gnu::always_inline]] void prefetch(size_t i) const { __builtin_prefetch(low_.data() + i); }
    void release(size_t begin, size_t end) const { low_.release(begin, end); }
    void release() const { low_.release(); }

private:
    [[gnu::pure]] uint64_t earlier_high(size_t i) const;

    Column<uint32_t> low_;
    Column<HighRun> runs_;
    HighRun last_run_;
};

class WideColumnWriter {
public:
    explicit WideColumnWriter(const Path& path) : low_(path), runs_file_(path.string() + ".high") {}

    // Writes value_of(0) to value_of(count - 1), from `first` on.
    template <typename ValueOf>
    void write(uint64_t first, size_t count, ValueOf value_of) {
        std::vector<uint32_t> low(count);
        std::vector<HighRun> runs;
        for (size_t i = 0; i < count; ++i) {
            const uint64_t value = value_of(i);
            low[i] = static_cast<uint32_t>(value);
            if (i == 0 || value - low[i] != runs.back().high) runs.push_back({first + i, value - low[i]});
        }
        low_.write(first, low);
        const std::lock_guard lock(runs_lock_);
        runs_.insert(runs_.end(), runs.begin(), runs.end());
    }
    void finish();

private:
    ColumnWriter low_, runs_file_;
    std::mutex runs_lock_;
    std::vector<HighRun> runs_;
};

// Calls `body(begin, end)` for ranges that together make up 0 to `count`, on all CPUs. It can be interrupted.
void for_ranges(uint64_t count, const std::function<void(uint64_t begin, uint64_t end)>& body,
                uint64_t range = 1 << 18);

// The columns, all by object unless they say otherwise.
namespace columns {
inline constexpr auto address = "address", type = "type", bytes = "bytes", values = "values";
inline constexpr auto first_reference = "first_reference";  // with one more entry at the end
inline constexpr auto references = "references";            // by reference
inline constexpr auto state = "state", referrer = "referrer", dominator = "dominator", retained = "retained";
}  // namespace columns

}  // namespace perfgap::heap
