#include <fmt/format.h>

#include <set>

#include "answers/heap/cells.h"
#include "base/units.h"
#include "heap/queries/containers.h"
#include "heap/queries/instances.h"

namespace perfgap::answers {
namespace {

class ObjectReport {
public:
    ObjectReport(HeapDump& dump, const ShowRequest& request)
        : dump_(dump),
          values_(dump.values()),
          graph_(values_.graph()),
          id_(object_named(values_, request.address)),
          request_(request),
          document_(heap_document("heap show", graph_.description())) {}

    report::Document build() {
        add_facts();
        add_text();
        if (graph_.description().core && graph_.states[id_] == heap::State::unreachable)
            document_.headline.emplace_back("It is dead, so what it referred to may have been moved or freed since.");
        if (graph_.description().is_ruby()) {
            add_ruby_facts();
            add_bare_references();
        } else if (!graph_.description().has_values) {
            document_.headline.push_back(
                fmt::format("A {} dump holds no field names or values.", graph_.description().format));
            add_bare_references();
        } else if (graph_.class_of(id_).kind == heap::ClassKind::array) {
            add_elements();
        } else {
            add_fields();
            add_entries();
        }
        add_referrers();
        skip_in_chosen_table(document_, request_);
        return std::move(document_);
    }

private:
    void add_fact(std::string key, std::string title, report::Cell cell) {
        if (std::holds_alternative<std::monostate>(cell.value)) title.clear();
        document_.summary.push_back({std::move(key), std::move(title), std::move(cell)});
    }

    // Scripts get the address alone.
    report::Cell object_cell(heap::ObjectId id) const {
        report::Cell cell = object_address_cell(graph_, id);
        if (id != heap::none)
            cell.shown = fmt::format("{} at {}", values_.label(id), heap::format_address(graph_.addresses[id]));
        return cell;
    }

    report::Cell class_cell(heap::ObjectId id) const {
        return {.value = graph_.class_of(id).name, .shown = values_.label(id), .object = graph_.addresses[id]};
    }

    void add_facts() {
        document_.headline = {object_cell(id_).shown};
        add_fact("address", "", object_address_cell(graph_, id_));
        add_fact("class", "", report::text(graph_.class_of(id_).name));
        add_fact("class_address", "", object_address_cell(graph_, values_.class_object(graph_.types[id_])));
        add_fact("bytes", "Size", report::bytes(graph_.bytes[id_]));
        add_fact("retained", "Retained", report::bytes(graph_.retained[id_]));
        add_fact("state", "State", reachability_cell(graph_.states[id_]));
        add_fact("dominator", "Dominator", object_cell(graph_.dominators[id_]));
        std::set<std::string_view> kinds;
        for (const heap::Root& root : graph_.description().roots) {
            if (root.address == graph_.addresses[id_] && root.strength <= graph_.states[id_]) kinds.insert(root.kind);
        }
        add_fact("root", "GC root",
                 kinds.empty() ? report::Cell{} : report::text(fmt::format("{}", fmt::join(kinds, ", "))));
        const heap::ClassId described = values_.described_by(id_);
        if (described == heap::none) return;
        const heap::Class& type = graph_.classes()[described];
        add_fact("describes", "", report::text(type.name));
        add_fact("superclass", "Superclass", object_cell(values_.class_object(type.super)));
        if (graph_.description().kind().is_jvm) add_fact("loader", "Loader", loader_cell(values_, type.loader));
        add_fact("instances", "Instances", report::count(type.objects));
    }

    void add_ruby_facts() {
        const heap::ruby::Record record = graph_.ruby_record(id_);
        const auto if_any = [](std::string_view text) {
            return text.empty() ? report::Cell{} : report::text(std::string(text));
        };
        add_fact("type", "Type", report::text(std::string(trim(fmt::format("{} {}", record.type, record.detail)))));
        add_fact("length", "Length", record.length ? report::count(*record.length) : report::Cell{});
        add_fact("encoding", "Encoding",
                 if_any(record.type == "STRING" && record.encoding.empty() ? "BINARY" : record.encoding));
        add_fact("frozen", record.frozen ? "Frozen" : "", report::flag(record.frozen));
        add_fact("shared", record.shared ? "Shared" : "", report::flag(record.shared));
        add_fact("site", "Allocated at", site_cell(record));
        add_fact("method", "In method", method_cell(record));
        add_fact("generation", "Generation", generation_cell(record.generation));
        if (record.type != "STRING" || values_.text(id_)) return;
        document_.headline.emplace_back(record.shared
                                            ? "Its bytes are all or the end of those of the string that it refers to."
                                            : "Ruby dumps the content of a string only if it is ASCII.");
    }

    void add_text() {
        const auto text = values_.text(id_);
        if (!text)
            return add_fact("value", "Value",
                            values_.described_by(id_) == heap::none ? content_cell(values_, id_) : report::Cell{});
        constexpr uint64_t most_shown = 2000;
        const uint64_t shown = request_.presentation.render.limit == 0 ? UINT64_MAX : most_shown;
        const std::string rest = text->length > shown ? " (--limit 0 shows all)" : "";
        add_fact("value", "Value", {text->utf8(), '"' + text->utf8(shown) + '"' + rest});
        if (text->array != id_) add_fact("length", "Length", report::count(text->length));
    }

    // The cells of `value_columns`.
    void add_value_cells(std::vector<report::Cell>& row, const heap::Value& value) const {
        const heap::ObjectId target = values_.target(value);
        row.push_back(value_cell(values_, value));
        // One number in a column would align all its text to the right.
        if (request_.presentation.format == report::Format::text && !row.back().shown.empty())
            row.back().value = row.back().shown;
        row.push_back(object_address_cell(graph_, target));
        row.push_back(target == heap::none ? report::Cell{} : report::bytes(graph_.retained[target]));
    }

