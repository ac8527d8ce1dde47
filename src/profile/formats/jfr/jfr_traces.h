#pragma once

#include "profile/formats/builder.h"
#include "profile/formats/jfr/jfr_chunk.h"
#include "profile/formats/stack_batch.h"
#include "profile/load.h"

// Stack traces, which are most of a JFR file.
namespace perfgap::profile::jfr {

// What the events' field `stackTrace` refers to. Null if there is no such type, or it has no frames.
const Type* type_of_traces(const Chunk& chunk);

// All of the chunk's stack traces, in the order of that type's constants. They are read on several threads.
std::vector<StackBatch> read_traces(const Chunk& chunk, const Input& input, Lines lines);

// `frame_type` is as the file describes it, such as "Inlined".
Frame frame_of(const Record& method, std::string_view frame_type, Builder& builder);

}  // namespace perfgap::profile::jfr
