#pragma once

#include <functional>
#include <optional>

#include "base/file.h"
#include "recording/format.h"

namespace perfgap::os {

// The file that the agents of a continuous recording append to. It is a queue: what has been taken gives its disk space
// back. Agents stop when this object is gone, however the process ends, or when `backlog` bytes have not been taken.
class Spool {
public:
    // `file` holds a header and nothing else yet.
    Spool(const Descriptor& file, uint64_t backlog);

    // The header of a file that is to hold this part.
    std::string header_of(uint32_t part) const;

    // Visits what has come since the last call. Bytes that are no intact chunk come without a header.
    using Visitor = std::function<void(std::optional<recording::ChunkHeader>, std::string_view bytes)>;
    void take(const Visitor& visit);

    // Agents follow these within `sampling_switch_seconds`.
    void begin_part(uint32_t part);
    void ask_to_end();
    bool has_writers() const;

private:
    void give_back();

    Descriptor file_;
    const uint64_t backlog_;
    std::string header_, untaken_;
    uint64_t taken_ = 0;  // the offset of `untaken_`
};

}  // namespace perfgap::os
