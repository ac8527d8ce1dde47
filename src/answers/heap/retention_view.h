#pragma once

#include "answers/heap/cells.h"
#include "heap/queries/dominator_tree.h"
#include "heap/queries/paths.h"
#include "heap/queries/stacks.h"

// What the answers that explain retention share.
namespace perfgap::answers {

// An open dump, and the words for what is in it.
class RetentionView {
public:
    // Threads' names are the program's data too, but a stack means little without one.
    RetentionView(HeapDump& dump, const RetentionRequest& request, bool names_threads = true);
    RetentionView(const RetentionView&) = delete;

    const heap::Values& values;
    const heap::Graph& graph = values.graph();
    const uint64_t total = heap::total_retained(graph);

    report::Document new_document(std::string_view command) const;
    // Says so if an OutOfMemoryError made the dump.
    void add_cause_of_dump(report::Document& document) const;

    // Its label, and with --values its content.
    std::string name_of(heap::ObjectId id) const;
    std::string name_and_address(heap::ObjectId id) const;
    std::string name_of(const heap::TreeNode& node) const;
    std::string name_of(const heap::Thread& thread) const;
    std::string name_of(const heap::ClassAmount& group) const;  // "2,000 x a.B"
    std::string size_and_share(uint64_t bytes) const;           // "12.0 MiB (40%)"

    report::Cell class_cell(heap::ObjectId id) const;
    report::Cell share(uint64_t bytes) const;

    // With a number for each path, under the column `key`.
    report::Table path_table(const std::vector<heap::RootPath>& paths, const report::Column& key) const;
    // "root: system class"
    std::string describe_root(heap::ObjectId id) const;

private:
    std::vector<report::Cell> step_row(const heap::PathStep& step, heap::ObjectId before) const;

    Path dump_;
    bool shows_values_, names_threads_;
};

// The parts of other answers that `heap_report` puts together. Without a request, a table has all its rows.
void add_leak_suspects(report::Document& document, const RetentionView& view, const HeapLeaksRequest& request);
report::Table retained_by_class_table(const RetentionView& view, const HeapRequest* request = nullptr);
report::Table thread_table(const RetentionView& view, const std::vector<heap::ThreadStack>& stacks,
                           const HeapRequest* request = nullptr);
report::Table frame_table(const RetentionView& view, const std::vector<heap::ThreadStack>& stacks,
                          const HeapRequest* request = nullptr);
report::Table dominated_table(const RetentionView& view, heap::ObjectId top, size_t rows);

}  // namespace perfgap::answers
