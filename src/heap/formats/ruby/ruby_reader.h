#pragma once

#include "heap/reader.h"

namespace perfgap::heap {

bool is_ruby_dump(std::string_view start);

// What Ruby's ObjectSpace.dump_all writes. An object's values are its record; see Graph::ruby_record.
std::unique_ptr<Reader> open_ruby_dump(const DumpFile& file, const Progress& progress);

}  // namespace perfgap::heap
