#include "heap/sql/database.h"

#include <set>

#include "heap/sql/tables.h"
#include "os/waiting.h"

namespace perfgap::heap::sql {
namespace {

using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

// These two are small, so they are ordinary tables in memory.
constexpr auto small_tables = R"(
    CREATE TABLE classes(address TEXT COLLATE address, name TEXT, super TEXT COLLATE address, {}
        objects INTEGER, bytes INTEGER, live_objects INTEGER, live_bytes INTEGER, retained INTEGER);
    CREATE TABLE roots(address TEXT COLLATE address, kind TEXT, thread TEXT COLLATE address, frame TEXT);)";

int allow_only_reading(void* /*unused*/, int action, const char* first, const char* second, const char* /*database*/,
                       const char* /*view*/) {
    if (action == SQLITE_FUNCTION) {
        const bool loads_code =
            sqlite3_stricmp(second, "load_extension") == 0 || sqlite3_stricmp(second, "fts3_tokenizer") == 0;
        return loads_code ? SQLITE_DENY : SQLITE_OK;
    }
    if (action == SQLITE_PRAGMA) return sqlite3_stricmp(first, "table_info") == 0 ? SQLITE_OK : SQLITE_DENY;
    return action == SQLITE_SELECT || action == SQLITE_READ || action == SQLITE_RECURSIVE ? SQLITE_OK : SQLITE_DENY;
}

// No exception may pass through SQLite.
int note_interruption(void* noted) {
    auto& interruption = *static_cast<std::exception_ptr*>(noted);
    try {
        os::throw_if_interrupted();
    } catch (const os::Interrupted&) {
        interruption = std::current_exception();
    }
    return interruption ? 1 : 0;
}

Datum column_datum(sqlite3_stmt* statement, int column) {
    sqlite3_value* value = sqlite3_column_value(statement, column);
    const int type = sqlite3_value_type(value);
    if (type == SQLITE_INTEGER) return int64_t{sqlite3_value_int64(value)};
    if (type == SQLITE_FLOAT) return sqlite3_value_double(value);
    return type == SQLITE_NULL ? Datum{} : std::string(text_of(value));
}

// A row becomes a JSON object, whose keys must differ.
std::vector<std::string> distinct_column_names(sqlite3_stmt* statement) {
    std::vector<std::string> names(sqlite3_column_count(statement));
    std::set<std::string> taken;
    for (size_t i = 0; i < names.size(); ++i) {
        const std::string name = names[i] = sqlite3_column_name(statement, static_cast<int>(i));
        for (int copy = 2; !taken.insert(names[i]).second; ++copy) names[i] = fmt::format("{}_{}", name, copy);
    }
    return names;
}

class Database {
public:
    explicit Database(const Values& values) : heap_(values) {
        // Large sorts spill into files. SQLite makes them private and unnamed; this keeps them off shared disks.
        sqlite3_free(std::exchange(sqlite3_temp_directory, sqlite3_mprintf("%s", heap_.graph.index.c_str())));
        sqlite3* opened = nullptr;
        const int result = sqlite3_open_v2(":memory:", &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
        handle_.reset(opened);
        check(result);
        check(add_tables(opened, heap_));
        check(add_functions(opened, heap_));
        execute(
            fmt::format(small_tables, is_jvm() ? "loader TEXT COLLATE address, instance_bytes INTEGER," : "").c_str());
        execute("PRAGMA temp_store = FILE; PRAGMA cache_size = -65536; BEGIN");
        add_classes();
        add_roots();
        execute("COMMIT; PRAGMA query_only = ON");
        sqlite3_limit(opened, SQLITE_LIMIT_ATTACHED, 0);
        check(sqlite3_set_authorizer(opened, allow_only_reading, nullptr));
        constexpr int steps_between_looks = 10'000;
        sqlite3_progress_handler(opened, steps_between_looks, note_interruption, &interruption_);
    }

    Answer answer(std::string_view text, Window window) {
        const Statement statement = prepare(text);
        if (!statement) throw UsageError("the statement is empty; try 'SELECT * FROM objects LIMIT 5'");
        if (sqlite3_stmt_readonly(statement.get()) == 0) check(SQLITE_AUTH);
        while (!text.empty()) {
            if (prepare(text)) throw UsageError("give one statement at a time");
        }
        Answer found{distinct_column_names(statement.get())};
        // Stepping through very many rows only to count them would compute all their columns.
        constexpr uint64_t most_steps = 50'000;
        while (step(statement)) {
            const uint64_t place = found.count++;
            if (place < window.skip) continue;
            if (place < window.end()) {
                std::vector<Datum>& row = found.rows.emplace_back(found.columns.size());
                for (size_t i = 0; i < row.size(); ++i) row[i] = column_datum(statement.get(), static_cast<int>(i));
            } else if (found.count - window.end() == most_steps) {
                const auto count = count_rows(sqlite3_sql(statement.get()));
                if (!count) continue;
                found.count = *count;
                break;
            }
        }
        return found;
    }

private:
    bool is_jvm() const { return heap_.graph.description().kind().is_jvm; }

    void check(int result) const {
        if (interruption_) std::rethrow_exception(interruption_);
        if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE) return;
        if (result == SQLITE_AUTH) throw Error("SQL: a dump can only be read, with SELECT");
        const std::string_view message = sqlite3_errmsg(handle_.get());
        if (message.starts_with("no such "))
            throw Error("SQL: {}\n{}", message, describe_schema(heap_.graph.description().runtime));
        throw Error("SQL: {}", message);
    }

