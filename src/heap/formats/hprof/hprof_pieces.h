#pragma once

#include "heap/reader.h"

// From JDK 22 on, HotSpot writes the names to FILE and the heap to FILE.p0, FILE.p1 and so on, and joins them at the
// end. A JVM that dies before that leaves the pieces.
namespace perfgap::heap::hprof {

// Given any of them: FILE, if it is there, and the others in order. Empty if the dump is not in pieces.
std::vector<Path> pieces_of(const Path& dump);

// Writes them, decompressed, into the empty `joined` as one dump that is cut short. `place` names that in messages.
void join_pieces(const std::vector<Path>& pieces, DumpFile& joined, const std::string& place, const Progress& progress);

}  // namespace perfgap::heap::hprof
