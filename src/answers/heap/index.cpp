#include "answers/heap/cells.h"

namespace perfgap::answers {

report::Document heap_index(HeapDump& dump, const HeapRequest& /*request*/) {
    dump.complete_index();
    report::Document document = heap_document("heap index", dump.description());
    document.headline = {fmt::format("The index of {} is complete.", number_of(dump.graph().size(), "object"))};
    document.summary.push_back({"objects", "", report::count(dump.graph().size())});
    return document;
}

}  // namespace perfgap::answers
