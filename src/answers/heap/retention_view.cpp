#include "answers/heap/retention_view.h"

#include "base/units.h"
#include "heap/class_names.h"

namespace perfgap::answers {

RetentionView::RetentionView(HeapDump& dump, const RetentionRequest& request, bool names_threads)
    : values(dump.values()), dump_(dump.name()), shows_values_(request.values), names_threads_(names_threads) {}

report::Document RetentionView::new_document(std::string_view command) const {
    return heap_document(fmt::format("perfgap heap {} {}", command, dump_.filename().string()), graph.description());
}

void RetentionView::add_cause_of_dump(report::Document& document) const {
    const std::vector<heap::Thread>& threads = graph.description().threads;
    const auto thread = std::ranges::find_if(threads, &heap::Thread::ran_out_of_memory);
    const bool ran_out = thread != threads.end();
    document.summary.push_back({"out_of_memory", "", report::flag(ran_out)});
    document.summary.push_back({"out_of_memory_thread", "", ran_out ? report::text(name_of(*thread)) : report::Cell{}});
    if (!ran_out) return;
    const auto own = std::ranges::find_if_not(thread->frames, heap::is_general_purpose);
    document.headline.push_back(fmt::format("The JVM wrote this dump on an OutOfMemoryError in thread {}{}.",
                                            name_of(*thread), own == thread->frames.end() ? "" : ", in " + *own));
}

std::string RetentionView::name_of(heap::ObjectId id) const {
    const std::string content = shows_values_ ? values.preview(id) : "";
    return content.empty() ? values.label(id) : values.label(id) + " " + content;
}

std::string RetentionView::name_and_address(heap::ObjectId id) const {
    return fmt::format("{} at {}", name_of(id), heap::format_address(graph.addresses[id]));
}

std::string RetentionView::name_of(const heap::TreeNode& node) const {
    if (node.object == heap::none) return "the heap";
    return node.chain_length == 1
               ? name_of(node.object)
               : fmt::format("{} (chain of {})", graph.class_of(node.object).name, format_number(node.chain_length));
}

std::string RetentionView::name_of(const heap::Thread& thread) const {
    std::string name = names_threads_ ? heap::thread_name(values, thread) : "";
    return name.empty() ? fmt::format("#{}", &thread - graph.description().threads.data() + 1) : name;
}

std::string RetentionView::name_of(const heap::ClassAmount& group) const {
    return fmt::format("{} x {}", format_number(group.amount.objects), graph.classes()[group.type].name);
}

std::string RetentionView::size_and_share(uint64_t bytes) const {
    return fmt::format("{} ({})", format_bytes(bytes), share(bytes).shown);
}

report::Cell RetentionView::class_cell(heap::ObjectId id) const {
    return id == heap::none
               ? report::Cell{}
               : report::Cell{.value = graph.class_of(id).name, .shown = name_of(id), .object = graph.addresses[id]};
}

report::Cell RetentionView::share(uint64_t bytes) const {
    return report::percent(static_cast<double>(bytes) / static_cast<double>(std::max<uint64_t>(total, 1)));
}

std::string RetentionView::describe_root(heap::ObjectId id) const {
    const heap::Root* root = heap::root_at(graph, id);
    if (root == nullptr) return "no known root";
    const std::vector<heap::Thread>& threads = graph.description().threads;
    const auto thread = root->thread != heap::none ? threads.begin() + root->thread
                                                   : std::ranges::find(threads, root->address, &heap::Thread::address);
    if (thread == threads.end()) return "root: " + root->kind;
    return fmt::format("root: {}thread {}", root->thread == heap::none ? "" : root->kind + " of ", name_of(*thread));
}

std::vector<report::Cell> RetentionView::step_row(const heap::PathStep& step, heap::ObjectId before) const {
    report::Cell object = class_cell(step.first);
    if (step.objects > 1 && step.is_chain) {
        object.shown =
            fmt::format("{} (chain of {} through {})", graph.class_of(step.first).name, format_number(step.objects),
                        values.reference_name(graph.referrers[step.last], step.last));
    } else if (step.objects > 1) {
        object.shown = fmt::format("{} and {} more objects", object.shown, format_number(step.objects - 1));
    }
    return {report::text(before == heap::none ? describe_root(step.first) : values.reference_name(before, step.first)),
            std::move(object),
            report::text(name_of(step.first)),
            object_address_cell(graph, step.first),
            report::count(step.objects),
            report::bytes(graph.retained[step.first])};
}

report::Table RetentionView::path_table(const std::vector<heap::RootPath>& paths, const report::Column& key) const {
    using report::Audience;
    const Audience if_several = paths.size() > 1 ? Audience::everyone : Audience::scripts;
    const bool all_strong =
        std::ranges::all_of(paths, [](const auto& path) { return path.strength == heap::State::strong; });
    report::Table table{.key = "paths",
                        .title = paths.size() > 1 ? "Paths from GC roots" : "Path from a GC root",
                        .columns = {{key.key, key.title, if_several},
                                    {"strength", "Strength", all_strong ? Audience::scripts : Audience::everyone},
                                    {"via", "Held by"},
                                    {"class", "Object"},
                                    {"object", "", Audience::scripts},
                                    {"address", "Address"},
                                    {"objects", "", Audience::scripts},
                                    {"retained", "Retained"}},
                        .default_limit = 0,
                        .sorting = report::Sorting::none};
    for (size_t number = 0; number < paths.size(); ++number) {
        heap::ObjectId before = heap::none;
        for (const heap::PathStep& step : paths[number].steps) {
            std::vector<report::Cell>& row = table.rows.emplace_back(step_row(step, before));
            const std::string strength(heap::state_names[static_cast<size_t>(paths[number].strength)]);
            row.insert(row.begin(), {report::count(number + 1), report::text(strength)});
            if (before != heap::none) row[0].shown = row[1].shown = " ";
            before = step.last;
        }
    }
    return table;
}

}  // namespace perfgap::answers