    void execute(const char* script) const { check(sqlite3_exec(handle_.get(), script, nullptr, nullptr, nullptr)); }

    // Takes the first statement off the text. It is null if that is only blanks and comments.
    Statement prepare(std::string_view& text) const {
        sqlite3_stmt* statement = nullptr;
        const char* rest = text.data();
        if (!text.empty())
            check(sqlite3_prepare_v2(handle_.get(), text.data(), static_cast<int>(text.size()), &statement, &rest));
        text.remove_prefix(rest == text.data() ? text.size() : rest - text.data());
        return {statement, sqlite3_finalize};
    }

    bool step(const Statement& statement) const {
        const int result = sqlite3_step(statement.get());
        check(result);
        return result == SQLITE_ROW;
    }

    // Empty if the statement cannot be a subquery.
    std::optional<uint64_t> count_rows(std::string_view query) const {
        if (query.ends_with(';')) query.remove_suffix(1);
        sqlite3_stmt* prepared = nullptr;
        sqlite3_prepare_v2(handle_.get(), fmt::format("SELECT count(*) FROM ({}\n)", query).c_str(), -1, &prepared,
                           nullptr);
        const Statement statement(prepared, sqlite3_finalize);
        return statement && step(statement) ? std::optional<uint64_t>(sqlite3_column_int64(prepared, 0)) : std::nullopt;
    }

    void insert(const Statement& statement, std::initializer_list<Datum> row) const {
        sqlite3_clear_bindings(statement.get());
        int place = 0;
        for (const Datum& datum : row) {
            ++place;
            if (const auto* number = std::get_if<int64_t>(&datum)) sqlite3_bind_int64(statement.get(), place, *number);
            if (const auto* text = std::get_if<std::string>(&datum))
                sqlite3_bind_text64(statement.get(), place, text->data(), text->size(), SQLITE_TRANSIENT, SQLITE_UTF8);
        }
        step(statement);
        sqlite3_reset(statement.get());
    }

    static Datum address_or_null(uint64_t address) { return address == 0 ? Datum{} : format_address(address); }

    void add_classes() const {
        std::string_view text = !is_jvm() ? "INSERT INTO classes VALUES (?, ?, ?, ?6, ?, ?, ?, ?)"
                                          : "INSERT INTO classes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        const Statement statement = prepare(text);
        const std::vector<Class>& classes = heap_.graph.classes();
        for (ClassId id = 0; id < classes.size(); ++id) {
            const Class& type = classes[id];
            const ClassTotals& totals = heap_.graph.facts.totals[id];
            insert(
                statement,
                {address_or_null(type.address), type.name,
                 address_or_null(type.super == none ? 0 : classes[type.super].address), address_or_null(type.loader),
                 type.kind == ClassKind::instance ? whole(type.instance_bytes) : Datum{}, whole(type.objects),
                 whole(type.bytes), whole(totals.live().objects), whole(totals.live().bytes), whole(totals.retained)});
        }
    }

    void add_roots() const {
        std::string_view text = "INSERT INTO roots VALUES (?, ?, ?, ?)";
        const Statement statement = prepare(text);
        const Description& description = heap_.graph.description();
        for (const Root& root : description.roots) {
            const Thread* thread = root.thread == none ? nullptr : &description.threads[root.thread];
            insert(statement,
                   {address_or_null(root.address), root.kind, address_or_null(thread == nullptr ? 0 : thread->address),
                    thread != nullptr && root.frame < thread->frames.size() ? thread->frames[root.frame] : Datum{}});
        }
    }

    Heap heap_;
    std::exception_ptr interruption_;
    std::unique_ptr<sqlite3, decltype(&sqlite3_close)> handle_{nullptr, sqlite3_close};
};

}  // namespace

Answer run_query(const Values& values, std::string_view statement, Window window) {
    return Database(values).answer(statement, window);
}

std::string describe_schema(RuntimeId runtime) {
    return "Tables:\n" + describe_tables() + "  classes(address, name, super, " +
           (kind_of(runtime).is_jvm ? "loader, instance_bytes, " : "") +
           "objects, bytes, live_objects, live_bytes, retained)\n"
           "  roots(address, kind, thread, frame)\n"
           "Functions, besides SQLite's:\n" +
           describe_functions();
}

}  // namespace perfgap::heap::sql