    static report::Table value_table(std::string key, std::string title, std::vector<report::Column> first_columns) {
        report::Table table{.key = std::move(key), .title = std::move(title), .columns = std::move(first_columns)};
        table.columns.insert(table.columns.end(), {{"value"}, {"address"}, {"retained"}});
        return table;
    }

    void add_fields() {
        const heap::ClassId described = values_.described_by(id_);
        report::Table table = value_table("fields", described == heap::none ? "Fields" : "Static fields",
                                          {{"name"}, {"type"}, {"declared_in", "", report::Audience::scripts}});
        table.default_limit = 0;
        const auto add = [&](const std::string& name, heap::ClassId owner, const heap::Value& value) {
            table.rows.push_back({report::text(name),
                                  report::text(std::string(heap::type_names[static_cast<size_t>(value.type)])),
                                  report::text(graph_.classes()[owner].name)});
            add_value_cells(table.rows.back(), value);
        };
        if (described != heap::none) {
            for (const heap::Field& field : graph_.classes()[described].statics)
                add(field.name, described, {field.type, field.value});
        } else if (graph_.fields(id_) == nullptr || !heap::has_known_fields(graph_.description(), graph_.types[id_])) {
            document_.headline.emplace_back("The dump does not describe all the fields of this object.");
        }
        for (const heap::InstanceField& field : values_.fields_of(graph_.types[id_])) {
            if (const auto value = values_.field(id_, field.slot)) add(field.name, field.owner, *value);
        }
        document_.tables.push_back(std::move(table));
    }

    void add_elements() {
        report::Table table = value_table("elements", "Elements", {{"index"}});
        const uint64_t length = graph_.elements(id_).length;
        const heap::Window window = object_window(table, request_);
        const uint64_t end = values_.element(id_, 0) ? std::min<uint64_t>(length, window.end()) : 0;
        for (uint64_t i = window.skip; i < end; ++i) {
            table.rows.push_back({report::count(i)});
            add_value_cells(table.rows.back(), *values_.element(id_, i));
        }
        add_fact("length", "Length", report::count(length));
        if (graph_.elements(id_).data == nullptr) document_.headline.emplace_back("The dump leaves out its elements.");
        add_object_table(document_, std::move(table), graph_.elements(id_).data == nullptr ? 0 : length, request_);
    }

    void add_entries() {
        const heap::Containers& containers = dump_.containers();
        const auto size = containers.size(id_);
        if (!size) return;
        report::Table table = value_table("elements", "Elements", {{"index"}});
        const heap::Window window = object_window(table, request_);
        const auto [entries, total] = containers.page(id_, window);
        const std::vector<heap::Containers::Entry> first = containers.entries(id_, 1);
        const bool is_map = !first.empty() && first.front().key;
        if (is_map) {
            table.columns = value_table("", "", {{"key"}, {"key_address", "", report::Audience::scripts}}).columns;
            table.title = "Entries";
        }
        for (const auto& [key, value] : entries) {
            table.rows.push_back(
                is_map ? std::vector{value_cell(values_, key), object_address_cell(graph_, values_.target(key))}
                       : std::vector{report::count(window.skip + table.rows.size())});
            add_value_cells(table.rows.back(), value);
        }
        add_fact("size", table.title, report::count(*size));
        if (total && total != size) {
            document_.warnings.push_back(
                fmt::format("the collection gives its size as {} but holds {}; it may have been changing", *size,
                            number_of(*total, "element")));
        }
        add_object_table(document_, std::move(table), total.value_or(*size), request_);
    }

    void add_bare_references() {
        if (const auto nodes = dump_.containers().count_nodes(id_))
            add_fact("size", "Entries, by its nodes", report::count(*nodes));
        report::Table table{
            .key = "references",
            .title = "References",
            .columns = {{"address"}, {"class"}, {"object", "", report::Audience::scripts}, {"retained"}}};
        const bool is_ruby = graph_.description().is_ruby();
        if (is_ruby) table.columns.push_back({"value"});
        const heap::Window window = object_window(table, request_);
        uint64_t total = 0;
        for (const heap::ObjectId target : graph_.links.from(id_)) {
            if (target == heap::none) continue;
            const uint64_t place = total++;
            if (place < window.skip || place >= window.end()) continue;
            table.rows.push_back({object_address_cell(graph_, target), class_cell(target),
                                  report::text(values_.label(target)), report::bytes(graph_.retained[target])});
            if (is_ruby)
                table.rows.back().push_back(values_.text(target) ? content_cell(values_, target) : report::Cell{});
        }
        add_object_table(document_, std::move(table), total, request_);
    }

    void add_referrers() {
        report::Table table{
            .key = "referrers", .title = "Referrers", .columns = {{"address"}, {"class"}, {"field"}, {"state"}}};
        const heap::DirectReferrers found = heap::find_direct_referrers(graph_, id_, object_window(table, request_));
        for (const heap::ObjectId holder : found.listed) {
            table.rows.push_back({object_address_cell(graph_, holder), class_cell(holder),
                                  report::text(values_.reference_name(holder, id_)),
                                  reachability_cell(graph_.states[holder])});
        }
        add_fact("referrers", "Referrers", report::count(found.count));
        add_object_table(document_, std::move(table), found.count, request_);
    }

    HeapDump& dump_;
    const heap::Values& values_;
    const heap::Graph& graph_;
    heap::ObjectId id_;
    const ShowRequest& request_;
    report::Document document_;
};

}  // namespace

report::Document heap_show(HeapDump& dump, const ShowRequest& request) { return ObjectReport(dump, request).build(); }

}  // namespace perfgap::answers
