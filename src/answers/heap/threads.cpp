#include "answers/heap/retention_view.h"
#include "base/text.h"
#include "base/units.h"

namespace perfgap::answers {
namespace {

std::string frame_name(const heap::ThreadStack& stack, uint32_t frame) {
    return frame == heap::none ? "(no frame)" : stack.thread->frames[frame];
}

report::Cell frame_number(uint32_t frame) { return frame == heap::none ? report::Cell{} : report::count(frame); }

report::Cell thread_cell(const RetentionView& view, const heap::ThreadStack& stack) {
    return {.value = view.name_of(*stack.thread), .object = stack.object == heap::none ? 0 : stack.thread->address};
}

report::Table local_table(const RetentionView& view, const std::vector<heap::ThreadStack>& stacks,
                          const HeapRequest& request) {
    report::Table table{.key = "locals",
                        .title = "What the stacks refer to",
                        .note = "A shared object is kept by something else as well, so the thread does not retain it.",
                        .columns = {{"thread", "Thread"},
                                    {"depth", "", report::Audience::scripts},
                                    {"frame", "Frame"},
                                    {"class", "Object"},
                                    {"address", "Address"},
                                    {"retained", "Retained"},
                                    {"shared", "Shared"}},
                        .default_limit = 100,
                        .detail = true};
    const heap::Window window = row_window(table, request);
    for (const heap::ThreadStack& stack : stacks) {
        const report::Cell name = thread_cell(view, stack);
        for (const heap::StackReference& local : stack.references) {
            if (!wants_next_row(table, window)) continue;
            table.rows.push_back({name, frame_number(local.frame), report::text(frame_name(stack, local.frame)),
                                  view.class_cell(local.object), object_address_cell(view.graph, local.object),
                                  report::bytes(local.retained), report::flag(local.shared)});
        }
    }
    return table;
}

void keep_matching_threads(const RetentionView& view, std::vector<heap::ThreadStack>& stacks,
                           const std::string& wanted) {
    const std::optional<uint64_t> address = heap::parse_address(wanted);
    std::erase_if(stacks, [&](const heap::ThreadStack& stack) {
        return address != stack.thread->address &&
               to_lower(view.name_of(*stack.thread)).find(to_lower(wanted)) == std::string::npos;
    });
    if (stacks.empty()) throw Error("no thread has '{}' in its name or as its address", wanted);
}

}  // namespace

report::Table thread_table(const RetentionView& view, const std::vector<heap::ThreadStack>& stacks,
                           const HeapRequest* request) {
    report::Table table{.key = "threads",
                        .title = "Threads",
                        .columns = {{"name", "Thread"},
                                    {"class", "Class"},
                                    {"address", "Address"},
                                    {"frames", "Frames"},
                                    {"retained", "Retained"},
                                    {"retained_pct", "Of heap"}}};
    const heap::Window window = request == nullptr ? heap::Window{} : row_window(table, *request);
    for (const heap::ThreadStack& stack : stacks) {
        if (!wants_next_row(table, window)) continue;
        const bool is_known = stack.object != heap::none;
        table.rows.push_back(
            {thread_cell(view, stack), is_known ? report::text(view.graph.class_of(stack.object).name) : report::Cell{},
             object_address_cell(view.graph, stack.object), report::count(std::ssize(stack.thread->frames)),
             is_known ? report::bytes(stack.retained) : report::Cell{},
             is_known ? view.share(stack.retained) : report::Cell{}});
    }
    return table;
}

report::Table frame_table(const RetentionView& view, const std::vector<heap::ThreadStack>& stacks,
                          const HeapRequest* request) {
    using report::Audience;
    report::Table table{.key = "frames",
                        .title = "Stacks, with what each frame's locals retain",
                        .columns = {{"thread", "Thread"},
                                    {"thread_address", "", Audience::scripts},
                                    {"depth", "", Audience::scripts},
                                    {"frame", "Frame"},
                                    {"locals", "", Audience::scripts},
                                    {"retained", "Retained"},
                                    {"largest", "Largest local"},
                                    {"largest_address", "", Audience::scripts}},
                        .default_limit = 60,
                        .sorting = report::Sorting::none};
    const heap::Window window = request == nullptr ? heap::Window{} : row_window(table, *request);
    for (const heap::ThreadStack& stack : stacks) {
        report::Cell name = thread_cell(view, stack);
        const auto add_frame = [&](uint32_t frame) {
            const auto locals = std::ranges::equal_range(stack.references, frame, {}, &heap::StackReference::frame);
            if ((frame == heap::none && locals.empty()) || !wants_next_row(table, window)) return;
            uint64_t retained = 0;
            for (const heap::StackReference& local : locals) retained += local.retained;
            const heap::ObjectId largest = retained == 0 ? heap::none : locals.front().object;
            table.rows.push_back({name, object_address_cell(view.graph, stack.object), frame_number(frame),
                                  report::text(frame_name(stack, frame)), report::count(std::ssize(locals)),
                                  retained == 0 ? report::Cell{int64_t{0}, " "} : report::bytes(retained),
                                  view.class_cell(largest), object_address_cell(view.graph, largest)});
            name.shown = " ";
        };
        for (uint32_t frame = 0; frame < stack.thread->frames.size(); ++frame) add_frame(frame);
        add_frame(heap::none);
    }
    return table;
}

report::Document heap_threads(HeapDump& dump, const HeapThreadsRequest& request) {
    const RetentionView view(dump, request);
    if (!view.graph.description().kind().is_jvm) {
        throw Error(
            "a Ruby dump has no stacks and no names of threads; `perfgap heap instances DUMP Thread --subclasses` "
            "gives what each retains");
    }
    std::vector<heap::ThreadStack> stacks = heap::thread_stacks(view.graph);
    if (!request.thread.empty()) keep_matching_threads(view, stacks, request.thread);
    uint64_t retained = 0;
    for (const heap::ThreadStack& stack : stacks) retained += stack.retained;

    report::Document document = view.new_document("threads");
    const bool has_sizes = std::ranges::any_of(stacks, [](const auto& stack) { return stack.object != heap::none; });
    const std::string_view verb = stacks.size() == 1 ? "thread retains" : "threads retain";
    document.headline = {
        has_sizes        ? fmt::format("{} {} {}.", format_number(stacks.size()), verb, view.size_and_share(retained))
        : stacks.empty() ? "The dump names no threads."
                         : "The dump has the threads' stacks, but does not say what they retain."};
    if (has_sizes && !view.graph.description().has_values)
        document.headline.emplace_back(
            "This dump has no local variables, so that is only what their fields and locks retain.");
    view.add_cause_of_dump(document);
    document.summary.insert(document.summary.end(),
                            {{"threads", "", report::count(std::ssize(stacks))},
                             {"retained", "", has_sizes ? report::bytes(retained) : report::Cell{}}});
    // The stacks of chosen threads are whole.
    HeapRequest for_frames = request;
    if (!request.thread.empty() && !request.presentation.render.limit) for_frames.presentation.render.limit = 0;
    document.tables = {thread_table(view, stacks, &request), frame_table(view, stacks, &for_frames),
                       local_table(view, stacks, request)};
    if (!request.thread.empty()) document.tables[1].default_limit = 0;
    return document;
}

}  // namespace perfgap::answers
